/* Stands in for NVML, after its reference: four GPUs that are idle and full, busy, empty, and partitioned by MIG. */
#include <stddef.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3 };

struct memory {
	unsigned long long total, free, used;
};

struct utilization {
	unsigned int gpu, memory;
};

static struct device {
	unsigned long long used_mb;
	unsigned int use;
	int mig;
} devices[] = { { 70000, 0, 0 }, { 70000, 93, 0 }, { 500, 0, 0 }, { 9000, 0, 1 } };

static int started;

int nvmlInit_v2(void)
{
	started = 1;
	return SUCCESS;
}

int nvmlShutdown(void)
{
	started = 0;
	return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = sizeof(devices) / sizeof(devices[0]);
	return started ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned int index, struct device **device)
{
	if (index >= sizeof(devices) / sizeof(devices[0]))
		return INVALID_ARGUMENT;
	*device = &devices[index];
	return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(struct device *device, struct memory *memory)
{
	*memory = (struct memory){ 80000ULL << 20, (80000 - device->used_mb) << 20, device->used_mb << 20 };
	return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(struct device *device, struct utilization *utilization)
{
	*utilization = (struct utilization){ device->use, 0 };
	return device->mig ? NOT_SUPPORTED : SUCCESS;
}

#include "lib/evidence/gpu.h"

#include <dlfcn.h>

/* An empty GPU reports some hundreds of megabytes as used. */
#define HELD_MB 1024

/* As NVML's reference declares nvmlMemory_t and nvmlUtilization_t. Every call returns 0 for success. */
struct nvml_memory {
	unsigned long long total, free, used;
};

struct nvml_utilization {
	unsigned int gpu, memory;
};

int sf_gpus_read(const char *library, struct sf_gpus *gpus, struct sf_err *err)
{
	void *nvml = dlopen(library, RTLD_NOW | RTLD_LOCAL);

	if (!nvml)
		return sf_fail(err, "%s", dlerror());

	int (*start)(void) = dlsym(nvml, "nvmlInit_v2");
	int (*stop)(void) = dlsym(nvml, "nvmlShutdown");
	int (*get_count)(unsigned int *) = dlsym(nvml, "nvmlDeviceGetCount_v2");
	int (*get_device)(unsigned int, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
	int (*get_memory)(void *, struct nvml_memory *) = dlsym(nvml, "nvmlDeviceGetMemoryInfo");
	int (*get_use)(void *, struct nvml_utilization *) = dlsym(nvml, "nvmlDeviceGetUtilizationRates");
	unsigned int count = 0;

	if (!start || !stop || !get_count || !get_device || !get_memory || !get_use)
		return sf_fail(err, "%s lacks a function that stepfence needs", library);

	int code = start();

	if (code || (code = get_count(&count)))
		return sf_fail(err, "NVML failed with error %d", code);
	*gpus = (struct sf_gpus){ .count = count };
	for (unsigned int i = 0; i < count; i++) {
		struct nvml_memory memory;
		struct nvml_utilization use;
		void *device;

		/* With MIG there is no figure for use, and then we claim nothing. */
		if (get_device(i, &device) || get_memory(device, &memory) || get_use(device, &use) || use.gpu > 0 ||
		    memory.used >> 20 < HELD_MB)
			continue;
		gpus->idle++;
		gpus->idle_mb += (int64_t)(memory.used >> 20);
	}
	stop();
	return 0;
}

/* NVIDIA's driver: its Xid errors, and from NVML the GPUs that hold memory and do no work. */
#include "lib/causes/cause.h"

#include <dlfcn.h>

/* An empty GPU reports some hundreds of megabytes as used. */
#define HELD_MB 1024
#define NVML "libnvidia-ml.so.1"

/* As NVML's reference declares nvmlMemory_t and nvmlUtilization_t. Every call returns 0 for success. */
struct nvml_memory {
	unsigned long long total, free, used;
};

struct nvml_utilization {
	unsigned int gpu, memory;
};

static int read_idle_gpus(void *line, struct sf_err *err)
{
	void *nvml = dlopen(NVML, RTLD_NOW | RTLD_LOCAL);

	if (!nvml)
		return sf_fail(err, "%s", dlerror());

	int (*start)(void) = dlsym(nvml, "nvmlInit_v2");
	int (*stop)(void) = dlsym(nvml, "nvmlShutdown");
	int (*get_count)(unsigned int *) = dlsym(nvml, "nvmlDeviceGetCount_v2");
	int (*get_device)(unsigned int, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
	int (*get_memory)(void *, struct nvml_memory *) = dlsym(nvml, "nvmlDeviceGetMemoryInfo");
	int (*get_use)(void *, struct nvml_utilization *) = dlsym(nvml, "nvmlDeviceGetUtilizationRates");
	unsigned int count = 0;
	int64_t idle = 0, idle_mb = 0;

	if (!start || !stop || !get_count || !get_device || !get_memory || !get_use)
		return sf_fail(err, NVML " lacks a function that stepfence needs");

	int code = start();

	if (code || (code = get_count(&count)))
		return sf_fail(err, "NVML failed with error %d", code);
	for (unsigned int i = 0; i < count; i++) {
		struct nvml_memory memory;
		struct nvml_utilization use;
		void *device;

		/* With MIG there is no figure for use, and then we claim nothing. */
		if (get_device(i, &device) || get_memory(device, &memory) || get_use(device, &use) || use.gpu > 0 ||
		    memory.used >> 20 < HELD_MB)
			continue;
		idle++;
		idle_mb += (int64_t)(memory.used >> 20);
	}
	stop();
	if (idle)
		SF_SET(((struct sf_line *)line)->text, "%s of the node's %s hold%s %s MB at 0%% use",
		       sf_count(idle).text, sf_counted(count, "GPU").text, idle == 1 ? "s" : "",
		       sf_count(idle_mb).text);
	return 0;
}

/* NVIDIA's actions, least urgent first. With a task that cannot be killed, a reset takes a reboot. */
static const struct action {
	const char *xids, *words, *advice;
} actions[] = {
	{ "43 45 63", NULL, "This Xid reports an application's fault or routine work, not a failed GPU." },
	{ "8 11 13 25 31 32 39 40 41 60 68 69 70 71 72 94", NULL,
	  "NVIDIA recommends restarting the application. If its tasks cannot be killed, reboot the node." },
	{ NULL, NULL, "Look the Xid up in NVIDIA's catalogue, and do not run nvidia-smi while tasks hang." },
	{ "46 62 64 95 109 110 119 120 136 140 143 155 156 158", "(GPU Reset Required)|(Drain and Reset)",
	  "NVIDIA recommends resetting the GPU. If a task that holds the GPU cannot be killed, reboot the node." },
	{ "79", "(Node Reboot Required)|fallen off the bus", "NVIDIA recommends rebooting the node." },
};

#define UNLISTED_XID 3 /* its row's number, from 1 */

static const char *advise_xid(int64_t xid)
{
	for (size_t i = 0; i < SF_LEN(actions); i++)
		if (sf_matches(actions[i].xids, sf_count(xid).text))
			return actions[i].advice;
	return actions[UNLISTED_XID - 1].advice;
}

/* "NVRM: Xid (PCI:0000:05:00): 79, pid=..., text", or "NVRM: GPU 0000:05:00.0: GPU has fallen off the bus." */
static void read_xid(const char *line, const char *rest, struct sf_clue *clue)
{
	const char *at = rest + strcspn(rest, "0123456789"), *number = strstr(at, "): ");
	char xid[8] = "", gpu[24];
	int urgency = UNLISTED_XID;

	(void)line;
	SF_SET(gpu, "%.*s", (int)strspn(at, "0123456789abcdefABCDEF:"), at);
	if (number)
		SF_SET(xid, "%.*s", (int)strspn(number + 3, "0123456789"), number + 3);
	for (int i = 0; i < (int)SF_LEN(actions); i++)
		if (sf_matches(actions[i].xids, xid) || sf_mentions(at, actions[i].words))
			urgency = i + 1;
	clue->grave |= urgency >= UNLISTED_XID && (xid[0] || urgency > UNLISTED_XID);
	if ((!xid[0] && urgency == UNLISTED_XID) || urgency < clue->urgency || (urgency == clue->urgency && !xid[0]))
		return;
	clue->urgency = urgency;
	clue->xid = strtol(xid, NULL, 10);
	SF_SET(clue->device, "%s%s", gpu[0] ? "GPU " : "a GPU", gpu);
	if (xid[0])
		SF_SET(clue->note.text, "%s has reported Xid %s.", clue->device, xid);
	else
		SF_SET(clue->note.text, "%s has fallen off the bus.", clue->device);
	SF_SET(clue->advice.text, "%s", actions[urgency - 1].advice);
}

const struct sf_cause sf_cause_nvidia = {
	"nvidia",
	"GPU",
	SF_WEIGHT_SUBSYSTEM,
	"the NVIDIA driver",
	.advice =
		"Look for an Xid in the kernel log, and do not run nvidia-smi. The GPU needs a reset, or the node a reboot.",
	.modules = "nvidia* nv_peer_mem gdrdrv",
	.symbols = "nv0* nvidia_* uvm_* nvkms_* nvswitch_* nv_kthread_q_* os_acquire_* rm_acquire_* rm_ioctl",
	.log_words = "NVRM|nvidia-nvswitch|AER: ",
	.fault = SF_FAULT_DEVICE,
	.at_rest = "nvidia_poll main_loop",
	.polls = "nvidia*",
	.device_files = "/dev/nvidia",
	.lasting_log_words = "NVRM: Xid",
	.advise_xid = advise_xid,
	.note = { "GPU use", "driver/nvidia", "the GPU driver hangs", 2.5, read_idle_gpus },
	.log_patterns =
		SF_LOG_PATTERNS({ "NVRM: Xid", NULL, read_xid }, { "NVRM: GPU", "fallen off the bus", read_xid },
				{ "NVRM: ", "ailed|imeout|imedout|imed out|fallen off the bus", NULL },
				{ "nvidia-", "SXid|ERROR", NULL },
				{ "Unable to determine the device handle for GPU", NULL, sf_clue_is_grave }),
};

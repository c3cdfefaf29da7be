/* NVIDIA's driver: its Xid errors, and from NVML the GPUs that hold memory and do no work. */
#include "lib/causes/cause.h"

#include <ctype.h>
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
enum urgency { NO_XID, HARMLESS, OF_APPLICATION, RESTART, LINK_MENDED, UNLISTED, LINK, ECC, RESET, REBOOT };

static const struct action {
	const char *xids, *recovery; /* recovery has the words that Xid 154 gives for it */
	const char *advice;
} actions[] = {
	[HARMLESS] = { "37 38 44 66 67 92 93 106 107 121 137 141 152 153 157 160 161", "(None)",
		       "NVIDIA recommends no action for this Xid. If tasks hang, look for an earlier Xid or another cause." },
	[OF_APPLICATION] = { "43 45 63", NULL,
			     "This Xid reports an application's fault or routine work, not a failed GPU." },
	[RESTART] = { "8 11 13 25 31 32 39 40 41 60 68 69 70 71 72 75 76 77 80 82 83 84 85 86 88 89 94 96 97 98 99 100 101 102 103 104 105 "
		      "126 127 128 129 130 131 132 133 134 135 139",
		      NULL,
		      "NVIDIA recommends restarting the application. If its tasks cannot be killed, reboot the node." },
	[LINK_MENDED] = { NULL, NULL,
			  "An NVLink has had an error that is not fatal. Restart the application if it has failed, and test the link if this recurs." },
	[UNLISTED] = { NULL, NULL,
		       "Look the Xid up in NVIDIA's catalogue, and do not run nvidia-smi while tasks hang." },
	[LINK] = { "74 144 145 146 147 148 149 150", NULL,
		   "An NVLink has failed. Follow NVIDIA's NVLink procedure: reset the GPUs, or reboot the node if a task cannot be killed, and then test the link." },
	[ECC] = { "48", NULL,
		  "The GPU has had a double-bit ECC error. Follow NVIDIA's ECC procedure: reset the GPU, or reboot the node if a task cannot be killed, and then check its remapped rows." },
	[RESET] = { "46 62 64 95 109 110 119 120 136 140 143 155 156 158", "Reset|Drain",
		    "NVIDIA recommends resetting the GPU. If a task that holds the GPU cannot be killed, reboot the node." },
	[REBOOT] = { "79", "Reboot", "NVIDIA recommends rebooting the node." },
};

#define RECOVERY_XID 154
/* An Xid that comes this much later than another is a new event, and not the other's consequence. */
#define STALE_SECONDS 3600

static enum urgency urgency_of(int64_t xid, const char *text)
{
	const char *recovery = xid == RECOVERY_XID ? strstr(text, " to ") : NULL;

	for (enum urgency row = REBOOT; row; row--)
		if (recovery ? sf_mentions(recovery, actions[row].recovery) :
			       sf_matches(actions[row].xids, sf_count(xid).text))
			return row == LINK && strstr(text, " Nonfatal ") ? LINK_MENDED : row;
	return UNLISTED;
}

static const char *advise_xid(int64_t xid)
{
	return actions[urgency_of(xid, "")].advice;
}

/* Xid 154 only says what the driver now asks for, so an earlier Xid of that GPU stays the cause. */
static bool takes_recovery(enum urgency urgency, const char *gpu, struct sf_clue *clue)
{
	if (!clue->xid || clue->xid == RECOVERY_XID || !sf_starts(gpu, clue->device))
		return false;
	if (urgency >= RESET && (int)urgency > clue->urgency) {
		clue->urgency = (int)urgency;
		SF_SET(clue->advice.text, "%s", actions[urgency].advice);
	}
	return true;
}

static bool outranks(int64_t xid, enum urgency urgency, const char *gpu, const struct sf_clue *clue)
{
	bool same_gpu = strcmp(gpu, clue->device) == 0;

	/* The driver's last word on a GPU counts. */
	if (same_gpu && clue->xid == RECOVERY_XID)
		return xid == RECOVERY_XID || urgency > OF_APPLICATION;
	if (!same_gpu && urgency >= RESTART && clue->noted_at > 0 && clue->now - clue->noted_at > STALE_SECONDS)
		return true;
	return (int)urgency > clue->urgency ||
	       ((int)urgency == clue->urgency && xid && (!clue->xid || (!same_gpu && xid != RECOVERY_XID)));
}

static const char *meaning_of(int64_t xid)
{
	static const char *const meanings[][2] = {
		{ "13", "The application has made the GPU fault." },
		{ "31", "That is a page fault on the GPU." },
		{ "63", "It has recorded a memory row to be remapped at its next reset." },
		{ "64", "It has failed to remap a bad memory row." },
		{ "79", "It has fallen off the bus." },
		{ "94", "That is an ECC error that harmed only one application." },
		{ "95", "That is an ECC error that it could not contain." },
		{ "119 120", "Its firmware, the GSP, does not answer or has failed." },
	};

	for (size_t i = 0; i < SF_LEN(meanings); i++)
		if (sf_matches(meanings[i][0], sf_count(xid).text))
			return meanings[i][1];
	return "";
}

static void take_event(int64_t xid, enum urgency urgency, const char *address, struct sf_clue *clue)
{
	char gpu[32];

	SF_SET(gpu, "%s%.*s", *address ? "GPU " : "a GPU", (int)strspn(address, "0123456789abcdefABCDEF:"), address);
	clue->grave |= urgency >= UNLISTED;
	if ((xid == RECOVERY_XID && takes_recovery(urgency, gpu, clue)) || !outranks(xid, urgency, gpu, clue))
		return;

	/* The first grave error of a burst is often the cause of the others. */
	struct sf_line earlier = { "" };

	if (clue->urgency >= LINK && clue->xid && clue->xid != xid && clue->xid != RECOVERY_XID &&
	    clue->now - clue->noted_at <= STALE_SECONDS)
		SF_SET(earlier.text, " Before that, %s had reported Xid %lld%s.", clue->device, (long long)clue->xid,
		       clue->urgency == LINK ? ", an NVLink error" : "");
	clue->urgency = (int)urgency;
	clue->xid = xid;
	clue->noted_at = clue->now;
	SF_SET(clue->device, "%s", gpu);
	if (xid)
		SF_SET(clue->note.text, "%s has reported Xid %lld.%s%s%s", gpu, (long long)xid,
		       *meaning_of(xid) ? " " : "", meaning_of(xid), earlier.text);
	else
		SF_SET(clue->note.text, "%s has fallen off the bus.%s", gpu, earlier.text);
	clue->note.text[0] = (char)toupper(clue->note.text[0]);
	SF_SET(clue->advice.text, "%s", actions[urgency].advice);
}

static const char *address_in(const char *rest)
{
	const char *start = strchr(rest, '(') && strchr(rest, '(') < strchrnul(rest, ',') ? strchr(rest, '(') : rest;
	const char *at = start + strcspn(start, "0123456789");

	return strspn(at, "0123456789abcdefABCDEF:") >= strlen("0000:00") ? at : "";
}

/* "NVRM: Xid (PCI:0000:05:00): 79, pid=..., text" */
static void read_xid(const char *line, const char *rest, struct sf_clue *clue)
{
	const char *number = strstr(rest, "): "), *earlier = strstr(rest, "caused by previous Xid ");
	int64_t xid = earlier ? strtol(earlier + strlen("caused by previous Xid "), NULL, 10) :
		      number  ? strtol(number + strlen("): "), NULL, 10) :
				0;

	(void)line;
	/* The line of that earlier Xid says more. */
	if (xid > 0 && !(earlier && clue->xid == xid))
		take_event(xid, urgency_of(xid, rest), address_in(rest), clue);
}

static void read_fall(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line;
	/* The driver can give the address on a line of its own. */
	take_event(0, REBOOT,
		   *address_in(rest) || !sf_starts(clue->device, "GPU ") ? address_in(rest) :
									   clue->device + strlen("GPU "),
		   clue);
}

static void read_address(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line;
	if (!clue->device[0] && *address_in(rest))
		SF_SET(clue->device, "GPU %.*s", (int)strspn(address_in(rest), "0123456789abcdefABCDEF:"),
		       address_in(rest));
}

/* "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 12028, Fatal, Link 46 ...", and lines of data under the same number. */
static void read_switch_xid(const char *line, const char *rest, struct sf_clue *clue)
{
	const bool mended = strstr(rest, "Non-fatal"), fatal = !mended && strstr(rest, "Fatal");
	const char *address = address_in(rest);
	char number[8], note[sizeof(clue->note.text)];
	const int urgency = fatal ? LINK : mended ? LINK_MENDED : UNLISTED;

	(void)line;
	SF_COPY_AFTER(number, rest, "): ", ", ");
	SF_SET(note, "NVSwitch %.*s has reported SXid %s.", (int)strcspn(address, ".) "), address, number);
	clue->grave |= !mended;
	if (urgency <= clue->urgency || (!fatal && strcmp(note, clue->note.text) == 0))
		return;
	clue->urgency = urgency;
	clue->xid = 0;
	SF_SET(clue->device, "NVSwitch %.*s", (int)strcspn(address, ".) "), address);
	SF_SET(clue->note.text, "%s", note);
	SF_SET(clue->advice.text, "%s",
	       fatal ? "An NVSwitch has had a fatal NVLink error. Reset all GPUs and NVSwitches, or reboot the node." :
	       mended ?
		       actions[LINK_MENDED].advice :
		       "Look the SXid up in NVIDIA's Fabric Manager guide. After a fatal NVLink error, reset all GPUs and NVSwitches, or reboot the node.");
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
	.log_patterns = SF_LOG_PATTERNS(
		{ "NVRM: Xid", NULL, read_xid }, { "NVRM: ", "fallen off the bus", read_fall },
		{ "NVRM: The NVIDIA GPU ", NULL, read_address }, { "nvidia-nvswitch", "SXid (", read_switch_xid },
		{ "SXid (", NULL, read_switch_xid }, { "NVRM: ", "ailed|imeout|imedout|imed out", read_address },
		{ "nvidia-", "ERROR", NULL },
		{ "Unable to determine the device handle for GPU", NULL, sf_clue_is_grave }),
};

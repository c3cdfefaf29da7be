/* AMD's GPU driver. Its lines read "amdgpu 0000:05:00.0: text". */
#include "lib/causes/cause.h"

/* Least urgent first. */
static const struct trouble {
	const char *words, *event, *advice;
} troubles[] = {
	{ "page fault|PROTECTION_FAULT|Memory access fault", "a page fault",
	  "This is most often the application's fault. Restart it, and reboot the node if its tasks cannot be killed." },
	{ "Hardware Error|correctable hardware error", "a hardware event",
	  "Read the GPU's error counts (amd-smi metric --ecc) once no task hangs." },
	{ "GPU reset|GPU Reset|mode1 reset", "a reset", "If the reset does not free the tasks, reboot the node." },
	{ "timeout|timedout|timed out|failed to respond|not done with your previous|ailed to evict|ailed to remove|might be in unrecoverable",
	  "a timeout", "The GPU has stopped answering. If its reset does not free the tasks, reboot the node." },
	{ "reset failed|Reset failed|Recovery Failed|lost from bus|ASIC reset failed",
	  "a failure that a reset cannot mend", "Reboot the node, and test the GPU." },
	{ "uncorrectable hardware error|oison", "an uncorrectable hardware error",
	  "Reboot the node, and test that GPU before it takes jobs again. The others of its hive report errors after it." },
};

static void read_log_line(const char *line, const char *rest, struct sf_clue *clue)
{
	const char *address = strstr(line, "amdgpu 0");
	char gpu[16];
	int urgency = 0;

	for (int i = 0; i < (int)SF_LEN(troubles); i++)
		urgency = sf_mentions(rest, troubles[i].words) ? i + 1 : urgency;
	/* Most lines are the driver's greetings. */
	clue->lines -= !urgency;
	clue->grave |= urgency > 0;
	if (urgency < clue->urgency + (clue->device[0] || !address) || !urgency)
		return;
	clue->urgency = urgency;
	SF_COPY_AFTER(gpu, address ? address : "", "amdgpu ", ". ");
	if (gpu[0])
		SF_SET(clue->device, "GPU %s", gpu);
	SF_SET(clue->note.text, "%s has reported %s.", clue->device[0] ? clue->device : "A GPU",
	       troubles[urgency - 1].event);
	SF_SET(clue->advice.text, "%s", troubles[urgency - 1].advice);
}

const struct sf_cause sf_cause_amdgpu = {
	"amdgpu",
	"GPU",
	SF_WEIGHT_SUBSYSTEM,
	"the AMD GPU driver",
	.advice = "Look for a ring timeout or a failed reset in the kernel log. The node usually needs a reboot.",
	.modules = "amdgpu amdkfd amdkcl amdttm amd_sched amddrm_* amdxcp",
	.symbols = "amdgpu_* amdkfd_* amdttm_* amddrm_* kfd_* svm_range_*",
	.log_words = "amdgpu|kfd|AER: ",
	.fault = SF_FAULT_DEVICE,
	.at_rest = "kfd_wait_on_events",
	.polls = "amdgpu",
	.log_patterns = SF_LOG_PATTERNS(
		{ "amdgpu", "ault|rror|eset|imeout|imedout|imed out|ailed|not done|lost from|oison|unrecoverable",
		  read_log_line },
		{ "Memory access fault by GPU", NULL, sf_clue_is_grave }),
};

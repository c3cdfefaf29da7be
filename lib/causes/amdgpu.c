/* AMD's GPU driver. Its lines read "amdgpu 0000:05:00.0: text". */
#include "lib/causes/cause.h"

/* Least urgent first. */
enum trouble_kind { NONE, FAULT, EVENT, RESET, TIMEOUT, LOST, UNCORRECTABLE };

static const struct trouble {
	const char *words, *event, *advice;
} troubles[] = {
	[FAULT] = { "page fault|PROTECTION_FAULT|Memory access fault", "a page fault",
		    "This is most often the application's fault. Restart it, and reboot the node if its tasks cannot be killed." },
	[EVENT] = { "Hardware Error|correctable hardware error", "a hardware event",
		    "Read the GPU's error counts (amd-smi metric --ecc) once no task hangs." },
	[RESET] = { "GPU reset|GPU Reset|mode1 reset", "a reset",
		    "If the reset does not free the tasks, reboot the node." },
	[TIMEOUT] = { "timeout|timedout|timed out|failed to respond|not done with your previous|ailed to evict|ailed to remove|might be in unrecoverable",
		      "a timeout",
		      "The GPU has stopped answering. If its reset does not free the tasks, reboot the node." },
	[LOST] = { "reset failed|Reset failed|Recovery Failed|lost from bus|ASIC reset failed",
		   "a failure that a reset cannot mend", "Reboot the node, and test the GPU." },
	[UNCORRECTABLE] = { "uncorrectable hardware error|oison", "an uncorrectable hardware error",
			    "Reboot the node, and test that GPU before it takes jobs again. The others of its hive report errors after it." },
};

static void read_log_line(const char *line, const char *rest, struct sf_clue *clue)
{
	const char *address = strstr(line, "amdgpu 0");
	enum trouble_kind kind = NONE;
	char gpu[16];

	for (enum trouble_kind row = FAULT; row < SF_LEN(troubles); row++)
		kind = sf_mentions(rest, troubles[row].words) ? row : kind;
	/* The driver then resets the whole GPU. */
	kind = kind == LOST && sf_mentions(rest, "Ring |ring |queue") ? TIMEOUT : kind;
	/* Most lines are the driver's greetings. */
	clue->lines -= !kind;
	if (!kind)
		return;
	clue->grave = true;
	SF_COPY_AFTER(gpu, address ? address : "", "amdgpu ", ". ");
	if (gpu[0] && (!clue->device[0] || (int)kind > clue->urgency))
		SF_SET(clue->device, "GPU %s", gpu);
	clue->urgency = SF_MAX(clue->urgency, (int)kind);
	SF_SET(clue->note.text, "%s has reported %s.", clue->device[0] ? clue->device : "A GPU",
	       troubles[clue->urgency].event);
	SF_SET(clue->advice.text, "%s",
	       clue->urgency == TIMEOUT && kind == RESET && strstr(rest, "succeeded") ?
		       "The GPU's reset has succeeded. Restart the application, and reboot the node only if its tasks cannot be killed." :
		       troubles[clue->urgency].advice);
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

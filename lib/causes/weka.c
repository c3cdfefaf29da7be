/* Weka. The kernel shows nothing of its servers. */
#include "lib/causes/cause.h"

/* The client's counters have a line such as "rdma_read:    0    0 (0 IOPS)". */
static int read_note(void *line, struct sf_err *err)
{
	SF_FREE struct sf_buf text = { 0 };

	if (sf_file_load(sf_roots.proc, "wekafs/stat", 1 << 20, &text, err) < 0)
		return -1;

	const char *reads = strstr(sf_buf_text(&text), "rdma_read:"),
		   *writes = strstr(sf_buf_text(&text), "rdma_write:");

	if (reads && strtoll(strchr(reads, ':') + 1, NULL, 10) == 0 &&
	    (!writes || strtoll(strchr(writes, ':') + 1, NULL, 10) == 0))
		SF_SET(((struct sf_line *)line)->text, "the Weka client has never used RDMA");
	return 0;
}

const struct sf_cause sf_cause_weka = {
	"weka",
	"WEK",
	SF_WEIGHT_SUBSYSTEM,
	"Weka",
	.advice = "Check the Weka client here (weka local status) and its cluster.",
	.modules = "weka*",
	.symbols = "wekafs_* commit_blocking_request",
	.filesystems = "wekafs",
	.log_words = "weka",
	.fault = SF_FAULT_SERVER,
	.sleeps = "weka* commit_blocking*",
	.sign = "module/wekafsio",
	.polls = "weka*",
	.log_patterns = SF_LOG_PATTERNS(
		{ "wekafs", "rror|errs(|imeout|imed out|isconnect|hang|stuck|not responding", sf_clue_is_grave }),
	.note = { "Weka's counters", "wekafs/stat", NULL, 0.5, read_note },
};

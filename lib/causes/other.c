/* A hang that no cause owns, and what slurmd and the kernel log about any hang. */
#include "lib/causes/cause.h"

#include <time.h>

/* "[2026-12-25T03:14:07.002] [812.0] ...". Returns 0 for a line without the date and the step. */
static int64_t read_step(const char *line, char step[32])
{
	const char *date = strstr(line, "[2"), *at = date ? strstr(date, "] [") : NULL;
	struct tm time = { 0 };

	if (!at || !strptime(date + 1, "%Y-%m-%dT%H:%M:%S", &time))
		return 0;
	sf_format(step, 32, "%.*s", (int)strspn(at + 3, SF_HOST_BYTES "+"), at + 3);
	return timegm(&time);
}

static void read_no_stack(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	if (!clue->advice.text[0])
		SF_SET(clue->advice.text,
		       "These lines do not say where the tasks waited. To get their stacks next time, set "
		       "UnkillableStepProgram to stepfence-unkillable, or run 'stepfence capture' while they hang.");
}

static void read_collective(const char *line, const char *rest, struct sf_clue *clue)
{
	(void)line, (void)rest;
	SF_SET(clue->advice.text,
	       "A collective timed out. The ranks that log this were waiting, and the rank at fault often logs nothing. "
	       "While the job hangs, run 'stepfence why JOB' on a login host to find that rank and its node.");
}

static void read_given_up(const char *line, const char *rest, struct sf_clue *clue)
{
	read_no_stack(line, rest, clue);
	clue->given_up = read_step(line, clue->step);
}

static void read_step_end(const char *line, const char *rest, struct sf_clue *clue)
{
	char step[32] = "";
	int64_t ended = read_step(line, step);

	(void)rest;
	/* Every step's log ends with this line. */
	clue->lines--;
	if (clue->given_up && ended >= clue->given_up && strcmp(step, clue->step) == 0)
		SF_SET(clue->note.text,
		       "Step %s ended %s after UnkillableStepTimeout ran out. If no task was left behind, the step was only slow, "
		       "and a longer timeout would have spared the node.",
		       step, sf_span((double)(ended - clue->given_up)).text);
}

const struct sf_cause sf_cause_other = {
	"other",
	"UNK",
	SF_WEIGHT_NOTHING,
	"the kernel",
	.advice = "Read the stacks and the kernel log. If nothing moves, reboot.",
	/* Known waits that belong to no cause. They keep litter from suggesting one. */
	.symbols =
		"rtnl_* tty_* n_tty_* synchronize_* pipe_* futex_* do_wait wait_for_completion* do_select do_sys_poll "
		"ep_poll do_epoll_wait do_nanosleep sk_wait_data unix_stream_*",
	.at_rest = "read_events do_io_getevents",
	.vague = true,
	.any_lookup = true,
	.log_patterns = SF_LOG_PATTERNS(
		{ "collective operation timeout", NULL, read_collective },
		{ "ProcessGroup", "watchdog got stuck|Timeout at NCCL work|detected by watchdog|timed out",
		  read_collective },
		{ "gloo", "Timed out waiting", read_collective }, { "monitoredBarrier", NULL, read_collective },
		{ "NCCL", "Timeout|timed out", read_collective }, { "STEPD TERMINATED", NULL, read_given_up },
		{ "] done with ", "job|step", read_step_end }, { " Kill task failed", NULL, read_no_stack },
		{ "=Kill task failed", NULL, read_no_stack }, { "Kill task failed ", NULL, read_no_stack },
		{ "error: ", "Unable to destroy container|problem deleting step cgroup|Unable to remove cgroup",
		  read_no_stack },
		{ " blocked for more than ", NULL, read_no_stack }, { "soft lockup - CPU", NULL, read_no_stack },
		{ "hard LOCKUP", NULL, read_no_stack }),
};

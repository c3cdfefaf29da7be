#include "jobacct_helper/daemons.h"

#include "lib/base/child.h"
#include "lib/kernel/cgroup.h"
#include "lib/kernel/procfs.h"

#define FIND_SECONDS 20
#define SAMPLE_SECONDS 0.025

bool sf_daemon_parse_title(const char *title, struct sf_daemon *daemon)
{
	const char *open = strchr(title, '[');
	char *dot;

	if (!open || open[1] < '0' || open[1] > '9')
		return false;
	daemon->job = (uint32_t)strtoul(open + 1, &dot, 10);
	if (*dot++ != '.')
		return false;
	for (daemon->step = SF_STEP_INTERACTIVE; daemon->step <= SF_STEP_EXTERN; daemon->step++)
		if (sf_starts(dot, sf_step_name(daemon->step).text))
			return true;
	daemon->step = (uint32_t)strtoul(dot, NULL, 10);
	return *dot >= '0' && *dot <= '9';
}

static int read_titles(void *data, struct sf_err *err)
{
	struct sf_daemons *daemons = data;
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;
	char title[256];

	(void)err;
	sf_dir_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids) {
		struct sf_daemon *daemon = &daemons->at[daemons->n];

		/* Its helpers have the same title, and one thread. */
		if (daemons->n < SF_LEN(daemons->at) && sf_task_status(*pid, &task) && task.threads > 1 &&
		    sf_task_is_daemon(&task, "slurmstepd") && sf_task_read(*pid, "cmdline", title, sizeof(title)) > 0 &&
		    sf_daemon_parse_title(title, daemon)) {
			daemon->pid = *pid;
			daemons->n++;
		}
	}
	return 0;
}

int sf_daemons_find(struct sf_daemons *daemons, struct sf_err *err)
{
	daemons->n = 0;
	if (!sf_proc_alive(1))
		return sf_fail(err, "/proc hides root's processes (hidepid); run this as root");
	return sf_child_run(SF_POOL_PROC, FIND_SECONDS, read_titles, daemons, sizeof(*daemons), err);
}

/* Waits until the thread is asleep and has used nothing since the last sample. Returns its CPU seconds, or -1. */
static double await_rest(pid_t stepd, pid_t poller)
{
	struct sf_task task;

	for (double before = -1, cpu; (cpu = sf_thread_cpu(stepd, poller)) >= 0; sf_sleep(SAMPLE_SECONDS)) {
		if (cpu == before && sf_task_status(poller, &task) && task.state == 'S')
			return cpu;
		before = cpu;
	}
	return -1;
}

int sf_poll_time(pid_t stepd, pid_t poller, double patience, double *milliseconds, struct sf_err *err)
{
	double before = await_rest(stepd, poller), deadline = sf_now() + patience;

	while (before >= 0 && sf_thread_cpu(stepd, poller) == before) {
		if (sf_now() > deadline)
			return sf_fail(err,
				       "slurmstepd made no poll in %s; check JobAcctGatherFrequency and --acctg-freq",
				       sf_span(patience).text);
		sf_sleep(SAMPLE_SECONDS);
	}

	double after = await_rest(stepd, poller);

	*milliseconds = (after - before) * 1000;
	return before < 0 || after < 0 ? sf_fail(err, "slurmstepd's polling thread has gone") : 0;
}

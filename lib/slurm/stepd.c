#include "lib/slurm/stepd.h"

#include "lib/base/file.h"
#include "lib/kernel/procfs.h"
#include "lib/kernel/unix_socket.h"

#include <time.h>

#define POLLER_AMONG 100

bool sf_stepd_parse_socket(const char *path, struct sf_stepd_identity *identity)
{
	const char *slash = strrchr(path, '/');
	char name[SF_PATH];
	int64_t job, step;

	if (!slash || !SF_SET(name, "%s", slash + 1))
		return false;

	char *ids = strrchr(name, '_');

	if (!ids || ids == name)
		return false;
	*ids++ = '\0';

	const char *job_text = strsep(&ids, "."), *step_text = strsep(&ids, ".");

	if (!step_text || !sf_parse_count(job_text, UINT32_MAX, &job) || !sf_parse_count(step_text, UINT32_MAX, &step))
		return false;
	identity->job = (uint32_t)job;
	identity->step = (uint32_t)step;
	return SF_SET(identity->node, "%s", name);
}

bool sf_stepd_identify(pid_t stepd, struct sf_stepd_identity *identity)
{
	SF_FREE struct sf_unix_sockets sockets = { 0 };
	struct sf_stepd_identity found, other;
	int matches = 0;

	sf_unix_sockets_of(stepd, &sockets);
	SF_EACH(socket, sockets)
		matches += socket->listening && sf_stepd_parse_socket(socket->path, matches ? &other : &found);
	/* An MPI plugin can listen under a name that comes from the job's environment. Of two, we trust neither. */
	if (matches == 1)
		*identity = found;
	return matches == 1;
}

bool sf_stepd_is_awaited(pid_t stepd)
{
	SF_FREE struct sf_unix_sockets sockets = { 0 };
	struct sf_stepd_identity identity;

	sf_unix_sockets_of(stepd, &sockets);
	SF_EACH(socket, sockets)
		if (socket->has_client && sf_stepd_parse_socket(socket->path, &identity))
			return true;
	return false;
}

bool sf_stepd_is_init(void)
{
	char name[SF_COMM];

	return sf_task_read(1, "comm", name, sizeof(name)) > 0 && strcmp(name, "slurmstepd\n") == 0;
}

double sf_thread_cpu(pid_t pid, pid_t tid)
{
	char name[48], text[1024];
	struct sf_task task;

	SF_SET(name, "task/%d/schedstat", tid);
	if (sf_task_read(pid, name, text, sizeof(text)) > 0 && text[0] != '0')
		return strtod(text, NULL) / 1e9;
	SF_SET(name, "task/%d/stat", tid);
	if (sf_task_read(pid, name, text, sizeof(text)) > 0 && sf_task_parse_stat(text, &task))
		return (double)task.cpu_ticks / (double)sysconf(_SC_CLK_TCK);
	return -1;
}

static pid_t find_poller(pid_t stepd)
{
	SF_FREE struct sf_pids tids = { 0 };
	char name[SF_COMM];

	sf_proc_threads(stepd, &tids);
	/* It is among the first, and an extern step can have thousands after it. */
	for (size_t i = 0; i < SF_MIN(tids.n, POLLER_AMONG); i++)
		if (sf_task_read(tids.at[i], "comm", name, sizeof(name)) > 0 && strcmp(name, "acctg\n") == 0)
			return tids.at[i];
	return 0;
}

bool sf_stepd_usage(pid_t stepd, struct sf_stepd_usage *usage)
{
	struct sf_task task;
	struct timespec used;
	clockid_t clock;

	if (!sf_task_stat(stepd, &task) || strcmp(task.name, "slurmstepd") != 0)
		return false;
	if (!usage->poller && task.threads != usage->threads)
		usage->poller = find_poller(stepd);

	double polling = usage->poller ? sf_thread_cpu(stepd, usage->poller) : 0;

	usage->state = task.state;
	usage->threads = task.threads;
	usage->cpu = (double)task.cpu_ticks / (double)sysconf(_SC_CLK_TCK);
	/* The same sum, threads that have ended included, and not rounded to ticks. */
	if (clock_getcpuclockid(stepd, &clock) == 0 && clock_gettime(clock, &used) == 0)
		usage->cpu = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
	usage->polling = SF_MAX(polling, usage->polling);
	return true;
}

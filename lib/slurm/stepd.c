#include "lib/slurm/stepd.h"

#include "lib/base/child.h"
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

pid_t sf_slurmd_pid(void)
{
	pid_t pid = (pid_t)sf_file_number(sf_roots.run, "slurmd");
	struct sf_task task;

	return pid > 0 && sf_task_status(pid, &task) && task.state != 'Z' && sf_task_is_daemon(&task, "slurmd") ? pid :
														  0;
}

void sf_slurmd_list(struct sf_pids *slurmds)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;
	char name[SF_COMM];

	sf_dir_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids)
		if (sf_task_read(*pid, "comm", name, sizeof(name)) > 0 && strcmp(name, "slurmd\n") == 0 &&
		    sf_task_status(*pid, &task) && sf_task_is_daemon(&task, "slurmd"))
			sf_pids_add(slurmds, *pid);
}

void sf_slurmd_children(pid_t slurmd, struct sf_pids *children)
{
	SF_FREE struct sf_pids slurmds = { 0 };

	if (slurmd)
		sf_pids_add(&slurmds, slurmd);
	else
		sf_slurmd_list(&slurmds);
	SF_EACH(pid, slurmds)
		sf_proc_children(*pid, children);
}

struct search {
	const struct sf_pids *children;
	struct sf_epilogs found;
};

static const char *variable(const struct sf_buf *environment, const char *prefix)
{
	for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
		if (sf_starts(environment->data + at, prefix))
			return environment->data + at + strlen(prefix);
	return "";
}

static int read_environments(void *data, struct sf_err *err)
{
	struct search *search = data;

	(void)err;
	SF_EACH(pid, *search->children) {
		SF_FREE struct sf_buf environment = { 0 };
		struct sf_epilog *epilog = &search->found.at[search->found.n];
		struct sf_task task;
		char dir[SF_PATH];
		int64_t job;

		SF_SET(dir, "%s/%d", sf_roots.proc, *pid);
		if (!sf_task_status(*pid, &task) || task.uid != 0 || search->found.n == SF_LEN(search->found.at))
			continue;
		sf_file_load(dir, "environ", 1 << 20, &environment, NULL);
		if (strcmp(variable(&environment, "SLURM_SCRIPT_CONTEXT="), "epilog_slurmd") != 0 ||
		    !sf_parse_count(variable(&environment, "SLURM_JOB_ID="), UINT32_MAX, &job))
			continue;
		*epilog = (struct sf_epilog){ .pid = *pid, .job = (uint32_t)job };
		epilog->uid = (uid_t)strtoul(variable(&environment, "SLURM_JOB_UID="), NULL, 10);
		SF_SET(epilog->node, "%s", variable(&environment, "SLURMD_NODENAME="));
		search->found.n++;
	}
	return 0;
}

int sf_epilogs_find(const struct sf_pids *children, double seconds, struct sf_epilogs *epilogs, struct sf_err *err)
{
	struct search search = { .children = children };
	int status =
		children->n ? sf_child_run(SF_POOL_PROC, seconds, read_environments, &search, sizeof(search), err) : 0;

	*epilogs = search.found;
	return status;
}

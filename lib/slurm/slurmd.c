#include "lib/slurm/slurmd.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/kernel/detach.h"
#include "lib/kernel/procfs.h"

static bool is_slurmd(pid_t pid, struct sf_task *task)
{
	return pid > 0 && sf_task_status(pid, task) && task->state != 'Z' && sf_task_is_daemon(task, "slurmd");
}

/* Without -D, Slurm before 24.11 loads the plugin and only then forks, so the id that the plugin saw has gone. */
static pid_t find_forked_slurmd(void)
{
	SF_FREE struct sf_pids slurmds = { 0 };
	struct sf_task task, parent;

	if (sf_lock_is_held(SF_LOCK_SLURMD, 0))
		sf_proc_named("slurmd", &slurmds);
	SF_EACH(pid, slurmds)
		if (is_slurmd(*pid, &task) && !is_slurmd(task.parent, &parent) && sf_shares_root(*pid))
			return *pid;
	return 0;
}

pid_t sf_slurmd_pid(void)
{
	static pid_t forked;
	pid_t pid = (pid_t)sf_file_number(sf_roots.run, "slurmd");
	struct sf_task task;

	if (is_slurmd(pid, &task))
		return pid;
	/* The search reads every process's name, so its result is kept. */
	if (!is_slurmd(forked, &task))
		forked = pid > 0 ? find_forked_slurmd() : 0;
	return forked;
}

void sf_slurmd_join_mounts(void)
{
	SF_FREE struct sf_pids candidates = { 0 };
	pid_t slurmd = sf_slurmd_pid();

	if (slurmd)
		sf_pids_add(&candidates, slurmd);
	else
		sf_proc_named("slurmd", &candidates);
	sf_pids_add(&candidates, 1);
	SF_EACH(pid, candidates)
		if (sf_join_mounts(*pid))
			return;
}

void sf_slurmd_children(pid_t slurmd, struct sf_pids *children)
{
	SF_FREE struct sf_pids slurmds = { 0 };

	if (slurmd)
		sf_pids_add(&slurmds, slurmd);
	else
		sf_proc_named("slurmd", &slurmds);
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

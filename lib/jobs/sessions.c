#include "lib/jobs/sessions.h"

#include "lib/kernel/procfs.h"

struct sf_sessions sf_sessions_count(const struct sf_job *job)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_sessions sessions = { 0 };
	struct sf_task task;

	sf_cgroup_all_processes(sf_cgroup_user(&job->place, SF_STEP_EXTERN).text, &pids);
	SF_SORT(pids, sf_pid_order);
	SF_EACH(pid, pids) {
		if (!sf_task_status(*pid, &task) || task.state == 'Z' || SF_FIND(pids, &task.parent, sf_pid_order))
			continue;
		/* What is adopted is the root half of sshd. */
		sessions.live += sf_task_is_daemon(&task, "sshd");
		sessions.orphans += task.uid != 0;
	}
	return sessions;
}

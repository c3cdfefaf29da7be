#include "lib/jobs/tracer.h"

/* A killed task stops once more for its tracer as it exits. After that it is a zombie until the tracer has waited. */
static bool count_if_held(const struct sf_task *task, struct sf_traced *traced)
{
	if (task->tracer <= 0 || (task->state != 't' && task->state != 'Z') ||
	    !sf_task_status(task->tracer, &traced->tracer))
		return false;
	traced->held++;
	return true;
}

void sf_traced_count(const struct sf_place *place, uint32_t step, pid_t stepd, struct sf_traced *traced)
{
	SF_FREE struct sf_pids tids = { 0 };
	SF_FREE struct sf_pids children = { 0 };
	struct sf_task task;

	sf_cgroup_all_threads(sf_cgroup_user(place, step).text, &tids);
	SF_EACH(tid, tids)
		if (sf_task_status(*tid, &task) && !count_if_held(&task, traced))
			traced->others += task.state != 'Z';
	/* A zombie is in no cgroup's list, and slurmstepd still waits for it. */
	sf_proc_children(stepd, &children);
	SF_EACH(child, children)
		if (sf_task_status(*child, &task) && task.state == 'Z')
			count_if_held(&task, traced);
}

bool sf_traced_are_all(const struct sf_traced *traced)
{
	return traced->held && !traced->others;
}

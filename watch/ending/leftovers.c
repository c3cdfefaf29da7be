/*
 * Once a step's own tasks have gone, Slurm kills what they left, one id at a time, and a fork bomb fills each gap as it
 * opens. The plugin then closes the step to new processes. But slurmstepd shares the job's memory limit, and can be
 * starved for minutes before it gets that far, so the watcher closes such a step too.
 */
#include "watch/ending/ending.h"

#define LEAST_LEFT 8

static bool has_live_task(pid_t stepd)
{
	SF_FREE struct sf_pids children = { 0 };
	struct sf_task task;

	/* A kernel without CONFIG_PROC_CHILDREN shows none. */
	if (!sf_file_exists(sf_roots.proc, "thread-self/children"))
		return true;
	sf_proc_children(stepd, &children);
	SF_EACH(pid, children)
		if (sf_task_status(*pid, &task) && !task.killed && (task.state != 'Z' || task.threads > 1))
			return true;
	return false;
}

void sf_leftovers_follow(struct sf_job *job, struct sf_job_memory *memory)
{
	SF_EACH(step, job->steps) {
		bool candidate = step->id != SF_STEP_EXTERN && step->stepd > 0 && !step->closed &&
				 step->holds >= LEAST_LEFT &&
				 (step->told_to_end > 0 || !sf_slurm_step_can_outlast_tasks());
		struct sf_step_memory *known = candidate ? sf_step_memory_of(memory, step) : NULL;

		if (!known)
			continue;

		/* Two readings, because slurmstepd has no child for a moment between a task and its TaskEpilog. */
		bool before = known->leaderless;

		known->leaderless = !has_live_task(step->stepd);
		step->closed = before && known->leaderless;
	}
}

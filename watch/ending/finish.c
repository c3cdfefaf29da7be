#include "watch/ending/finish.h"

#include "lib/base/log.h"
#include "lib/jobs/pids.h"
#include "lib/kernel/procfs.h"

#include <errno.h>

#define LOCK_SECONDS 0.5

/* Like Slurm, we signal nothing in a step while one of its processes dumps core. Sets *living if one is not killed. */
static bool dumps_core(const struct sf_job *job, const struct sf_step *step, bool *living)
{
	SF_FREE struct sf_pids tids = { 0 };
	struct sf_task task;

	sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	SF_EACH(tid, tids) {
		/* One that has gone since it was listed may have forked first. */
		bool read = sf_task_status(*tid, &task);

		if (read && task.dumps_core)
			return true;
		*living |= !read || !task.dying;
	}
	return false;
}

static void kill_processes(const struct sf_job *job, const struct sf_step *step)
{
	struct sf_path dir = sf_cgroup_user(&job->place, step->id);

	if (!step->killed)
		sf_log(LOG_NOTICE,
		       "job %u on %s: step %s still has processes after KillWait, so stepfence completes Slurm's kill",
		       job->id, job->node, sf_step_name(step->id).text);
	sf_cgroup_kill(dir.text);
	/* Forks that were under way have ended by now. */
	sf_cgroup_kill(dir.text);
}

struct killing {
	const struct sf_host *host;
	const struct sf_step *judged;
};

static int close_and_kill(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct killing *killing = data;
	struct sf_step *step = sf_job_same_step(job, killing->judged);

	if (!step)
		return 0;
	step->closed = true;

	int status = sf_pids_balance(job, killing->host, err);

	kill_processes(job, step);
	step->killed = job->kill_completed = true;
	return status;
}

static int kill_step(const struct sf_host *host, const struct sf_overdue *overdue, const struct sf_step *judged,
		     struct sf_err *err)
{
	const struct sf_name entry = sf_job_entry(overdue->job.id, overdue->job.node);
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };

	if (sf_job_update(entry.text, LOCK_SECONDS, close_and_kill, &(struct killing){ host, judged }, err) == 0)
		return 0;
	/* A slurmstepd that is starved of memory keeps the job's lock until the kill has freed some. */
	if (errno != EAGAIN || !overdue->is_recent || sf_job_read(entry.text, &job, err) < 0)
		return -1;
	if (sf_job_same_step(&job, judged) && sf_proc_alive(judged->stepd))
		kill_processes(&job, judged);
	return 0;
}

int sf_finish_steps(void *finishing, struct sf_err *err)
{
	struct sf_finishing *work = finishing;
	int status = 0;

	SF_EACH(overdue, work->jobs) {
		struct sf_job *job = &overdue->job;
		size_t kept = 0;

		SF_EACH(step, job->steps) {
			bool living = false;

			if (dumps_core(job, step, &living))
				continue;
			if (living && sf_config_may_kill(work->config, &job->limits) &&
			    kill_step(work->host, overdue, step, err) < 0)
				status = -1;
			job->steps.at[kept++] = *step;
		}
		job->steps.n = kept;
	}
	if (sf_config_may_abort(work->config))
		sf_finish_free_mounts(work);
	return status;
}

#include "watch/finish.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/jobs/pids.h"
#include "lib/kernel/fuse.h"
#include "lib/kernel/kcore_fuse.h"
#include "lib/kernel/procfs.h"

#include <fcntl.h>

#define LOCK_SECONDS 5
#define KERNEL_SECONDS 20
/* A killed server that can exit closes its connection by itself. */
#define EXIT_SECONDS 1

static void list_threads(const struct sf_job *job, const struct sf_step *step, struct sf_pids *tids)
{
	sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, tids);
}

/* Like Slurm, we signal nothing in a step while one of its processes dumps core. Sets *living if one is not killed. */
static bool dumps_core(const struct sf_job *job, const struct sf_step *step, bool *living)
{
	SF_FREE struct sf_pids tids = { 0 };
	struct sf_task task;

	list_threads(job, step, &tids);
	SF_EACH(tid, tids) {
		/* One that has gone since it was listed may have forked first. */
		bool read = sf_task_status(*tid, &task);

		if (read && task.dumps_core)
			return true;
		*living |= !read || !task.dying;
	}
	return false;
}

/* A requeued job gets the cgroups of its earlier run, so the step must still have the slurmstepd that was judged. */
static struct sf_step *same_step(const struct sf_job *job, const struct sf_step *judged)
{
	struct sf_step *step = sf_job_step(job, judged->id);

	return step && step->stepd == judged->stepd ? step : NULL;
}

struct killing {
	const struct sf_finishing *finishing;
	const struct sf_step *judged;
};

static int kill_step(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct killing *killing = data;
	struct sf_step *step = same_step(job, killing->judged);

	if (!step)
		return 0;
	if (!step->killed)
		sf_log(LOG_NOTICE,
		       "job %u on %s: step %s still has processes after KillWait, so stepfence completes Slurm's kill",
		       job->id, job->node, sf_step_name(step->id).text);
	step->closed = step->killed = job->kill_completed = true;

	int status = sf_pids_balance(job, killing->finishing->host, err);
	struct sf_path dir = sf_cgroup_user(&job->place, step->id);

	sf_cgroup_kill(dir.text);
	/* Forks that were under way have ended by now. */
	sf_cgroup_kill(dir.text);
	return status;
}

struct aborting {
	const struct sf_job *job;
	const struct sf_paths *connections;
	struct sf_pids killed; /* threads, sorted */
	struct sf_kcore kcore;
	const char *connection;
	int control;
};

static bool is_served_only_by_killed(struct aborting *aborting)
{
	SF_FREE struct sf_pids servers = { 0 };
	uint64_t connection = sf_kcore_fuse_connection(&aborting->kcore, getpid(), aborting->control);
	struct sf_task task;

	if (!connection || !sf_kcore_fuse_servers(&aborting->kcore, connection, &servers))
		return false;
	SF_EACH(tid, servers)
		if (!SF_FIND(aborting->killed, tid, sf_pid_order) || !sf_task_status(*tid, &task) || !task.dying)
			return false;
	return servers.n;
}

/* Under the job's lock, because the job can end at once, and its record must have the abort. */
static int abort_connection(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct aborting *aborting = data;

	SF_EACH(judged, aborting->job->steps)
		if (sf_job_step(job, judged->id) && !same_step(job, judged))
			return 0;
	if (write(aborting->control, "1", 1) < 0)
		return sf_fail(err, "cannot write %s/abort: %m", aborting->connection);
	if (job->fuse_aborts < UINT8_MAX)
		job->fuse_aborts++;
	sf_log(LOG_NOTICE,
	       "job %u on %s: stepfence has aborted FUSE connection %s, which only the job's killed processes served",
	       aborting->job->id, aborting->job->node, basename(aborting->connection));
	return 0;
}

static int abort_connections(void *data, struct sf_err *err)
{
	struct aborting *aborting = data;
	const struct sf_job *job = aborting->job;
	char path[SF_PATH];

	if (sf_kcore_open(&aborting->kcore, err) < 0)
		return -1;
	SF_EACH(step, job->steps)
		list_threads(job, step, &aborting->killed);
	SF_SORT(aborting->killed, sf_pid_order);
	SF_EACH(connection, *aborting->connections) {
		SF_SET(path, "%s/abort", connection->text);

		/* The open file stays with this connection, even if its number goes to another. */
		SF_CLOSE int control = aborting->control = open(path, O_WRONLY | O_CLOEXEC);

		aborting->connection = connection->text;
		if (control >= 0 && is_served_only_by_killed(aborting) &&
		    sf_job_update(sf_job_entry(job->id, job->node).text, LOCK_SECONDS, abort_connection, aborting,
				  err) < 0)
			return -1;
	}
	return 0;
}

static int free_own_mounts(const struct sf_config *config, const struct sf_job *job, struct sf_err *err)
{
	SF_FREE struct sf_paths connections = { 0 };
	struct aborting aborting = { .job = job, .connections = &connections };
	struct sf_err cause = { "ReadKernel=no" };

	sf_sleep(EXIT_SECONDS);
	sf_fuse_waiting_of(job->uid, &connections);
	if (!connections.n || (config->read_kernel && sf_child_run(SF_POOL_WAITS, KERNEL_SECONDS, abort_connections,
								   &aborting, 0, &cause) == 0))
		return 0;
	return sf_fail(
		err,
		"job %u on %s: stepfence cannot tell who serves the owner's FUSE mounts (%.160s); if only this job does, run 'echo 1 >%s/abort'",
		job->id, job->node, cause.text, connections.at->text);
}

int sf_finish_steps(void *finishing, struct sf_err *err)
{
	struct sf_finishing *work = finishing;
	struct sf_job *job = &work->job;
	size_t kept = 0;
	int status = 0;

	SF_EACH(step, job->steps) {
		bool living = false;

		if (dumps_core(job, step, &living))
			continue;
		if (living && sf_config_may_kill(work->config, &job->limits) &&
		    sf_job_update(sf_job_entry(job->id, job->node).text, LOCK_SECONDS, kill_step,
				  &(struct killing){ work, step }, err) < 0)
			status = -1;
		job->steps.at[kept++] = *step;
	}
	job->steps.n = kept;
	if (kept && sf_config_may_abort(work->config) && free_own_mounts(work->config, job, err) < 0)
		return -1;
	return status;
}

/*
 * Running steps that the register lacks, as after an upgrade or the loss of the run folder. slurmctld says whose job
 * each belongs to, and the cgroups say which cap it has. A job that has no limit there gets none.
 */
#include "watch/watch.h"

#include "lib/base/log.h"
#include "lib/config/copies.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/identity.h"
#include "lib/jobs/pids.h"
#include "lib/kernel/detach.h"
#include "lib/slurm/stepd.h"

#define ASK_SECONDS 20
#define RETRY_SECONDS 30
#define PATIENCE 120

struct jobs SF_VEC(struct sf_job);

/* When the steps were first missed. Nobody has kept their limits up to date since. */
static double missed_at;

static struct sf_job *job_of(struct jobs *jobs, const struct sf_stepd_identity *stepd)
{
	SF_EACH(job, *jobs)
		if (job->id == stepd->job && strcmp(job->node, stepd->node) == 0)
			return job;
	if (!SF_GROW(*jobs))
		return NULL;
	SF_LAST(*jobs).id = stepd->job;
	SF_SET(SF_LAST(*jobs).node, "%s", stepd->node);
	return &SF_LAST(*jobs);
}

/* A step without tasks is one whose plugin has yet to enter it, or has taken it out. A slurmstepd's helpers have one
 * thread. */
static void find_steps(struct jobs *jobs)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_stepd_identity stepd;
	struct sf_place place;
	struct sf_task task;
	struct sf_job *job;

	sf_proc_named("slurmstepd", &pids);
	SF_EACH(pid, pids) {
		if (!sf_task_status(*pid, &task) || task.threads < 2 || !sf_shares_root(*pid) ||
		    !sf_stepd_identify(*pid, &stepd) || sf_cgroup_locate(*pid, &place, NULL) < 0 ||
		    (stepd.step != SF_STEP_EXTERN && sf_cgroup_has_tasks(&place, stepd.step) != SF_YES) ||
		    !(job = job_of(jobs, &stepd)) || !SF_GROW(job->steps))
			continue;
		job->place = place;
		SF_LAST(job->steps) = (struct sf_step){ .id = stepd.step, .stepd = *pid };
	}
}

static int describe(struct sf_job *job, const struct sf_config *node_config, struct sf_err *err)
{
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	struct sf_slurm_owner owner;
	struct sf_config config;

	if (sf_slurm_owner(&(struct sf_slurm){ node_config, job->node, sf_now() + ASK_SECONDS }, job->id, &owner, err) <
	    0)
		return -1;
	sf_identity_set(&identity, SF_SELECTOR_NODE, job->node);
	sf_identity_look_up(job->id, ASK_SECONDS, sf_config_copy_of, &identity, &config, NULL);
	sf_job_assume_settings(job, &config);
	job->uid = owner.uid;
	job->started = owner.start_date;
	job->node_count = SF_MAX(owner.node_count, 1);
	/* It is not known. Of a large job's nodes, only the batch step's then sends messages. */
	job->node_index = !sf_job_step(job, SF_STEP_BATCH);
	job->step_cpus = (owner.cpus + job->node_count - 1) / job->node_count;
	SF_SET(job->partition, "%s", owner.partition);
	return 0;
}

static int add_to_register(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct sf_job *found = data;
	const bool is_new = !job->id;
	const size_t listed = job->steps.n;
	struct sf_host host;

	if (is_new && found->started)
		memcpy(job, found, offsetof(struct sf_job, steps));
	SF_EACH(step, found->steps)
		if (job->id && !sf_job_step(job, step->id) && SF_GROW(job->steps))
			SF_LAST(job->steps) = *step;

	int64_t cap = sf_pids_take_over(job);

	(void)err;
	sf_host_read(&host);
	if (is_new && cap == SF_UNSET && job->meant_mode == SF_CAP_ENFORCE)
		job->limits.mode = job->meant_mode = SF_CAP_OBSERVE;
	if (cap == SF_UNSET || job->steps.n == listed)
		return 0;

	bool raised = cap > sf_cap_for(&job->limits, SF_MAX(job->cpus, job->step_cpus), 0, host.ceiling);
	/* A low figure may be the job's share of a node that is short of PIDs, or lack a step that has ended since. */
	bool sure = raised || (sf_node_allowance(&host, 0) > cap && sf_now() < missed_at + ASK_SECONDS);

	job->found_cap = SF_MAX(cap, job->found_cap);
	if (is_new && sure) {
		job->limits.mode = SF_CAP_ENFORCE;
		job->limits.base = cap;
		job->limits.per_cpu = 0;
	}
	return 0;
}

static int add_all(void *config, struct sf_err *err)
{
	SF_FREE struct jobs jobs = { 0 };
	int status = 0;

	find_steps(&jobs);
	SF_EACH(job, jobs) {
		SF_AUTO(sf_job_free) struct sf_job listed = { 0 };
		struct sf_name entry = sf_job_entry(job->id, job->node);

		sf_child_allow(3 * ASK_SECONDS);
		if ((sf_job_read(entry.text, &listed, NULL) < 0 && describe(job, config, err) < 0) ||
		    sf_job_update(entry.text, 1, add_to_register, job, err) < 0)
			status = -1;
	}
	return status;
}

/* Without a slurmd that has loaded the plugin, the site does not want its jobs watched. */
bool sf_watch_unlisted_steps(struct sf_watcher *watcher)
{
	static struct sf_child *child;
	static bool wanted = true;
	static double due, quiet_until;
	struct sf_err err;

	if (sf_child_collect(&child, 0, NULL, &err) == SF_CHILD_FAILED) {
		sf_log_rarely(&quiet_until,
			      "%s; the steps that the watcher has not entered keep the limits that they have",
			      err.text);
		wanted = true;
	}
	if (missed_at == 0 || watcher->entry_was_lost)
		missed_at = sf_now();
	wanted |= watcher->entry_was_lost;
	watcher->entry_was_lost = false;
	if (wanted && !child && watcher->slurmd && sf_now() >= due) {
		child = sf_child_start(SF_POOL_ERRAND, 3 * ASK_SECONDS, add_all, &watcher->config, 0, NULL);
		wanted = !child;
		due = sf_now() + RETRY_SECONDS * sf_jitter();
	}
	return (wanted || child) && watcher->slurmd && sf_now() < missed_at + PATIENCE;
}

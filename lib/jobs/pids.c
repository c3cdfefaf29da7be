#include "lib/jobs/pids.h"

#include "lib/jobs/cap.h"
#include "lib/kernel/pids_v1.h"

#include <errno.h>
#include <inttypes.h>

static struct sf_path counter_dir(const struct sf_job *job, uint32_t step)
{
	struct sf_path dir;

	if (job->place.version == 2)
		return sf_cgroup_user(&job->place, step);
	SF_SET(dir.text, "%s/step_%s", job->pids_dir, sf_step_name(step).text);
	return dir;
}

#define PASS_DOWN "cgroup.subtree_control"

/* Slurm passes the controller down only if told to, and only from 25.05. The scope is delegated: we may change it. */
static int enable_v2(const struct sf_job *job, uint32_t step, struct sf_err *err)
{
	struct sf_path own = sf_cgroup_step(&job->place, step);
	bool further = false;

	SF_EACH(other, job->steps)
		further = further || other->counted;
	/* The kernel refuses a folder whose parent lacks the controller, so we go up only as far as is needed. */
	if (further && sf_file_set(own.text, PASS_DOWN, "+pids", NULL) == 0)
		return 0;
	if (sf_file_set(job->place.job, PASS_DOWN, "+pids", NULL) < 0) {
		if (sf_file_set(job->place.job, "../" PASS_DOWN, "+pids", err) < 0)
			return errno == ENOENT ?
				       sf_fail(err, "the pids controller is not available above %s", job->place.job) :
				       -1;
		if (sf_file_set(job->place.job, PASS_DOWN, "+pids", err) < 0)
			return -1;
	}
	return sf_file_set(own.text, PASS_DOWN, "+pids", err);
}

int sf_pids_prepare(struct sf_job *job, struct sf_step *step, struct sf_err *err)
{
	int status = job->place.version == 2 ? enable_v2(job, step->id, err) : sf_pids_v1_create(job, step->id, err);

	/* Another job's end can remove the top folder between two of libcgroup's mkdirs. */
	if (status < 0 && job->place.version == 1)
		status = sf_pids_v1_create(job, step->id, err);
	step->counted = status == 0;
	/* A requeued job can be given the cgroup that it left behind. */
	step->limit = -2;
	step->refusals = step->counted ? sf_file_field(counter_dir(job, step->id).text, "pids.events", "max ") : 0;
	return status;
}

int sf_pids_attach(const struct sf_job *job, uint32_t step, pid_t pid, struct sf_err *err)
{
	return job->place.version == 1 ? sf_pids_v1_attach(job, step, &(struct sf_pids){ &pid, 1, 1 }, err) : 0;
}

void sf_pids_follow_adoptions(const struct sf_job *job)
{
	const struct sf_step *step = sf_job_step(job, SF_STEP_EXTERN);
	SF_FREE struct sf_pids adopted = { 0 };
	SF_FREE struct sf_pids counted = { 0 };
	SF_FREE struct sf_pids missing = { 0 };

	if (job->place.version != 1 || !step || !step->counted)
		return;
	sf_cgroup_threads(sf_cgroup_user(&job->place, step->id).text, &adopted);
	sf_cgroup_threads(counter_dir(job, step->id).text, &counted);
	SF_SORT(counted, sf_pid_order);
	SF_EACH(tid, adopted)
		if (!SF_FIND(counted, tid, sf_pid_order))
			sf_pids_add(&missing, *tid);
	/* The usual failure is a task that has ended meanwhile. */
	if (missing.n)
		sf_pids_v1_attach(job, step->id, &missing, NULL);
}

static int64_t count(const struct sf_job *job, const struct sf_step *step, const char *dir)
{
	SF_FREE struct sf_pids tids = { 0 };

	if (step->counted) {
		int64_t current = sf_file_number(dir, "pids.current");

		return SF_MAX(current, 0);
	}
	sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	return (int64_t)tids.n;
}

/* Where Slurm passes the controller on to its task folders, kernels before 6.11 count a refusal only down there. */
static int64_t read_refusals(const struct sf_job *job, const struct sf_step *step, const char *dir)
{
	SF_FREE struct sf_paths dirs = { 0 };
	int64_t own = sf_file_field(dir, "pids.events", "max "), below = 0;

	if (job->place.version == 2 && step->limit >= 0 && step->holds + step->holds / 10 >= step->limit)
		sf_dir_tree(dir, &dirs);
	for (size_t i = 1; i < dirs.n; i++) {
		int64_t refusals = sf_file_field(dirs.at[i].text, "pids.events", "max ");

		below += SF_MAX(refusals, 0);
	}
	return SF_MAX(own, below);
}

static void note_refusals(struct sf_job *job, struct sf_step *step, const char *dir)
{
	int64_t refusals = read_refusals(job, step, dir), more = refusals - step->refusals;
	int64_t peak = sf_file_number(dir, "pids.peak");

	job->peak = SF_MAX(job->peak, peak);
	if (more <= 0)
		return;
	step->refusals = refusals;
	if (step->id == SF_STEP_EXTERN && step->limit == job->limits.extern_max && step->limit != SF_UNSET &&
	    job->holds < job->cap) {
		job->extern_refusals += more;
	} else if (job->place.version == 1 ||
		   (step->limit >= 0 && sf_cap_was_full(job->cap, step->limit, job->holds - step->holds))) {
		job->refusals += more;
		job->own_refusals += job->lowered ? more : 0;
	}
}

static int set_limit(const char *dir, int64_t limit, struct sf_err *err)
{
	char text[24] = "max";

	if (limit != SF_UNSET)
		SF_SET(text, "%" PRId64, limit);
	/* Slurm removes a step's cgroup when it likes. */
	return sf_file_set(dir, "pids.max", text, err) < 0 && sf_file_exists(dir, NULL) ? -1 : 0;
}

/* The newest step that carries --max-pids speaks for the job. */
static int64_t asked_for(const struct sf_job *job)
{
	int64_t asked = 0;

	SF_EACH(step, job->steps)
		if (step->asked && (!step->ended || step->holds))
			asked = step->asked;
	return asked;
}

static int set_step_limits(struct sf_job *job, const struct sf_path *dirs, int64_t ceiling, struct sf_err *err)
{
	SF_FREE struct sf_share *shares = calloc(job->steps.n + 1, sizeof(*shares));
	bool enforce = job->limits.mode == SF_CAP_ENFORCE;
	int status = 0;

	if (!shares)
		return sf_fail(err, "no memory to share out the cap");
	for (size_t i = 0; i < job->steps.n; i++) {
		shares[i].holds = job->steps.at[i].holds;
		shares[i].own_max =
			enforce && job->steps.at[i].id == SF_STEP_EXTERN ? job->limits.extern_max : SF_UNSET;
		if (enforce && job->steps.at[i].closed)
			shares[i].own_max = 0;
		shares[i].limit = shares[i].own_max;
	}
	if (enforce && job->place.version == 2)
		sf_cap_share(job->cap, ceiling, shares, job->steps.n);
	for (size_t i = 0; i < job->steps.n; i++) {
		struct sf_step *step = &job->steps.at[i];

		if (!step->counted || step->limit == shares[i].limit)
			continue;
		if (set_limit(dirs[i].text, shares[i].limit, err) < 0)
			status = -1;
		else
			step->limit = shares[i].limit;
	}
	return status;
}

int sf_pids_balance(struct sf_job *job, const struct sf_host *host, struct sf_err *err)
{
	job->holds = 0;
	if (!job->steps.n)
		return 0;

	SF_FREE struct sf_path *dirs = calloc(job->steps.n, sizeof(*dirs));

	if (!dirs)
		return sf_fail(err, "no memory to share out the cap");
	for (size_t i = 0; i < job->steps.n; i++) {
		dirs[i] = counter_dir(job, job->steps.at[i].id);
		job->steps.at[i].holds = count(job, &job->steps.at[i], dirs[i].text);
		job->holds += job->steps.at[i].holds;
	}
	job->peak = SF_MAX(job->peak, job->holds);
	for (size_t i = 0; i < job->steps.n; i++)
		if (job->steps.at[i].counted)
			note_refusals(job, &job->steps.at[i], dirs[i].text);

	job->cpus = SF_MAX(job->cores * host->threads_per_core, job->step_cpus);
	job->cap = sf_cap_for(&job->limits, job->cpus, asked_for(job), host->ceiling);
	job->lowered = job->cap < sf_cap_for(&job->limits, job->cpus, 0, host->ceiling);

	int64_t whole = job->limits.mode == SF_CAP_ENFORCE ? job->cap : SF_UNSET;

	if (job->pids_dir[0] && sf_file_number(job->pids_dir, "pids.max") != whole &&
	    set_limit(job->pids_dir, whole, err) < 0)
		return -1;
	return set_step_limits(job, dirs, host->ceiling, err);
}

void sf_pids_retire(struct sf_job *job)
{
	size_t kept = 0;

	SF_EACH(step, job->steps) {
		/* The counter includes zombies, which are in no cgroup's list. */
		if (!step->ended || (step->holds && sf_cgroup_any_thread(sf_cgroup_user(&job->place, step->id).text))) {
			job->steps.at[kept++] = *step;
			continue;
		}
		if (step->told_to_end > 0)
			job->exit_seconds = SF_MAX(job->exit_seconds, sf_now() - step->told_to_end);
		if (job->pids_dir[0])
			sf_pids_v1_remove(job, step->id);
	}
	job->steps.n = kept;
	if (!kept && job->pids_dir[0]) {
		sf_pids_v1_remove_job(job);
		job->pids_dir[0] = '\0';
	}
}

#include "lib/slurm/runs.h"

#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#include <errno.h>
#include <pwd.h>
#include <slurm/slurmdb.h>

#define DAY 86400

static int64_t limit_of(uint32_t minutes)
{
	return minutes >= NO_VAL ? 0 : 60 * (int64_t)minutes;
}

static int add(struct sf_slurm_runs *runs, struct sf_slurm_run run, struct sf_err *err)
{
	if (!SF_GROW(*runs))
		return sf_fail(err, "no memory for the jobs; ask for a shorter time");
	SF_LAST(*runs) = run;
	return 0;
}

static struct sf_slurm_run recent_run(const slurm_job_info_t *job)
{
	const uint32_t base = job->job_state & JOB_STATE_BASE;

	/* A pending job's start is a forecast, and so is a running job's end. */
	return (struct sf_slurm_run){ .id = job->job_id,
				      .array_id = job->array_job_id,
				      .task = job->array_task_id,
				      .uid = job->user_id,
				      .nodes = or_empty(job->nodes),
				      .state = words_for("slurm_job_state_string", base),
				      .system_comment = "",
				      .began = base == JOB_PENDING ? 0 : job->start_time,
				      .ended = base > JOB_SUSPENDED ? job->end_time : 0,
				      .limit = limit_of(job->time_limit),
				      .from_controller = true };
}

int sf_slurm_recent_runs(struct sf_slurm_job_choice choice, struct sf_slurm_runs *runs, struct sf_err *err)
{
	job_info_msg_t *answer = NULL;

	if ((choice.id ? LIBSLURM(slurm_load_job)(&answer, job_key(choice.id), SHOW_ALL | SHOW_LOCAL) :
			 LIBSLURM(slurm_load_jobs)(0, &answer, SHOW_ALL | SHOW_LOCAL)) != SLURM_SUCCESS)
		return errno == ESLURM_INVALID_JOB_ID ? 0 : sf_libslurm_refused("read the jobs from slurmctld", err);
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++)
		if ((choice.task < 0 || job->array_task_id == choice.task) && add(runs, recent_run(job), err) < 0)
			return -1;
	return 0;
}

static struct sf_slurm_run recorded_run(const slurmdb_job_rec_t *job)
{
	return (struct sf_slurm_run){ .id = job->jobid,
				      .array_id = job->array_job_id,
				      .task = job->array_task_id,
				      .uid = job->uid,
				      .nodes = job->start ? or_empty(job->nodes) : "",
				      .state = words_for("slurm_job_state_string", job->state),
				      .system_comment = or_empty(job->system_comment),
				      .began = job->start,
				      .ended = job->end,
				      .limit = limit_of(job->timelimit) };
}

int sf_slurm_recorded_runs(struct sf_slurm_job_choice choice, struct sf_slurm_runs *runs, struct sf_err *err)
{
	if (sf_slurm_reach_database(err) < 0)
		return -1;

	struct xlist *jobs = sf_libslurm_past_jobs(choice.id, choice.task);

	if (!jobs)
		return sf_libslurm_refused("read the jobs from slurmdbd", err);
	for (const slurmdb_job_rec_t *job; (job = LIBSLURM(slurm_list_pop)(jobs));)
		if (add(runs, recorded_run(job), err) < 0)
			return -1;
	return 0;
}

static int search_day(int64_t from, bool (*is_wanted)(const struct sf_slurm_run *run), struct sf_slurm_runs *runs,
		      struct sf_err *err)
{
	slurmdb_job_cond_t wanted = { .cluster_list = sf_libslurm_list_of(LIBSLURM(slurm_conf).cluster_name),
				      .db_flags = SLURMDB_JOB_FLAG_NOTSET,
				      .flags = SF_EVERY_RUN,
				      .usage_start = from,
				      .usage_end = SF_MIN(from + DAY, sf_date()) + 1 };
	struct xlist *jobs = LIBSLURM(slurmdb_jobs_get)(sf_libslurm_database(), &wanted);

	if (!jobs)
		return sf_libslurm_refused("read the jobs from slurmdbd", err);
	for (slurmdb_job_rec_t *job; (job = LIBSLURM(slurm_list_pop)(jobs));) {
		const struct sf_slurm_run run = recorded_run(job);

		if (!is_wanted(&run))
			LIBSLURM(slurmdb_destroy_job_rec)(job);
		else if (add(runs, run, err) < 0)
			return -1;
	}
	return 0;
}

int sf_slurm_search_runs(int64_t since, bool (*is_wanted)(const struct sf_slurm_run *run), struct sf_slurm_runs *runs,
			 struct sf_err *err)
{
	const int64_t now = sf_date();

	if (sf_slurm_reach_database(err) < 0)
		return -1;
	for (int64_t from = SF_MAX(SF_MIN(since, now - 1), 1); from < now; from += DAY)
		if (search_day(from, is_wanted, runs, err) < 0)
			return -1;
	return 0;
}

static bool is_operator(void)
{
	const struct passwd *user = getpwuid(geteuid());

	if (!user || sf_slurm_reach_database(NULL) < 0)
		return false;

	slurmdb_assoc_cond_t named = { .user_list = sf_libslurm_list_of(user->pw_name) };
	struct xlist *users =
		LIBSLURM(slurmdb_users_get)(sf_libslurm_database(), &(slurmdb_user_cond_t){ .assoc_cond = &named });
	const slurmdb_user_rec_t *found = users ? LIBSLURM(slurm_list_pop)(users) : NULL;

	return found && found->admin_level >= SLURMDB_ADMIN_OPERATOR;
}

bool sf_slurm_hides_jobs(void)
{
	const slurm_conf_t *conf = &LIBSLURM(slurm_conf);

	return (conf->private_data & PRIVATE_DATA_JOBS) && geteuid() != 0 && geteuid() != conf->slurm_user_id &&
	       !is_operator();
}

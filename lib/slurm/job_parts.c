#include "lib/slurm/job_parts.h"

#include "lib/slurm/libslurm.h"

#include <errno.h>
#include <slurm/slurmdb.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
#define REASON_WORDS "slurm_job_state_reason_string"
#else
#define REASON_WORDS "slurm_job_reason_string"
#endif

static enum sf_job_phase phase_of(uint32_t state)
{
	if (state & JOB_COMPLETING)
		return SF_JOB_COMPLETING;
	if ((state & JOB_STATE_BASE) == JOB_PENDING || (state & JOB_CONFIGURING))
		return SF_JOB_PENDING;
	if ((state & JOB_STATE_BASE) == JOB_SUSPENDED)
		return SF_JOB_SUSPENDED;
	return (state & JOB_STATE_BASE) == JOB_RUNNING ? SF_JOB_RUNNING : SF_JOB_OVER;
}

static void add(const slurm_job_info_t *job, struct sf_job_parts *parts)
{
	if (SF_GROW(*parts))
		SF_LAST(*parts) = (struct sf_job_part){
			job->job_id,
			job->user_id,
			job->group_id,
			phase_of(job->job_state),
			words_for("slurm_job_state_string", job->job_state),
			job->state_desc ? job->state_desc : words_for(REASON_WORDS, job->state_reason),
			or_empty(job->nodes),
			job->start_time,
			job->end_time,
			job->array_job_id != 0,
			job->het_job_id,
			job->het_job_offset,
		};
}

static void add_past(uint32_t id, int64_t task, struct sf_job_parts *parts)
{
	const slurmdb_job_rec_t *last = NULL;
	struct xlist *jobs = sf_libslurm_past_jobs(id, task);

	for (const slurmdb_job_rec_t *job; jobs && (job = LIBSLURM(slurm_list_pop)(jobs));)
		last = !last || job->submit >= last->submit ? job : last;
	if (last && SF_GROW(*parts))
		SF_LAST(*parts) = (struct sf_job_part){
			last->jobid,
			last->uid,
			last->gid,
			SF_JOB_OVER,
			words_for("slurm_job_state_string", last->state),
			"",
			last->start ? or_empty(last->nodes) : "",
			last->start,
			last->end,
			.het_id = 0,
		};
}

int sf_slurm_job_parts(uint32_t id, int64_t task, struct sf_job_parts *parts, struct sf_err *err)
{
	job_info_msg_t *answer = NULL;
	const slurm_job_info_t *waiting_tasks = NULL;

	if (LIBSLURM(slurm_load_job)(&answer, job_key(id), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS) {
		if (errno != ESLURM_INVALID_JOB_ID && errno != ESLURM_ACCESS_DENIED)
			return sf_libslurm_refused("read the job from slurmctld", err);
		add_past(id, task, parts);
		return 0;
	}

	/* Only the leader's id brings the other components along. */
	const uint32_t leader = answer->record_count ? answer->job_array->het_job_id : 0;

	if (leader && leader != id &&
	    LIBSLURM(slurm_load_job)(&answer, job_key(leader), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the job from slurmctld", err);
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++) {
		waiting_tasks = job->array_task_str ? job : waiting_tasks;
		if (task < 0 || job->array_task_id == task)
			add(job, parts);
	}
	if (!parts->n)
		add_past(id, task, parts);
	if (!parts->n && waiting_tasks)
		add(waiting_tasks, parts);
	return 0;
}

int sf_slurm_srun(const struct sf_config *config, struct sf_srun *srun, struct sf_err *err)
{
	sf_libslurm_conf_setting(config, srun->setting, sizeof(srun->setting));
	srun->no_tree = SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0) ? "--treewidth=off" : NULL;
	srun->width = SF_MAX(LIBSLURM(slurm_conf).tree_width, 1);
	return sf_libslurm_find_program("srun", srun->program, err);
}

#include "lib/slurm/comments.h"

#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#include <errno.h>
#include <slurm/slurmdb.h>

struct call {
	const struct sf_slurm *slurm;
	const char *text;
	struct sf_slurm_comment comment;
	struct sf_amendment amendment;
};

static int run(const struct sf_slurm *slurm, sf_child_work *work, void *data, size_t size, struct sf_err *err)
{
	return sf_child_run(SF_POOL_COMMENTS, SF_MAX(slurm->deadline - sf_now(), 0), work, data, size, err);
}

static int read_comment(void *data, struct sf_err *err)
{
	struct call *call = data;
	node_info_msg_t *answer = NULL;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	call->comment.private_jobs = LIBSLURM(slurm_conf).private_data & PRIVATE_DATA_JOBS;
	if (LIBSLURM(slurm_load_node_single)(&answer, (char *)call->slurm->node, SHOW_ALL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the node's comment from slurmctld", err);
	call->comment.no_such_node =
		answer->record_count != 1 || strcmp(or_empty(answer->node_array[0].name), call->slurm->node) != 0;
	if (!call->comment.no_such_node)
		call->comment.cut = !SF_SET(call->comment.text, "%s", or_empty(answer->node_array[0].comment));
	return 0;
}

int sf_slurm_read_comment(const struct sf_slurm *slurm, struct sf_slurm_comment *comment, struct sf_err *err)
{
	struct call call = { .slurm = slurm };
	int status = run(slurm, read_comment, &call, sizeof(call), err);

	*comment = call.comment;
	return status;
}

static int write_comment(void *data, struct sf_err *err)
{
	const struct call *call = data;
	update_node_msg_t update;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	LIBSLURM(slurm_init_update_node_msg)(&update);
	update.node_names = (char *)call->slurm->node;
	update.comment = (char *)call->text;
	return LIBSLURM(slurm_update_node)(&update) == SLURM_SUCCESS ?
		       0 :
		       sf_libslurm_refused("write the node's comment", err);
}

int sf_slurm_write_comment(const struct sf_slurm *slurm, const char *text, struct sf_err *err)
{
	return run(slurm, write_comment, &(struct call){ .slurm = slurm, .text = text }, 0, err);
}

static const slurmdb_job_rec_t *choose_run(struct xlist *jobs, const struct sf_amendment *amendment, const char *node,
					   size_t *runs)
{
	const slurmdb_job_rec_t *chosen = NULL;

	for (const slurmdb_job_rec_t *job; (job = LIBSLURM(slurm_list_pop)(jobs));) {
		*runs += job->jobid == amendment->job;
		if (job->jobid == amendment->job && job->start && job->start <= amendment->date &&
		    (!chosen || job->start > chosen->start) && sf_libslurm_lists(job->nodes, node) == SF_YES)
			chosen = job;
	}
	return chosen;
}

/*
 * slurmdbd changes every record that the condition finds. A plain id also finds the other tasks of an array, the other
 * components of a heterogeneous job, and the other runs. For a change, slurmdbd heeds the times only beside a state.
 * That state does not match a run while it is suspended, so it is left out for a suspended job that has had no other
 * run.
 */
static int write_run(const slurmdb_job_rec_t *job, bool is_only_run, const char *text, enum sf_amendment_result *result,
		     struct sf_err *err)
{
	char running[8];
	const bool is_task = job->array_job_id && job->array_task_id != NO_VAL;
	slurm_selected_step_t step = {
		.array_task_id = is_task ? job->array_task_id : NO_VAL,
		.het_job_offset = job->het_job_id ? job->het_job_offset : NO_VAL,
		.step_id = { .job_id = is_task         ? job->array_job_id :
				       job->het_job_id ? job->het_job_id :
							 job->jobid,
			     .step_het_comp = NO_VAL,
			     .step_id = NO_VAL },
	};
	slurmdb_job_cond_t wanted = { .cluster_list = sf_libslurm_list_of(LIBSLURM(slurm_conf).cluster_name),
				      .db_flags = SLURMDB_JOB_FLAG_NOTSET,
				      .flags = SF_EVERY_RUN,
				      .step_list = sf_libslurm_list_of(&step),
				      .state_list = is_only_run && job->state == JOB_SUSPENDED ?
							    NULL :
							    sf_libslurm_list_of(running),
				      .usage_start = job->start,
				      .usage_end = job->start + 1 };
	slurmdb_job_rec_t change = { .derived_ec = NO_VAL, .system_comment = (char *)text };

	SF_SET(running, "%d", JOB_RUNNING);
	errno = 0;

	const bool changed = LIBSLURM(slurmdb_job_modify)(sf_libslurm_database(), &wanted, &change);

	*result = changed ? SF_AMENDMENT_WRITTEN : SF_AMENDMENT_NO_RUN;
	if (!changed && errno == SLURM_NO_CHANGE_IN_DATA)
		return 0;
	if (!changed || LIBSLURM(slurmdb_connection_commit)(sf_libslurm_database(), true) != SLURM_SUCCESS)
		return sf_libslurm_refused("write the job's SystemComment to slurmdbd", err);
	return 0;
}

static int amend_job(void *data, struct sf_err *err)
{
	struct call *call = data;
	struct sf_amendment *amendment = &call->amendment;
	SF_FREE struct sf_buf after = { 0 };

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	amendment->result = SF_AMENDMENT_NO_DATABASE;
	if (!sf_slurm_has_database())
		return 0;
	if (sf_slurm_reach_database(err) < 0)
		return -1;

	struct xlist *jobs = sf_libslurm_past_jobs(amendment->job, -1);

	if (!jobs)
		return sf_libslurm_refused("read the job from slurmdbd", err);

	size_t runs = 0;
	const slurmdb_job_rec_t *job = choose_run(jobs, amendment, call->slurm->node, &runs);

	amendment->result = job ? SF_AMENDMENT_NEEDLESS : SF_AMENDMENT_NO_RUN;
	amendment->has_ended = job && job->end;
	if (!job || !amendment->amend(or_empty(job->system_comment), job->end, amendment->data, &after))
		return 0;
	if (after.failed)
		return sf_fail(err, "no memory for the job's SystemComment");
	return write_run(job, runs == 1, after.data, &amendment->result, err);
}

int sf_slurm_amend_job(const struct sf_slurm *slurm, struct sf_amendment *amendment, struct sf_err *err)
{
	struct call call = { .slurm = slurm, .amendment = *amendment };
	int status = run(slurm, amend_job, &call, sizeof(call), err);

	*amendment = call.amendment;
	return status;
}

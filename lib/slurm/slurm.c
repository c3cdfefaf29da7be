#include "lib/slurm/slurm.h"

#include "lib/base/child.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#include <errno.h>

struct call {
	const struct sf_slurm *slurm;
	uint32_t id;
	const struct sf_slurm_update *update;
	const char *text;
	union {
		struct sf_slurm_node node;
		struct sf_slurm_job job;
		struct sf_slurm_owner owner;
	};
};

const char *sf_slurm_version(void)
{
	static char version[16];

	SF_SET(version, "%d.%02d.%d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
	       SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
	return version;
}

bool sf_slurm_timeout_undrains(void)
{
	return SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 11, 0);
}

bool sf_slurm_can_exclude_states(void)
{
	return SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0);
}

bool sf_slurm_step_can_outlast_tasks(void)
{
	return SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 5, 0);
}

/*
 * The answer for one node carries a count of allocated CPUs that is refreshed only when someone lists all nodes.
 * The base state is kept up as jobs start and end, so that is what we go by.
 */
static int read_node(void *data, struct sf_err *err)
{
	struct call *call = data;
	node_info_msg_t *answer = NULL;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	if (LIBSLURM(slurm_load_node_single)(&answer, (char *)call->slurm->node, SHOW_ALL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the node from slurmctld", err);
	if (answer->record_count != 1 || strcmp(or_empty(answer->node_array[0].name), call->slurm->node) != 0)
		return sf_fail(err, "slurmctld knows no node \"%s\"", call->slurm->node);

	const node_info_t *node = &answer->node_array[0];
	uint32_t base = node->node_state & NODE_STATE_BASE;

	call->node.drain = node->node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL);
	call->node.down = base == NODE_STATE_DOWN;
	call->node.completing = node->node_state & NODE_STATE_COMPLETING;
	call->node.invalid = node->node_state & NODE_STATE_INVALID_REG;
	call->node.reboot_requested = node->node_state & NODE_STATE_REBOOT_REQUESTED;
	call->node.reboot_issued = awaits_boot(node->node_state);
	call->node.date = answer->last_update;
	call->node.reason_date = node->reason_time;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
	call->node.resume_date = node->resume_after;
#endif
	call->node.powering_down = node->node_state & (NODE_STATE_POWER_DOWN | NODE_STATE_POWER_DRAIN |
						       NODE_STATE_POWERING_DOWN | NODE_STATE_POWERED_DOWN);
	call->node.empty = base == NODE_STATE_IDLE || base == NODE_STATE_DOWN;
	call->node.cores = (int64_t)node->sockets * node->cores;
	call->node.memory_mb = (int64_t)node->real_memory;
	call->node.reserved_mb = (int64_t)node->mem_spec_limit;
	call->node.reason_cut = !SF_SET(call->node.reason, "%s", or_empty(node->reason));
	call->node.drain_lapsed = sf_slurm_timeout_undrains() && call->node.down && !call->node.drain &&
				  strstr(call->node.reason, SF_REASON_REBOOT_TIMED_OUT);
	return 0;
}

static int change_node(void *data, struct sf_err *err)
{
	static const uint32_t states[] = {
		[SF_SLURM_DRAIN] = NODE_STATE_DRAIN,
		[SF_SLURM_DOWN] = NODE_STATE_DOWN,
		[SF_SLURM_REASON] = NO_VAL,
		[SF_SLURM_RESUME] = NODE_RESUME,
	};
	struct call *call = data;
	update_node_msg_t update;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	LIBSLURM(slurm_init_update_node_msg)(&update);
	update.node_names = (char *)call->slurm->node;
	update.node_state = states[call->update->change];
	update.reason = (char *)call->update->reason;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
	if (call->update->resume_after)
		update.resume_after = (uint32_t)call->update->resume_after;
#endif
	return LIBSLURM(slurm_update_node)(&update) == SLURM_SUCCESS ? 0 : sf_libslurm_refused("change the node", err);
}

static struct sf_slurm_job describe(const job_info_msg_t *answer, const slurm_job_info_t *info, const char *node)
{
	uint32_t base = info->job_state & JOB_STATE_BASE;

	return (struct sf_slurm_job){
		.id = info->job_id,
		.het_id = info->het_job_id,
		/* A list that cannot be read might hold this node. */
		.listed = sf_libslurm_lists(info->nodes, node) != SF_NO,
		.active = base == JOB_RUNNING || base == JOB_SUSPENDED,
		.completing = info->job_state & JOB_COMPLETING,
		.node_failed = base == JOB_NODE_FAIL,
		.end_date = info->end_time,
		.ended_ago =
			base > JOB_SUSPENDED && info->end_time ? SF_MAX(answer->last_update - info->end_time, 0) : 0,
	};
}

static int read_job(void *data, struct sf_err *err)
{
	struct call *call = data;
	job_info_msg_t *answer = NULL;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	call->job.id = call->id;
	if (LIBSLURM(slurm_load_job)(&answer, job_key(call->id), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return errno == ESLURM_INVALID_JOB_ID ? 0 : sf_libslurm_refused("read the job from slurmctld", err);
	/* The id of an array or a heterogeneous job brings its other parts along. */
	for (uint32_t i = 0; i < answer->record_count; i++) {
		if (answer->job_array[i].job_id == call->id) {
			call->job = describe(answer, &answer->job_array[i], call->slurm->node);
			return 0;
		}
	}
	return answer->record_count ? 0 : sf_fail(err, "slurmctld sent no record of job %u", call->id);
}

static int read_owner(void *data, struct sf_err *err)
{
	struct call *call = data;
	job_info_msg_t *answer = NULL;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	if (LIBSLURM(slurm_load_job)(&answer, job_key(call->id), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the job from slurmctld", err);
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++) {
		if (job->job_id != call->id)
			continue;
		call->owner = (struct sf_slurm_owner){ job->user_id, job->num_nodes, job->num_cpus,
						       .start_date = job->start_time };
		SF_SET(call->owner.partition, "%s", or_empty(job->partition));
		SF_SET(call->owner.account, "%s", or_empty(job->account));
		SF_SET(call->owner.qos, "%s", or_empty(job->qos));
		return 0;
	}
	return sf_fail(err, "slurmctld sent no record of job %u", call->id);
}

struct table_call {
	const struct sf_slurm *slurm;
	struct sf_slurm_jobs jobs;
};

static int read_jobs(void *data, struct sf_err *err)
{
	struct table_call *call = data;
	job_info_msg_t *answer = NULL;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	if (LIBSLURM(slurm_load_jobs)(0, &answer, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the job table from slurmctld", err);
	for (uint32_t i = 0; i < answer->record_count; i++) {
		struct sf_slurm_job job = describe(answer, &answer->job_array[i], call->slurm->node);
		bool holds_nodes = job.active || job.completing;

		if (job.het_id ? !holds_nodes && !job.listed && !job.node_failed : !holds_nodes || !job.listed)
			continue;
		if (call->jobs.n == SF_LEN(call->jobs.at))
			return sf_fail(err, "the cluster has more than %zu components of heterogeneous jobs",
				       call->jobs.n);
		call->jobs.at[call->jobs.n++] = job;
	}
	return 0;
}

static int send_message(void *data, struct sf_err *err)
{
	struct call *call = data;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	if (LIBSLURM(slurm_notify_job)(job_key(call->id), (char *)call->text) != SLURM_SUCCESS)
		return sf_fail(err, "cannot send job %u a message: %s", call->id, LIBSLURM(slurm_strerror)(errno));
	return 0;
}

static int run(sf_child_work *work, struct call *call, void *result, size_t size, struct sf_err *err)
{
	int status = sf_libslurm_run(call->slurm, work, call, sizeof(*call), err);

	if (result)
		memcpy(result, &call->node, size);
	return status;
}

int sf_slurm_node(const struct sf_slurm *slurm, struct sf_slurm_node *node, struct sf_err *err)
{
	return run(read_node, &(struct call){ .slurm = slurm, .node = { 0 } }, node, sizeof(*node), err);
}

int sf_slurm_change(const struct sf_slurm *slurm, const struct sf_slurm_update *update, struct sf_err *err)
{
	return run(change_node, &(struct call){ .slurm = slurm, .update = update }, NULL, 0, err);
}

int sf_slurm_job(const struct sf_slurm *slurm, uint32_t id, struct sf_slurm_job *job, struct sf_err *err)
{
	return run(read_job, &(struct call){ .slurm = slurm, .id = id, .job = { 0 } }, job, sizeof(*job), err);
}

int sf_slurm_owner(const struct sf_slurm *slurm, uint32_t id, struct sf_slurm_owner *owner, struct sf_err *err)
{
	return run(read_owner, &(struct call){ .slurm = slurm, .id = id, .owner = { 0 } }, owner, sizeof(*owner), err);
}

int sf_slurm_jobs(const struct sf_slurm *slurm, struct sf_slurm_jobs *jobs, struct sf_err *err)
{
	struct table_call call = { .slurm = slurm };
	int status = sf_libslurm_run(slurm, read_jobs, &call, sizeof(call), err);

	*jobs = call.jobs;
	return status;
}

int sf_slurm_tell(const struct sf_slurm *slurm, uint32_t id, const char *text, struct sf_err *err)
{
	return run(send_message, &(struct call){ .slurm = slurm, .id = id, .text = text }, NULL, 0, err);
}

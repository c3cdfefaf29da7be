#include "lib/slurm/slurm.h"

#include "lib/base/child.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

#include <errno.h>

struct call {
	const struct sf_slurm *slurm;
	uint32_t id;
	enum sf_slurm_change change;
	const char *text;
	union {
		struct sf_slurm_site site;
		struct sf_slurm_node node;
		struct sf_slurm_job job;
		struct sf_slurm_owner owner;
		struct sf_slurm_jobs jobs;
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

int64_t sf_slurm_poll_interval(const char *frequency)
{
	const char *task = strcasestr(frequency, "task=");

	if (task)
		return strtoll(task + strlen("task="), NULL, 10);
	return *frequency >= '0' && *frequency <= '9' ? strtoll(frequency, NULL, 10) : 30;
}

static int read_site(void *data, struct sf_err *err)
{
	struct call *call = data;
	struct sf_slurm_site *site = &call->site;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;

	const slurm_conf_t *conf = &LIBSLURM(slurm_conf);

	site->contain = conf->prolog_flags & PROLOG_FLAG_CONTAIN;
	site->kill_wait = conf->kill_wait;
	site->unkillable_timeout = conf->unkillable_timeout;
	site->message_timeout = conf->msg_timeout;
	site->return_to_service = conf->ret2service;
	site->resume_timeout = conf->resume_timeout;
	SF_SET(site->reboot_program, "%s", or_empty(conf->reboot_program));
	SF_SET(site->path, "%s", or_empty(conf->slurm_conf));
	SF_SET(site->hook, "%s", or_empty(conf->unkillable_program));
	SF_SET(site->plugstack, "%s", or_empty(conf->plugstack));
	SF_SET(site->plugin_dir, "%s", or_empty(conf->plugindir));
	SF_SET(site->spool, "%s", or_empty(conf->slurmd_spooldir));
	*strchrnul(site->spool, '%') = '\0';
	SF_SET(site->proctrack, "%s", or_empty(conf->proctrack_type));
	SF_SET(site->gather_type, "%s",
	       conf->job_acct_gather_type ? conf->job_acct_gather_type : "jobacct_gather/none");
	SF_SET(site->gather_params, "%s", or_empty(conf->job_acct_gather_params));
	SF_SET(site->gather_frequency, "%s", or_empty(conf->job_acct_gather_freq));
	site->power_saving_resumes =
		conf->suspend_program && strcasestr(or_empty(conf->slurmctld_params), "idle_on_node_suspend");
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
	site->power_saving_resumes &= !strcasestr(or_empty(conf->suspend_exc_states), "drain");
#endif
	site->poll_interval = sf_slurm_poll_interval(site->gather_frequency);
	return 0;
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
	call->node.rebooting = node->node_state & (NODE_STATE_REBOOT_REQUESTED | NODE_STATE_REBOOT_ISSUED);
	call->node.powering_down = node->node_state & (NODE_STATE_POWER_DOWN | NODE_STATE_POWER_DRAIN |
						       NODE_STATE_POWERING_DOWN | NODE_STATE_POWERED_DOWN);
	call->node.empty = base == NODE_STATE_IDLE || base == NODE_STATE_DOWN;
	call->node.memory_mb = (int64_t)node->real_memory;
	call->node.reserved_mb = (int64_t)node->mem_spec_limit;
	call->node.reason_cut = !SF_SET(call->node.reason, "%s", or_empty(node->reason));
	call->node.drain_lapsed = sf_slurm_timeout_undrains() && call->node.down && !call->node.drain &&
				  strstr(call->node.reason, SF_REBOOT_TIMED_OUT);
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
	update.node_state = states[call->change];
	update.reason = (char *)call->text;
	return LIBSLURM(slurm_update_node)(&update) == SLURM_SUCCESS ? 0 : sf_libslurm_refused("change the node", err);
}

static struct sf_slurm_job describe(const slurm_job_info_t *info, const char *node)
{
	uint32_t base = info->job_state & JOB_STATE_BASE;
	hostlist_handle nodes = LIBSLURM(slurm_hostlist_create)(info->nodes);
	/* A list that cannot be read might hold this node. */
	bool listed = !nodes || LIBSLURM(slurm_hostlist_find)(nodes, node) >= 0;

	if (nodes)
		LIBSLURM(slurm_hostlist_destroy)(nodes);
	return (struct sf_slurm_job){
		.id = info->job_id,
		.here = listed && (base == JOB_RUNNING || base == JOB_SUSPENDED),
		.completing = listed && (info->job_state & JOB_COMPLETING),
		.end_time = info->end_time,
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
			call->job = describe(&answer->job_array[i], call->slurm->node);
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
		call->owner.uid = job->user_id;
		SF_SET(call->owner.partition, "%s", or_empty(job->partition));
		SF_SET(call->owner.account, "%s", or_empty(job->account));
		SF_SET(call->owner.qos, "%s", or_empty(job->qos));
		return 0;
	}
	return sf_fail(err, "slurmctld sent no record of job %u", call->id);
}

static int read_jobs(void *data, struct sf_err *err)
{
	struct call *call = data;
	job_info_msg_t *answer = NULL;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;
	if (LIBSLURM(slurm_load_jobs)(0, &answer, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the job table from slurmctld", err);
	for (uint32_t i = 0; i < answer->record_count; i++) {
		struct sf_slurm_job job = describe(&answer->job_array[i], call->slurm->node);

		if (!job.here && !job.completing)
			continue;
		if (call->jobs.n == SF_LEN(call->jobs.at))
			return sf_fail(err, "the node has more than %zu jobs", call->jobs.n);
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
	double seconds = call->slurm->deadline - sf_now();
	int status = seconds <= 0 ? sf_fail(err, "no time was left to call Slurm") :
				    sf_child_run(SF_POOL_SLURM, seconds, work, call, sizeof(*call), err);

	if (result)
		memcpy(result, &call->jobs, size);
	return status;
}

int sf_slurm_site(const struct sf_slurm *slurm, struct sf_slurm_site *site, struct sf_err *err)
{
	return run(read_site, &(struct call){ .slurm = slurm, .node = { 0 } }, site, sizeof(*site), err);
}

int sf_slurm_node(const struct sf_slurm *slurm, struct sf_slurm_node *node, struct sf_err *err)
{
	return run(read_node, &(struct call){ .slurm = slurm, .node = { 0 } }, node, sizeof(*node), err);
}

int sf_slurm_change(const struct sf_slurm *slurm, enum sf_slurm_change change, const char *reason, struct sf_err *err)
{
	return run(change_node, &(struct call){ .slurm = slurm, .change = change, .text = reason }, NULL, 0, err);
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
	return run(read_jobs, &(struct call){ .slurm = slurm, .jobs = { 0 } }, jobs, sizeof(*jobs), err);
}

int sf_slurm_tell(const struct sf_slurm *slurm, uint32_t id, const char *text, struct sf_err *err)
{
	return run(send_message, &(struct call){ .slurm = slurm, .id = id, .text = text }, NULL, 0, err);
}

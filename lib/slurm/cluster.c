#include "lib/slurm/cluster.h"

#include "lib/slurm/libslurm.h"

#include <errno.h>
#include <slurm/slurmdb.h>

#define MOST_HOSTS (1 << 20)

/* List, or list_t *, by the series. */
typedef struct xlist *list_handle;

static struct sf_slurm_record record_of(const char *node, const char *reason, uint32_t state)
{
	bool out = (state & NODE_STATE_BASE) == NODE_STATE_DOWN || (state & (NODE_STATE_DRAIN | NODE_STATE_FAIL));

	/* A node that was resumed while it had jobs keeps its old reason. */
	return (struct sf_slurm_record){
		.node = node,
		.reason = out ? or_empty(reason) : "",
		.rebooting = (state & NODE_STATE_REBOOT_REQUESTED) || awaits_boot(state),
		.invalid_after_reboot = (state & NODE_STATE_REBOOT_ISSUED) && !awaits_boot(state),
		.unreachable = state & NODE_STATE_NO_RESPOND,
		.absent = (state & NODE_STATE_BASE) == NODE_STATE_FUTURE || (state & NODE_STATE_POWERED_DOWN),
	};
}

int sf_slurm_visit_nodes(sf_slurm_visitor *visit, void *data, struct sf_err *err)
{
	node_info_msg_t *answer = NULL;

	if (LIBSLURM(slurm_load_node)(0, &answer, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return sf_libslurm_refused("read the nodes from slurmctld", err);
	for (const node_info_t *node = answer->node_array; node < answer->node_array + answer->record_count; node++) {
		struct sf_slurm_record record = record_of(node->name, node->reason, node->node_state);

		record.began = record.reason_set = node->reason_time;
		/* A node that is hidden, or has been deleted, has no name. */
		if (node->name)
			visit(&record, data);
	}
	return 0;
}

static bool has_database(void)
{
	return strstr(or_empty(LIBSLURM(slurm_conf).accounting_storage_type), "slurmdbd");
}

static list_handle list_of(void *item)
{
	list_handle list = LIBSLURM(slurm_list_create)(NULL);

	LIBSLURM(slurm_list_append)(list, item);
	return list;
}

/* NULL if slurmdbd cannot be reached. */
static void *database(void)
{
	static void *connection;
	static int failure;

	if (!connection && !failure) {
		errno = 0;
		connection = LIBSLURM(slurmdb_connection_get)(NULL);
		failure = errno;
	}
	errno = failure;
	return failure ? NULL : connection;
}

int sf_slurm_visit_past(int64_t since, sf_slurm_visitor *visit, void *data, struct sf_err *err)
{
	slurmdb_event_cond_t wanted = { .cluster_list = list_of(LIBSLURM(slurm_conf).cluster_name),
					.event_type = SLURMDB_EVENT_NODE,
					.period_start = SF_MAX(since, 1) };

	if (!has_database())
		return sf_fail(err, "this cluster has no slurmdbd, so its past is not known");
	if (!database())
		return sf_libslurm_refused("reach slurmdbd", err);

	list_handle events = LIBSLURM(slurmdb_events_get)(database(), &wanted);

	if (!events)
		return sf_libslurm_refused("read the nodes' events from slurmdbd", err);
	for (const slurmdb_event_rec_t *event; (event = LIBSLURM(slurm_list_pop)(events));) {
		struct sf_slurm_record record = record_of(event->node_name, event->reason, event->state);

		record.began = event->period_start;
		record.ended = event->period_end;
		if (record.node)
			visit(&record, data);
	}
	return 0;
}

static void add_run(struct sf_slurm_runs *runs, struct sf_slurm_run run)
{
	struct sf_slurm_run *added = SF_PUSH(*runs);

	if (added)
		*added = run;
}

static void find_recent_runs(uint32_t id, int64_t task, struct sf_slurm_runs *runs)
{
	job_info_msg_t *answer = NULL;

	if (LIBSLURM(slurm_load_job)(&answer, job_key(id), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
		return;
	for (const slurm_job_info_t *job = answer->job_array; job < answer->job_array + answer->record_count; job++) {
		bool ended = (job->job_state & JOB_STATE_BASE) > JOB_SUSPENDED;

		if (task < 0 || job->array_task_id == task)
			add_run(runs, (struct sf_slurm_run){ job->job_id, or_empty(job->nodes), job->start_time,
							     ended ? job->end_time : 0 });
	}
}

struct xlist *sf_libslurm_past_jobs(uint32_t id, int64_t task)
{
	slurm_selected_step_t step = { .array_task_id = task < 0 ? NO_VAL : (uint32_t)task,
				       .het_job_offset = NO_VAL,
				       .step_id = { .job_id = id, .step_het_comp = NO_VAL, .step_id = NO_VAL } };
	slurmdb_job_cond_t wanted = { .cluster_list = list_of(LIBSLURM(slurm_conf).cluster_name),
				      .db_flags = SLURMDB_JOB_FLAG_NOTSET,
				      .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC |
					       JOBCOND_FLAG_NO_DEFAULT_USAGE,
				      .step_list = list_of(&step) };

	return has_database() && database() ? LIBSLURM(slurmdb_jobs_get)(database(), &wanted) : NULL;
}

void sf_slurm_find_runs(uint32_t id, int64_t task, struct sf_slurm_runs *runs)
{
	find_recent_runs(id, task, runs);

	list_handle jobs = sf_libslurm_past_jobs(id, task);

	for (const slurmdb_job_rec_t *job; jobs && (job = LIBSLURM(slurm_list_pop)(jobs));)
		add_run(runs, (struct sf_slurm_run){ job->jobid, job->start ? or_empty(job->nodes) : "", job->start,
						     job->end });
}

bool sf_hostlist_expand(const char *list, struct sf_names *names)
{
	hostlist_handle hosts = LIBSLURM(slurm_hostlist_create)(list);

	if (!hosts || LIBSLURM(slurm_hostlist_count)(hosts) > MOST_HOSTS)
		return false;
	for (char *host; (host = LIBSLURM(slurm_hostlist_shift)(hosts)); free(host)) {
		struct sf_name *name = SF_PUSH(*names);

		if (name)
			SF_SET(name->text, "%s", host);
	}
	LIBSLURM(slurm_hostlist_destroy)(hosts);
	return true;
}

void sf_hostlist_compress(const struct sf_names *names, struct sf_buf *list)
{
	hostlist_handle hosts = LIBSLURM(slurm_hostlist_create)(NULL);

	SF_EACH(name, *names)
		LIBSLURM(slurm_hostlist_push_host)(hosts, name->text);
	sf_buf_printf(list, "%s", LIBSLURM(slurm_hostlist_ranged_string_xmalloc)(hosts));
	LIBSLURM(slurm_hostlist_destroy)(hosts);
}

#include "lib/slurm/cluster.h"

#include "lib/slurm/libslurm.h"

#include <slurm/slurmdb.h>

#define MOST_HOSTS (1 << 20)

static struct sf_slurm_record record_of(const char *node, const char *reason, uint32_t state)
{
	bool out = (state & NODE_STATE_BASE) == NODE_STATE_DOWN || (state & (NODE_STATE_DRAIN | NODE_STATE_FAIL));

	/* A node that was resumed while it had jobs keeps its old reason. */
	return (struct sf_slurm_record){
		.node = node,
		.reason = out ? or_empty(reason) : "",
		.comment = "",
		.down = (state & NODE_STATE_BASE) == NODE_STATE_DOWN,
		.reboot_issued = state & NODE_STATE_REBOOT_ISSUED,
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
		record.comment = or_empty(node->comment);
		record.booted = node->boot_time;
		/* A node that is hidden, or has been deleted, has no name. */
		if (node->name)
			visit(&record, data);
	}
	return 0;
}

int sf_slurm_visit_past(int64_t since, sf_slurm_visitor *visit, void *data, struct sf_err *err)
{
	slurmdb_event_cond_t wanted = { .cluster_list = sf_libslurm_list_of(LIBSLURM(slurm_conf).cluster_name),
					.event_type = SLURMDB_EVENT_NODE,
					.period_start = SF_MAX(since, 1) };

	if (sf_slurm_reach_database(err) < 0)
		return -1;

	struct xlist *events = LIBSLURM(slurmdb_events_get)(sf_libslurm_database(), &wanted);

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

int sf_slurm_visit_system_comments(int64_t since, const char *word, void (*visit)(const char *text, void *data),
				   void *data, struct sf_err *err)
{
	/* A user can change other fields of her job, and the record of such a change starts with another name. */
	static const char start[] = "system_comment='";
	slurmdb_txn_cond_t wanted = { .info_list = sf_libslurm_list_of(word), .time_start = SF_MAX(since, 1) };

	if (sf_slurm_reach_database(err) < 0)
		return -1;

	struct xlist *changes = LIBSLURM(slurmdb_txn_get)(sf_libslurm_database(), &wanted);

	if (!changes)
		return sf_libslurm_refused("read the transactions from slurmdbd", err);
	for (const slurmdb_txn_rec_t *change; (change = LIBSLURM(slurm_list_pop)(changes));) {
		if (!sf_starts(or_empty(change->set_info), start) ||
		    strcasecmp(or_empty(change->clusters), or_empty(LIBSLURM(slurm_conf).cluster_name)) != 0)
			continue;
		*strrchr(change->set_info, '\'') = '\0';
		visit(change->set_info + SF_MIN(strlen(start), strlen(change->set_info)), data);
	}
	return 0;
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
	LIBSLURM(slurm_hostlist_uniq)(hosts);
	sf_buf_printf(list, "%s", LIBSLURM(slurm_hostlist_ranged_string_xmalloc)(hosts));
	LIBSLURM(slurm_hostlist_destroy)(hosts);
}

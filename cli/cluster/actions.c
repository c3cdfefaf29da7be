#include "cli/cluster/actions.h"

/* A node's records from when it left service until it came back. */
struct stretch {
	const char *reason; /* the latest of ours; NULL while the node is not under one */
	size_t drain;       /* the index of its drain, which takes the first reason that names a cause */
	bool down, rebooting;
	int64_t last_date;
};

struct search {
	struct sf_cluster_actions *actions;
	struct stretch stretch;
	bool failed;
};

/* The node's clock dates a drain, and slurmctld's the rest. */
static void add(struct search *search, enum sf_cluster_action_kind kind, int64_t date, const char *node)
{
	struct stretch *stretch = &search->stretch;

	stretch->last_date = SF_MAX(stretch->last_date, date);
	if (SF_GROW(*search->actions))
		SF_LAST(*search->actions) =
			(struct sf_cluster_action){ kind, stretch->last_date, node, stretch->reason };
	else
		search->failed = true;
}

static void take_reason(struct search *search, const struct sf_slurm_record *record,
			const struct sf_reason_parts *parts, int64_t date)
{
	struct stretch *stretch = &search->stretch;
	const bool is_first = !stretch->reason;

	stretch->reason = record->reason;
	if (is_first) {
		stretch->drain = search->actions->n;
		add(search, SF_DID_DRAIN, parts->opened ? SF_MIN(parts->opened, date) : date, record->node);
	} else if (!search->failed && strstr(search->actions->at[stretch->drain].reason, " taking evidence ")) {
		search->actions->at[stretch->drain].reason = record->reason;
	}
}

static void take_record(struct search *search, const struct sf_slurm_record *record)
{
	struct stretch *stretch = &search->stretch;
	const int64_t date = record->reason_set ? record->reason_set : record->began;
	struct sf_reason_parts parts;

	sf_reason_parse(record->reason, &parts);
	if (parts.kind == SF_REASON_KIND_STUCK || parts.kind == SF_REASON_KIND_HUNG)
		take_reason(search, record, &parts, date);
	else if (!parts.kind)
		stretch->reason = NULL;
	/* slurmctld itself downs a node that reboots or does not respond. */
	if (stretch->reason && record->down && !stretch->down && !record->reboot_issued && !record->unreachable &&
	    !parts.cleared && parts.kind != SF_REASON_KIND_HUNG)
		add(search, SF_DID_DOWN, date, record->node);
	if (stretch->reason && record->reboot_issued && !stretch->rebooting)
		add(search, SF_DID_REBOOT, date, record->node);
	stretch->down = record->down;
	stretch->rebooting = record->reboot_issued;
}

static int action_order(const void *a, const void *b)
{
	const struct sf_cluster_action *x = a, *y = b;

	if (x->date != y->date)
		return SF_ORDER(x->date, y->date);
	return strcmp(x->node, y->node) ? strverscmp(x->node, y->node) : SF_ORDER(x->kind, y->kind);
}

bool sf_cluster_actions_find(const struct sf_slurm_records *records, int64_t since, struct sf_cluster_actions *actions)
{
	struct search search = { .actions = actions };
	size_t kept = 0;

	SF_EACH(record, *records) {
		take_record(&search, record);
		if (record + 1 < records->at + records->n && sf_record_follows(record, record + 1))
			continue;
		if (search.stretch.reason && record->ended)
			add(&search, SF_DID_RESUME, record->ended, record->node);
		search.stretch = (struct stretch){ 0 };
	}
	SF_EACH(action, *actions)
		if (action->date >= since)
			actions->at[kept++] = *action;
	actions->n = kept;
	SF_SORT(*actions, action_order);
	return !search.failed;
}

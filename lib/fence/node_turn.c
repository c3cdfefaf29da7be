#include "lib/fence/node_rules.h"

#include "lib/fence/reason.h"

void sf_neighbours_add(struct sf_neighbours *neighbours, uint32_t job)
{
	for (size_t i = 0; i < neighbours->n; i++)
		if (neighbours->jobs[i] == job)
			return;
	if (neighbours->n < SF_LEN(neighbours->jobs))
		neighbours->jobs[neighbours->n++] = job;
}

int64_t sf_most_fenced(const struct sf_config *config, int64_t nodes)
{
	return SF_MAX(nodes * config->reboot_cluster_percent / 100, 1);
}

/* A reboot ends all incidents at once. The one that the node's reason names then counts as the last. */
static bool went_later(const struct sf_incident_state *one, const struct sf_incident_state *other,
		       const struct sf_node_drain *drain)
{
	return one->gone_at == other->gone_at ? !sf_reason_names(drain->reason, other->id) :
						one->gone_at > other->gone_at;
}

static bool says_more(const struct sf_incident_state *one, const struct sf_incident_state *other)
{
	return one->hung == other->hung ? one->opened_at >= other->opened_at : other->hung;
}

static bool allows_down(const struct sf_incident_state *one)
{
	return one->progress == SF_PROGRESS_STUCK && !one->hung && !one->cause->never_down && !one->users_place;
}

void sf_turn_sum_up(turn *t)
{
	struct sf_node_incidents all = { .hook_at = t->waiting_hook_at, .collecting = t->steps_waiting };

	EACH_INCIDENT(one, t) {
		bool open = sf_incident_is_open(one);

		all.open += open;
		all.hook_at = SF_MAX(all.hook_at, one->hook_at);
		if (sf_incident_is_done(one, t->fence))
			continue;
		all.steps += one->steps;
		if (sf_incident_is_taken_over(one, t->fence))
			continue;
		if (!open && (!all.last_gone || went_later(one, all.last_gone, &t->fence->drain)))
			all.last_gone = one;
		if (open && (!all.newest_open || says_more(one, all.newest_open)))
			all.newest_open = one;
		if (allows_down(one) && (!all.stuck || one->sampled_at > all.stuck->sampled_at))
			all.stuck = one;
		all.opened_before_reading |= one->opened_at < t->fence->seen.at;
		all.collecting |= one->phase == SF_INCIDENT_OPENED;
	}
	t->all = all;
}

static bool is_call(enum sf_node_effect effect)
{
	return effect == SF_EFFECT_READ_NODE || effect == SF_EFFECT_READ_JOBS || effect == SF_EFFECT_READ_CLUSTER ||
	       effect == SF_EFFECT_CHANGE_NODE || effect == SF_EFFECT_REQUEST_REBOOT;
}

struct sf_transition sf_turn_fire(turn *t, const struct sf_node_row *row, int event, const struct sf_node_drain *before)
{
	struct sf_node_drain *drain = &t->fence->drain;
	bool call = is_call(row->effect);

	if (row->change)
		row->change(t);
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a difference in the padding costs only a write */
	drain->revision += memcmp(before, drain, offsetof(struct sf_node_drain, earlier)) != 0;
	/* The call is counted and saved before it is made, so that a crash cannot hide it. */
	if (call)
		sf_ration_spend(&t->fence->calls.ration, t->now, (double)t->config->recheck_interval);
	if (call || row->effect == SF_EFFECT_RUN_CHECK)
		t->answers.leftovers = NULL;
	return (struct sf_transition){ event, row->to != SF_SAME_PHASE || row->change || call, (int)row->effect };
}

int sf_turn_object(turn *t, int event, struct sf_objection objection)
{
	t->objection = objection;
	return event;
}

bool sf_turn_affords(const turn *t, int calls, enum sf_calls_kept kept)
{
	return sf_ration_allows(&t->fence->calls.ration, calls, (int)kept, t->now, (double)t->config->recheck_interval);
}

bool sf_turn_may_call(const turn *t, int calls, enum sf_calls_kept kept)
{
	return t->now >= t->fence->calls.retry_at && sf_turn_affords(t, calls, kept);
}

const struct sf_slurm_node *sf_turn_fresh_reading(const turn *t)
{
	return t->now - t->fence->seen.at <= SF_FRESH_SECONDS ? t->answers.node : NULL;
}

void sf_node_compose_reason(const turn *t, const struct sf_objection *to_resume, char reason[SF_REASON_SIZE])
{
	sf_reason_compose(t->all.newest_open ? t->all.newest_open : t->all.last_gone, &t->fence->drain, t->config,
			  to_resume->kind != SF_OBJECTION_NONE, reason);
}

bool sf_node_reason_is_current(const turn *t, const struct sf_objection *to_resume)
{
	char wanted[SF_REASON_SIZE];

	sf_node_compose_reason(t, to_resume, wanted);
	return t->fence->seen.reason == SF_SEEN_OURS && strcmp(wanted, t->fence->drain.reason) == 0;
}

enum sf_node_event sf_turn_read_if_affordable(const turn *t, int calls, enum sf_calls_kept kept)
{
	return sf_turn_may_call(t, calls, kept) ? SF_NODE_READING_DUE : SF_NODE_NOTHING;
}

enum sf_node_event sf_node_decide_recheck(const turn *t)
{
	return t->now >= t->fence->calls.recheck_at ? sf_turn_read_if_affordable(t, 1, SF_KEEP_ALL) : SF_NODE_NOTHING;
}

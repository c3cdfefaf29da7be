/* Which event comes next for the node's machine. Nothing here changes the state. */
#include "lib/fence/node_rules.h"

/* Every change comes straight after a reading of the node. */
static enum sf_node_event read_and_then(const turn *t, enum sf_node_event change, enum sf_calls_kept kept)
{
	return sf_turn_fresh_reading(t) && sf_turn_affords(t, 1, kept) ? change :
									 sf_turn_read_if_affordable(t, 2, kept);
}

static bool has_work(const turn *t)
{
	return t->all.newest_open || t->all.last_gone;
}

/* A reason that was read long before the hook may have been lifted since. */
static bool others_reason_is_at_risk(const struct sf_node_fence *fence)
{
	return fence->overwrite.awaited && fence->seen.reason == SF_SEEN_OTHERS && fence->drain.earlier[0] &&
	       fence->seen.at > fence->overwrite.hook_seen_at - SF_SHARED_SECONDS;
}

/* While a reason is being given back, the readings are current. */
static enum sf_node_event beginning(const turn *t)
{
	return t->all.opened_before_reading || t->fence->drain.phase == SF_NODE_GIVING_BACK ? SF_NODE_INCIDENT_FOLLOWS :
											      SF_NODE_INCIDENT_OPENED;
}

static enum sf_node_event decide_free(turn *t)
{
	return others_reason_is_at_risk(t->fence) ? SF_NODE_OTHERS_REASON_AT_RISK : SF_NODE_NOTHING;
}

static enum sf_node_event decide_giving_back(turn *t)
{
	/* The node has been seen in service since. */
	if (!t->fence->drain.earlier[0])
		return SF_NODE_OTHERS_REASON_SAFE;
	if (sf_overwrite_is_near(t))
		return SF_NODE_NOTHING;
	if (t->fence->seen.reason == SF_SEEN_SLURMS)
		return read_and_then(t, SF_NODE_GIVE_BACK_DUE, SF_KEEP_NONE);
	if (!t->fence->overwrite.awaited)
		return SF_NODE_OTHERS_REASON_SAFE;
	return sf_overwrite_check_is_due(t) ? sf_turn_read_if_affordable(t, 2, SF_KEEP_NONE) : SF_NODE_NOTHING;
}

static enum sf_node_event decide_draining(turn *t)
{
	return t->all.newest_open ? read_and_then(t, SF_NODE_DRAIN_DUE, SF_KEEP_NONE) : SF_NODE_ALL_CLEARED;
}

static enum sf_node_event keep_reason(const turn *t)
{
	const struct sf_incident_state *newest = t->all.newest_open;

	if (!newest->partial && !sf_overwrite_is_near(t) && !sf_node_reason_is_current(t, &SF_OBJECTION(NONE)))
		return read_and_then(t, SF_NODE_REASON_DUE, SF_KEEP_FOR_HOOKS);
	if (sf_overwrite_check_is_due(t))
		return sf_turn_read_if_affordable(t, 2, SF_KEEP_FOR_HOOKS);
	return sf_down_is_due(t) || sf_reboot_needs_calls(t) ? SF_NODE_NOTHING : sf_node_decide_recheck(t);
}

static enum sf_node_event decide_drained(turn *t)
{
	if (sf_reboot_holds_node(t))
		return SF_NODE_NOTHING;
	if (!t->all.newest_open)
		return SF_NODE_ALL_CLEARED;
	/* The administrator may have resumed the node before this incident opened. */
	if (t->all.newest_open->opened_at > t->fence->seen.at + SF_SHARED_SECONDS &&
	    sf_turn_may_call(t, 1, SF_KEEP_FOR_DOWN))
		return SF_NODE_READING_DUE;

	enum sf_node_event event = sf_down_decide(t);

	return event ? event : keep_reason(t);
}

static enum sf_node_event decide_returning(turn *t)
{
	return t->all.newest_open ? SF_NODE_OPENED_AGAIN : sf_return_decide(t);
}

static enum sf_node_event decide_waiting(turn *t)
{
	return t->all.newest_open ? SF_NODE_OPENED_AGAIN : sf_return_decide_retry(t);
}

static enum sf_node_event arrival(const turn *t)
{
	static const enum sf_node_event arrivals[] = {
		[SF_CHANGE_DRAIN] = SF_NODE_DRAIN_ARRIVED,     [SF_CHANGE_DOWN] = SF_NODE_DOWN_ARRIVED,
		[SF_CHANGE_REASON] = SF_NODE_REASON_ARRIVED,   [SF_CHANGE_OK] = SF_NODE_OK_ARRIVED,
		[SF_CHANGE_EARLIER] = SF_NODE_EARLIER_ARRIVED, [SF_CHANGE_RESUME] = SF_NODE_RESUME_ARRIVED,
	};
	enum sf_node_event event = arrivals[t->fence->calls.unanswered];

	if (t->fence->drain.phase == SF_NODE_GIVING_BACK)
		return SF_NODE_GIVEN_BACK;
	if (event == SF_NODE_OK_ARRIVED && sf_objection_class(&t->fence->drain.objection) == SF_OBJECTION_IS_PASSING)
		return SF_NODE_OK_ARRIVED_FOR_NOW;
	return event;
}

static enum sf_node_event judge_result(const turn *t)
{
	enum sf_ending ending;

	if (t->result == SF_CALL_FAILED)
		return SF_NODE_CALL_FAILED;
	/* A reading stands in for an answer that was lost. */
	if (t->result == SF_CALL_NODE_CHANGED || sf_reading_shows_change(t))
		return arrival(t);
	if (sf_node_is_held(t->fence->drain.phase) && sf_reading_shows_takeover(t, &ending))
		return SF_NODE_TAKEN_OVER;
	return SF_NODE_WAS_READ;
}

/* In a moment Slurm will wipe out whatever the administrator has done, so a hook does not wait for a retry. */
static bool hook_needs_reading(const turn *t)
{
	return t->hook_is_ending && t->now - t->fence->seen.at > SF_LAST_READING_SECONDS &&
	       (t->in_hook ? !t->call_has_failed : t->now >= t->fence->calls.retry_at) &&
	       sf_turn_affords(t, 1, SF_KEEP_FOR_RETURN);
}

enum sf_node_event sf_node_decide(turn *t)
{
	static enum sf_node_event (*const deciders[])(turn *) = {
		[SF_NODE_FREE] = decide_free,       [SF_NODE_DRAINING] = decide_draining,
		[SF_NODE_DRAINED] = decide_drained, [SF_NODE_RETURNING] = decide_returning,
		[SF_NODE_WAITING] = decide_waiting, [SF_NODE_GIVING_BACK] = decide_giving_back,
	};
	enum sf_node_phase phase = t->fence->drain.phase;

	if (t->result)
		return judge_result(t);
	if (t->config->node_action == SF_NODE_ACTION_NONE)
		return phase == SF_NODE_FREE ? SF_NODE_NOTHING : SF_NODE_NO_WORK;
	if (sf_overwrite_has_new_hook(t))
		return SF_NODE_HOOK_SEEN;
	if (!sf_node_is_held(phase) && has_work(t) && !t->fence->calls.unanswered)
		return beginning(t);
	if (hook_needs_reading(t))
		return SF_NODE_READING_DUE;
	if (t->in_hook && t->hook_is_ending && phase != SF_NODE_FREE)
		return SF_NODE_NOTHING;
	if (sf_node_is_held(phase) && !has_work(t))
		return t->steps_waiting ? SF_NODE_NOTHING : SF_NODE_NO_WORK;
	if (t->fence->calls.unanswered)
		return sf_turn_read_if_affordable(t, 1, SF_KEEP_NONE);
	return deciders[phase](t);
}

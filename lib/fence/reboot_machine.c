/*
 * One try at a reboot takes these steps, and any of them can end it:
 *
 *   sample every stuck job again -> look for other jobs -> check the host -> count the cluster's fenced nodes
 *   -> wait until the reports say "planned" -> record the reboot on disk -> read the node -> scontrol reboot
 *
 * Every node is fenced before it counts the others, and stays so until it is back. So of any nodes that reboot
 * together, the last to count has counted them all, and RebootClusterPercent needs no lock.
 */
#include "lib/fence/reboot_machine.h"

#include "lib/fence/node_rules.h"
#include "lib/fence/reason.h"

/* From the last sample of a try to the request. */
#define TRY_SECONDS 60
#define MOST_INTERVALS 16 /* between two tries */
#define FIRST_READING 8
/* If we still run this long after the request, the reboot has not come. */
#define PATIENCE 600

enum {
	NONE = SF_PHASE(SF_REBOOT_NONE),
	SCHEDULED = SF_PHASE(SF_REBOOT_SCHEDULED),
	CHECKING = SF_PHASE(SF_REBOOT_CHECKING),
	PLANNED = SF_PHASE(SF_REBOOT_PLANNED),
	SENT = SF_PHASE(SF_REBOOT_SENT),
	ACCEPTED = SF_PHASE(SF_REBOOT_ACCEPTED),
	UNSENT = NONE | SCHEDULED | CHECKING | PLANNED,
};

bool sf_reboot_holds_node(const turn *t)
{
	return SF_PHASE(t->fence->drain.reboot) & (PLANNED | SENT | ACCEPTED);
}

bool sf_reboot_needs_calls(const turn *t)
{
	enum sf_reboot_phase phase = t->fence->drain.reboot;

	return phase == SF_REBOOT_CHECKING || (phase == SF_REBOOT_SCHEDULED && t->now >= t->fence->reboot.try_at);
}

enum sf_reboot_phase sf_reboot_phase_after_boot(enum sf_reboot_phase phase)
{
	if (SF_PHASE(phase) & (PLANNED | SENT | ACCEPTED))
		return SF_REBOOT_DONE;
	return phase == SF_REBOOT_FAILED ? SF_REBOOT_DONE_LATE : phase;
}

/* The decisions. */

static enum sf_reboot_event end_try(turn *t, struct sf_objection objection)
{
	return sf_turn_object(t, SF_REBOOT_TRY_ENDED, objection);
}

static bool node_is_at_rest(const turn *t)
{
	return !t->in_hook && !sf_overwrite_is_near(t) && t->fence->seen.reason == SF_SEEN_OURS &&
	       sf_turn_may_call(t, t->answers.cluster ? 2 : 3, SF_KEEP_FOR_RETURN);
}

static enum sf_reboot_event decide_scheduled(turn *t)
{
	return t->now >= t->fence->reboot.try_at && node_is_at_rest(t) ? SF_REBOOT_TRY_DUE : SF_REBOOT_NOTHING;
}

static bool samples_are_in(const turn *t)
{
	EACH_INCIDENT(one, t)
		if (sf_incident_is_open(one) && !one->hung && one->sampled_at < t->fence->reboot.since)
			return false;
	return true;
}

static enum sf_reboot_event decide_checking(turn *t)
{
	const struct sf_node_answers *answers = &t->answers;

	if (!samples_are_in(t))
		return SF_REBOOT_NOTHING;
	if (t->now - t->all.stuck->sampled_at > TRY_SECONDS || t->call_has_failed)
		return end_try(t, SF_OBJECTION(TRY_EXPIRED));
	if (!node_is_at_rest(t))
		return SF_REBOOT_NOTHING;
	if (!answers->neighbours)
		return SF_REBOOT_NEIGHBOURS_UNKNOWN;
	if (answers->neighbours->n || answers->neighbours->unknown)
		return end_try(t, sf_objection_of_jobs(SF_OBJECTION_LOCAL_JOBS, answers->neighbours->jobs,
						       answers->neighbours->n));
	if (!answers->host)
		return SF_REBOOT_HOST_UNCHECKED;
	if (answers->host == SF_OUTCOME_BAD)
		return end_try(t, sf_objection_quoting(SF_OBJECTION_HOST_UNFIT, answers->failure));
	if (answers->recent_reboots >= t->config->reboot_max_per_week)
		return end_try(t, SF_OBJECTION(TOO_OFTEN, .number = answers->recent_reboots));
	if (!answers->cluster)
		return SF_REBOOT_CLUSTER_UNCOUNTED;

	int64_t fenced = answers->cluster->others_fenced + 1;

	if (fenced > sf_most_fenced(t->config, answers->cluster->nodes))
		return end_try(t, SF_OBJECTION(TOO_MANY, .number = fenced, .total = answers->cluster->nodes));
	return SF_REBOOT_CHECKS_PASSED;
}

/* After the boot, the reports' copies of the drain are all that says whose reason the node has. */
static bool reports_are_safe(const turn *t)
{
	EACH_INCIDENT(one, t)
		if (one->unpublished || (sf_incident_is_open(one) && one->drain_revision != t->fence->drain.revision))
			return false;
	return true;
}

static enum sf_reboot_event decide_planned(turn *t)
{
	if (t->now > t->fence->reboot.since + TRY_SECONDS)
		return end_try(t, SF_OBJECTION(TRY_EXPIRED));
	if (t->hook_running || t->all.newest_open->opened_at > t->fence->reboot.since)
		return end_try(t, SF_OBJECTION(INCIDENTS_CHANGED));
	if (!reports_are_safe(t))
		return SF_REBOOT_NOTHING;
	if (t->answers.record == SF_OUTCOME_BAD)
		return end_try(t, sf_objection_quoting(SF_OBJECTION_HOST_UNFIT, t->answers.failure));
	if (!t->answers.record || !sf_turn_fresh_reading(t)) {
		if (!sf_turn_may_call(t, 2, SF_KEEP_FOR_RETURN))
			return SF_REBOOT_NOTHING;
		return t->answers.record ? SF_REBOOT_READING_DUE : SF_REBOOT_RECORD_DUE;
	}
	return sf_brakes_of_reading(t).kind ? end_try(t, sf_brakes_of_reading(t)) : SF_REBOOT_REQUEST_DUE;
}

/* Each pause is as long as all before it. */
static enum sf_reboot_event await_reading(const turn *t)
{
	const struct sf_node_fence *fence = t->fence;
	double last = SF_MAX(fence->seen.at, fence->reboot.since);
	double pause = SF_MIN(SF_MAX(last - fence->reboot.since, FIRST_READING), (double)t->config->recheck_interval);

	return t->now >= last + pause && sf_turn_may_call(t, 1, SF_KEEP_FOR_DOWN) ? SF_REBOOT_READING_DUE :
										    SF_REBOOT_NOTHING;
}

static bool is_rebooting(const struct sf_slurm_node *node)
{
	return node->reboot_requested || node->reboot_issued;
}

static enum sf_reboot_event decide_sent(turn *t)
{
	const struct sf_slurm_node *node = sf_turn_fresh_reading(t);

	if (t->answers.request == SF_OUTCOME_GOOD)
		return SF_REBOOT_REQUEST_ARRIVED;
	if (!node)
		return await_reading(t);
	return is_rebooting(node) || sf_reason_has_timed_out(node->reason) ? SF_REBOOT_REQUEST_ARRIVED :
									     end_try(t, SF_OBJECTION(REQUEST_FAILED));
}

static enum sf_reboot_event decide_accepted(turn *t)
{
	const struct sf_slurm_node *node = sf_turn_fresh_reading(t);

	if (node && !is_rebooting(node))
		return sf_turn_object(t, SF_REBOOT_HAS_NOT_COME,
				      sf_reason_has_timed_out(node->reason) ? SF_OBJECTION(REBOOT_TIMED_OUT) :
									      SF_OBJECTION(REBOOT_CANCELLED));
	if (node && t->now - t->fence->reboot.since > PATIENCE)
		return sf_turn_object(t, SF_REBOOT_HAS_NOT_COME, SF_OBJECTION(REBOOT_OVERDUE));
	return await_reading(t);
}

/* A node that is about to be downed needs no word that it is not rebooted. */
static bool brake_is_worth_saying(const turn *t)
{
	const struct sf_node_drain *drain = &t->fence->drain;

	return drain->downed || (t->config->reboot_causes != SF_UNSET && t->all.stuck && drain->objection.kind);
}

static enum sf_reboot_event decide_unsent(turn *t)
{
	const struct sf_node_drain *drain = &t->fence->drain;

	if (!t->all.newest_open || t->all.collecting)
		return drain->reboot == SF_REBOOT_PLANNED ? end_try(t, SF_OBJECTION(INCIDENTS_CHANGED)) :
							    SF_REBOOT_NOTHING;

	struct sf_objection brake = sf_brakes_of_incidents(t);

	if (brake.kind)
		return drain->reboot != SF_REBOOT_NONE || (brake_is_worth_saying(t) &&
							   sf_objections_differ(&brake, &drain->reboot_objection)) ?
			       sf_turn_object(t, SF_REBOOT_BRAKE_HOLDS, brake) :
			       SF_REBOOT_NOTHING;
	switch (drain->reboot) {
	case SF_REBOOT_SCHEDULED:
		return decide_scheduled(t);
	case SF_REBOOT_CHECKING:
		return decide_checking(t);
	case SF_REBOOT_PLANNED:
		return decide_planned(t);
	default:
		return SF_REBOOT_BRAKES_RELEASED;
	}
}

static enum sf_reboot_event decide(turn *t)
{
	const struct sf_node_drain *drain = &t->fence->drain;

	if (drain->phase != SF_NODE_DRAINED || t->fence->calls.unanswered)
		return SF_REBOOT_NOTHING;
	if (drain->reboot == SF_REBOOT_SENT)
		return decide_sent(t);
	if (drain->reboot == SF_REBOOT_ACCEPTED)
		return decide_accepted(t);
	return SF_PHASE(drain->reboot) & UNSENT ? decide_unsent(t) : SF_REBOOT_NOTHING;
}

/* The changes. */

static void keep_objection(turn *t)
{
	t->fence->drain.reboot_objection = t->objection;
}

/* Each try loads the table of nodes, so the nodes that one fault has hit spread their tries out. */
static void schedule(turn *t)
{
	double spread = (double)SF_MIN(t->config->reboot_after, t->config->recheck_interval) * (t->jitter - 1) * 4;

	t->fence->drain.reboot_objection = SF_OBJECTION(LIMITS_UNCHECKED);
	t->fence->reboot.try_at = SF_MAX(t->fence->reboot.try_at, t->now + spread);
}

static void begin_try(turn *t)
{
	double interval = (double)t->config->recheck_interval;

	t->fence->reboot.since = t->fence->sample_wanted_at = t->now;
	t->fence->reboot.try_at =
		t->now + SF_DOUBLED(interval, t->fence->reboot.tries, MOST_INTERVALS * interval) * t->jitter;
	t->fence->reboot.tries++;
}

static void plan(turn *t)
{
	t->fence->reboot.since = t->all.stuck->sampled_at;
}

static void mark_sent(turn *t)
{
	t->fence->reboot.since = t->now;
}

#define SF_REBOOT_SAME SF_SAME_PHASE
#define ROW(event, from, to, change, effect) [SF_REBOOT_##event] = { from, SF_REBOOT_##to, change, SF_EFFECT_##effect }

static const struct sf_node_row rows[SF_REBOOT_EVENTS] = {
	/* clang-format off */
	/*  event               from                       to         change          effect */
	ROW(BRAKE_HOLDS,        UNSENT,                    NONE,      keep_objection, NONE),
	ROW(BRAKES_RELEASED,    NONE,                      SCHEDULED, schedule,       NONE),
	ROW(TRY_DUE,            SCHEDULED,                 CHECKING,  begin_try,      NONE),
	ROW(NEIGHBOURS_UNKNOWN, CHECKING,                  SAME,      NULL,           FIND_NEIGHBOURS),
	ROW(HOST_UNCHECKED,     CHECKING,                  SAME,      NULL,           CHECK_HOST),
	ROW(CLUSTER_UNCOUNTED,  CHECKING,                  SAME,      NULL,           READ_CLUSTER),
	ROW(CHECKS_PASSED,      CHECKING,                  PLANNED,   plan,           NONE),
	ROW(TRY_ENDED,          CHECKING | PLANNED | SENT, SCHEDULED, keep_objection, NONE),
	ROW(RECORD_DUE,         PLANNED,                   SAME,      NULL,           RECORD_REBOOT),
	ROW(READING_DUE,        PLANNED | SENT | ACCEPTED, SAME,      NULL,           READ_NODE),
	ROW(REQUEST_DUE,        PLANNED,                   SENT,      mark_sent,      REQUEST_REBOOT),
	ROW(REQUEST_ARRIVED,    SENT,                      ACCEPTED,  NULL,           NONE),
	ROW(HAS_NOT_COME,       ACCEPTED,                  FAILED,    keep_objection, NONE),
	/* clang-format on */
};

unsigned sf_reboot_event_phases(int event)
{
	return rows[event].from;
}

struct sf_transition sf_reboot_step(turn *t)
{
	struct sf_node_drain *drain = &t->fence->drain, before;
	enum sf_reboot_event event = decide(t);
	const struct sf_node_row *row = &rows[event];

	if (!(row->from & SF_PHASE(drain->reboot)))
		return (struct sf_transition){ 0 };
	memcpy(&before, drain, offsetof(struct sf_node_drain, earlier));
	if (row->to != SF_SAME_PHASE)
		drain->reboot = (enum sf_reboot_phase)row->to;
	return sf_turn_fire(t, row, (int)event, &before);
}

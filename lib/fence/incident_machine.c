#include "lib/fence/incident_machine.h"

#include "lib/fence/reason.h"

/* A slurmstepd may wait over a minute for its step's other nodes, and is not stuck for that. */
#define DAEMON_RESAMPLE 180
#define SLOW_RESAMPLE 20
#define PUBLISH_RETRY 60
#define HOOK_PUBLISH_RETRY 6 /* the hook is short of time, and the watcher is not */
#define NOTIFY_RETRY 10
/* The message that an incident has cleared waits this long for the node's return, so that it can tell of both. */
#define RETURN_SECONDS 60
/* Reads time out if the node stands still for a second, and a thread that happens to run shows no wait. */
#define MOST_RETAKES 2
#define RETAKE_PAUSE 3
#define AT_BOOT 0.001

typedef struct sf_incident_turn turn;

/* The decisions. */

static enum sf_incident_event follow_node(const turn *t)
{
	const struct sf_incident_state *state = t->state;
	const struct sf_node_drain *drain = &t->node->drain;
	bool fence_is_off = t->config->node_action == SF_NODE_ACTION_NONE;

	if (state->phase == SF_INCIDENT_CLOSED)
		return SF_INCIDENT_NOTHING;
	if (fence_is_off && state->action == SF_ACTION_PENDING)
		return SF_INCIDENT_LEFT_TO_SLURM;
	if (!state->admin_took_over && sf_incident_is_done(state, t->node))
		return SF_INCIDENT_DRAIN_ENDED;
	if (!state->admin_took_over && sf_incident_is_taken_over(state, t->node))
		return SF_INCIDENT_TAKEN_OVER;
	if (fence_is_off || state->admin_took_over)
		return sf_incident_is_open(state) ? SF_INCIDENT_NOTHING : SF_INCIDENT_ENDED_ALONE;
	return sf_node_is_held(drain->phase) && drain->revision != state->drain_revision ? SF_INCIDENT_DRAIN_CHANGED :
											   SF_INCIDENT_NOTHING;
}

static bool publication_is_due(const turn *t)
{
	return t->state->unpublished && t->now >= t->state->publish_at;
}

static enum sf_incident_event decide_opened(const turn *t)
{
	/* The first copy goes out before the capture, so that a crash during the capture leaves a trace in ReportDir.
	 */
	if (t->time_to_collect && t->now >= t->state->sample_at && (t->state->captures || !publication_is_due(t)))
		return SF_INCIDENT_COLLECTION_DUE;
	return SF_INCIDENT_NOTHING;
}

/* The first message waits until the node's machine has seen the news, so that it says what was done. */
static bool may_tell(const turn *t)
{
	return t->now >= t->state->notify_at && !t->phase_is_new && (t->in_hook || !t->hook_running);
}

static enum sf_incident_event tell_opening(const turn *t)
{
	return t->state->logged ? SF_INCIDENT_MESSAGE_DUE : SF_INCIDENT_LOG_DUE;
}

static enum sf_incident_event decide_captured(const turn *t)
{
	const struct sf_incident_state *state = t->state;

	if (!t->in_hook && !t->counted)
		return SF_INCIDENT_COUNT_DUE;
	if (!t->in_hook && state->retakes && t->now >= state->sampled_at + RETAKE_PAUSE)
		return SF_INCIDENT_RETAKE_DUE;
	if (!t->in_hook && (t->now >= state->sample_at || state->sampled_at < t->node->sample_wanted_at))
		return SF_INCIDENT_SAMPLE_DUE;
	if (!may_tell(t))
		return SF_INCIDENT_NOTHING;
	if (!state->told_opened)
		return tell_opening(t);
	return t->drain->reboot == SF_REBOOT_FAILED && !state->told_reboot_failed ? SF_INCIDENT_REBOOT_FAILURE_UNTOLD :
										    SF_INCIDENT_NOTHING;
}

static enum sf_incident_event decide_cleared(const turn *t)
{
	const struct sf_incident_state *state = t->state;
	bool closed = state->phase == SF_INCIDENT_CLOSED;
	bool awaits_return =
		!closed && t->node->drain.phase == SF_NODE_RETURNING && t->now < state->gone_at + RETURN_SECONDS;

	/* The watcher follows a node only while it has an incident. */
	if (state->told_cleared)
		return closed && !state->unpublished && t->node->drain.phase != SF_NODE_GIVING_BACK ?
			       SF_INCIDENT_ALL_TOLD :
			       SF_INCIDENT_NOTHING;
	if (!may_tell(t))
		return SF_INCIDENT_NOTHING;
	if (!state->told_opened)
		return tell_opening(t);
	return awaits_return ? SF_INCIDENT_NOTHING : SF_INCIDENT_MESSAGE_DUE;
}

static enum sf_incident_event decide(const turn *t)
{
	static enum sf_incident_event (*const deciders[])(const turn *) = {
		[SF_INCIDENT_OPENED] = decide_opened,
		[SF_INCIDENT_CAPTURED] = decide_captured,
		[SF_INCIDENT_TASKS_GONE] = decide_cleared,
		[SF_INCIDENT_CLOSED] = decide_cleared,
	};
	enum sf_incident_event event = follow_node(t);

	if (!event)
		event = deciders[t->state->phase](t);
	return !event && publication_is_due(t) ? SF_INCIDENT_PUBLICATION_DUE : event;
}

/* The changes. One that goes before a costly effect sets the time of the next try, in case no result can be saved. */

static void mark_unpublished(turn *t)
{
	t->state->unpublished = true;
}

static void add_step(turn *t)
{
	t->state->hook_at = SF_MAX(t->state->hook_at, t->hook_at);
	t->state->partial = true;
	t->state->retakes = MOST_RETAKES;
	t->state->sample_at = 0;
	mark_unpublished(t);
}

static void mark_gone(turn *t)
{
	struct sf_incident_state *state = t->state;
	int64_t open = state->rebooted ? t->date - state->opened : (int64_t)(t->now - state->opened_at + 0.5);

	state->lasted = SF_MAX(open, 0) + (state->killed ? state->opened - state->killed : 0);
	state->cleared = t->date;
	state->gone_at = t->now;
	state->progress = SF_PROGRESS_GONE;
	t->has_news = t->phase_is_new = true;
	mark_unpublished(t);
}

static void restart_timers(turn *t)
{
	t->state->opened_at = t->state->hook_at = t->state->publish_at = t->state->notify_at = 0;
	t->state->gone_at = AT_BOOT;
}

static void mark_rebooted(turn *t)
{
	t->state->rebooted = true;
	mark_gone(t);
	restart_timers(t);
}

static void leave_to_slurm(turn *t)
{
	t->state->action = SF_ACTION_NONE;
	mark_unpublished(t);
}

static void leave_to_admin(turn *t)
{
	t->state->admin_took_over = true;
	mark_unpublished(t);
}

static void update_reason(turn *t)
{
	if (sf_reason_names(t->drain->reason, t->state->id) && !sf_incident_is_open(t->state))
		memcpy(t->state->reason, t->drain->reason, sizeof(t->state->reason));
	else if (t->drain->reason[0] && !t->state->admin_took_over)
		sf_reason_compose(t->state, t->drain, t->config, false, t->state->reason);
}

static void copy_drain(turn *t)
{
	const struct sf_node_drain *drain = &t->node->drain;

	memcpy(t->drain, drain, offsetof(struct sf_node_drain, earlier) + strlen(drain->earlier) + 1);
	t->state->drain_revision = drain->revision;
	update_reason(t);
	if (drain->ended_job == t->state->job && !t->state->killed && drain->ended_date <= t->state->opened)
		t->state->killed = drain->ended_date;
	mark_unpublished(t);
}

/* Once the next drain has begun, the node's record is no longer about this incident. */
static void take_closing(turn *t)
{
	if (!sf_node_is_held(t->node->drain.phase))
		copy_drain(t);
	mark_unpublished(t);
}

static void begin_collecting(turn *t)
{
	t->state->sample_at = t->now + SF_DOUBLED(1, t->state->captures, PUBLISH_RETRY);
	t->state->captures++;
}

static void begin_retake(turn *t)
{
	t->state->retakes--;
	t->state->captures++;
}

static void begin_count(turn *t)
{
	t->counted = true;
}

static void begin_sample(turn *t)
{
	t->state->sample_at = t->now + SLOW_RESAMPLE;
}

static void take_sample(turn *t)
{
	t->state->unpublished |= t->progress != t->state->progress;
	t->state->progress = t->progress;
	t->state->sampled_at = t->now;
	t->has_news = true;
	begin_sample(t);
	if (!t->state->hung && t->progress == SF_PROGRESS_STUCK)
		t->state->sample_at = t->now + (double)t->config->recheck_interval;
	if (!t->state->hung && t->progress == SF_PROGRESS_UNMEASURED && !t->state->awaits_server)
		t->state->sample_at = t->now + DAEMON_RESAMPLE;
}

static void take_evidence(turn *t)
{
	take_sample(t);
	t->state->partial = false;
	if (!t->waits_unseen)
		t->state->retakes = 0;
	t->phase_is_new = true;
	update_reason(t);
	mark_unpublished(t);
}

static void begin_publishing(turn *t)
{
	t->state->publish_at = t->now + (t->in_hook ? HOOK_PUBLISH_RETRY : PUBLISH_RETRY);
}

static void mark_published(turn *t)
{
	t->state->unpublished = false;
	t->state->publish_at = 0;
}

static void mark_logged(turn *t)
{
	t->state->logged = true;
}

static void begin_message(turn *t)
{
	t->state->notify_at = t->now + NOTIFY_RETRY;
}

static void mark_told(turn *t)
{
	t->state->told_cleared = t->state->told_opened;
	t->state->told_opened = true;
	t->state->notify_at = 0;
}

static void mark_failure_told(turn *t)
{
	t->state->told_reboot_failed = true;
	t->state->notify_at = 0;
}

enum {
	OPENED = SF_PHASE(SF_INCIDENT_OPENED),
	CAPTURED = SF_PHASE(SF_INCIDENT_CAPTURED),
	GONE = SF_PHASE(SF_INCIDENT_TASKS_GONE),
	CLOSED = SF_PHASE(SF_INCIDENT_CLOSED),
	OPEN = OPENED | CAPTURED,
	LIVE = OPEN | GONE,
	PAST_OPENED = CAPTURED | GONE | CLOSED
};

#define SF_INCIDENT_SAME SF_SAME_PHASE
#define ROW(event, from, to, change, effect) \
	[SF_INCIDENT_##event] = { from, SF_INCIDENT_##to, change, SF_INCIDENT_##effect }

/* One row for each event, so their order means nothing. */
static const struct row {
	unsigned from;
	int to;
	void (*change)(turn *);
	enum sf_incident_effect effect;
} rows[SF_INCIDENT_EVENTS] = {
	/* clang-format off */
	/*  event                  from           to          change             effect */
	ROW(STEP_STUCK,            OPEN,          OPENED,     add_step,          NO_EFFECT),
	ROW(COLLECTION_DUE,        OPENED,        SAME,       begin_collecting,  COLLECT),
	ROW(RETAKE_DUE,            CAPTURED,      SAME,       begin_retake,      COLLECT),
	ROW(COLLECTED,             OPEN,          CAPTURED,   take_evidence,     NO_EFFECT),
	ROW(SAMPLE_DUE,            CAPTURED,      SAME,       begin_sample,      SAMPLE),
	ROW(SAMPLED,               CAPTURED,      SAME,       take_sample,       NO_EFFECT),
	ROW(COUNT_DUE,             CAPTURED,      SAME,       begin_count,       COUNT_TASKS),
	ROW(NO_TASK_LEFT,          CAPTURED,      TASKS_GONE, mark_gone,         NO_EFFECT),
	ROW(REBOOTED,              OPEN,          TASKS_GONE, mark_rebooted,     NO_EFFECT),
	ROW(REBOOTED_LATER,        GONE | CLOSED, SAME,       restart_timers,    NO_EFFECT),

	ROW(LEFT_TO_SLURM,         LIVE,          SAME,       leave_to_slurm,    DESCRIBE_INACTION),
	ROW(TAKEN_OVER,            LIVE,          SAME,       leave_to_admin,    DESCRIBE_TAKEOVER),
	ROW(DRAIN_CHANGED,         LIVE,          SAME,       copy_drain,        DESCRIBE_DRAIN),
	ROW(DRAIN_ENDED,           GONE,          CLOSED,     take_closing,      DESCRIBE_CLOSING),
	ROW(ENDED_ALONE,           GONE,          CLOSED,     mark_unpublished,  NO_EFFECT),

	ROW(LOG_DUE,               PAST_OPENED,   SAME,       mark_logged,       LOG),
	ROW(MESSAGE_DUE,           PAST_OPENED,   SAME,       begin_message,     NOTIFY),
	ROW(NOTIFIED,              PAST_OPENED,   SAME,       mark_told,         NO_EFFECT),
	ROW(REBOOT_FAILURE_UNTOLD, CAPTURED,      SAME,       begin_message,     TELL_REBOOT_FAILURE),
	ROW(REBOOT_FAILURE_TOLD,   CAPTURED,      SAME,       mark_failure_told, NO_EFFECT),
	ROW(PUBLICATION_DUE,       LIVE | CLOSED, SAME,       begin_publishing,  PUBLISH),
	ROW(PUBLISHED,             LIVE | CLOSED, SAME,       mark_published,    NO_EFFECT),
	ROW(ALL_TOLD,              CLOSED,        SAME,       NULL,              REMOVE),
	/* clang-format on */
};

unsigned sf_incident_event_phases(int event)
{
	return rows[event].from;
}

struct sf_transition sf_incident_step(turn *t, enum sf_incident_event event)
{
	event = event ? event : decide(t);

	const struct row *row = &rows[event];

	if (!(row->from & SF_PHASE(t->state->phase)))
		return (struct sf_transition){ 0 };
	if (row->to != SF_SAME_PHASE)
		t->state->phase = (enum sf_incident_phase)row->to;
	if (row->change)
		row->change(t);
	/* Counting is done every second, and changes only the turn. */
	return (struct sf_transition){ (int)event, row->change && event != SF_INCIDENT_COUNT_DUE, (int)row->effect };
}

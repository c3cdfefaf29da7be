#include "lib/fence/incident_machine.h"

#include "lib/fence/reason.h"

/* A slurmstepd may wait over a minute for its step's other nodes, and is not stuck for that. */
#define DAEMON_RESAMPLE 180
#define SLOW_RESAMPLE 20
#define PUBLISH_RETRY 60
#define HOOK_PUBLISH_RETRY 6 /* the hook is short of time, and the watcher is not */
#define NOTIFY_RETRY 10
#define AT_BOOT 0.001

typedef struct sf_incident_turn turn;

bool sf_incident_is_open(const struct sf_incident_state *state)
{
	return state->phase < SF_INCIDENT_TASKS_GONE;
}

bool sf_incident_is_taken_over(const struct sf_incident_state *state, const struct sf_node_fence *node)
{
	return state->admin_took_over ||
	       (state->opened_at < node->takeover.through && !sf_incident_may_close(state, node));
}

bool sf_incident_may_close(const struct sf_incident_state *state, const struct sf_node_fence *node)
{
	return !sf_incident_is_open(state) && state->gone_at <= node->closing.through &&
	       strcmp(state->id, node->closing.except) != 0;
}

/* The conditions. */

static bool node_is_left_alone(const turn *t)
{
	return t->config->node_action == SF_NODE_ACTION_NONE || t->state->admin_took_over;
}

static bool needs_none_note(const turn *t)
{
	return t->config->node_action == SF_NODE_ACTION_NONE && t->state->note.action == SF_ACTION_PENDING;
}

static bool admin_has_acted(const turn *t)
{
	return !t->state->admin_took_over && sf_incident_is_taken_over(t->state, t->node);
}

static bool node_is_done(const turn *t)
{
	return !t->state->admin_took_over && sf_incident_may_close(t->state, t->node);
}

static bool drain_has_changed(const turn *t)
{
	const struct sf_node_drain *drain = &t->node->drain;

	return !node_is_left_alone(t) && drain->phase >= SF_NODE_DRAINING && drain->phase <= SF_NODE_RETURNING &&
	       (drain->revision != t->drain->revision || strcmp(drain->id, t->drain->id) != 0);
}

static bool publishing_due(const turn *t)
{
	return t->state->unpublished && t->now >= t->state->publish_at;
}

/* So that a crash during the capture leaves a trace in ReportDir. */
static bool never_published(const turn *t)
{
	return !t->state->captures && publishing_due(t);
}

static bool collecting_due(const turn *t)
{
	return t->time_to_collect && t->now >= t->state->sample_at;
}

static bool not_counted(const turn *t)
{
	return !t->in_hook && !t->counted;
}

static bool sample_due(const turn *t)
{
	bool wanted = t->state->progress == SF_PROGRESS_STUCK && t->state->sampled_at < t->node->down.sample_wanted_at;

	return !t->in_hook && (wanted || t->now >= t->state->sample_at);
}

/* The first message waits until the node's machine has seen the evidence, so that it says what was done. */
static bool message_due(const turn *t)
{
	bool cleared = t->state->phase == SF_INCIDENT_CLOSED ||
		       (!sf_incident_is_open(t->state) && t->node->calls.retry_at > 0);

	return t->now >= t->state->notify_at && !t->collected && (t->in_hook || !t->hook_running) &&
	       (!t->state->told_opened || (cleared && !t->state->told_cleared));
}

static bool logging_due(const turn *t)
{
	return !t->state->logged && !t->state->told_opened && message_due(t);
}

static bool reboot_has_failed(const turn *t)
{
	return t->drain->reboot == SF_REBOOT_FAILED && !t->state->told_reboot_failed && t->now >= t->state->notify_at;
}

static bool all_is_told(const turn *t)
{
	return t->state->told_cleared && !t->state->unpublished;
}

/* The changes. One that goes before a costly effect sets the time of the next try, in case no result can be saved. */

static void add_step(turn *t)
{
	t->state->hook_at = SF_MAX(t->state->hook_at, t->hook_at);
	t->state->partial = t->state->unpublished = true;
	t->state->sample_at = 0;
}

static void mark_gone(turn *t)
{
	struct sf_incident_state *state = t->state;
	int64_t open = state->rebooted ? t->date - state->opened : (int64_t)(t->now - state->opened_at + 0.5);

	state->lasted = SF_MAX(open, 0) + (state->killed ? state->opened - state->killed : 0);
	state->cleared = t->date;
	state->gone_at = state->rebooted ? AT_BOOT : t->now;
	state->progress = SF_PROGRESS_GONE;
	state->unpublished = true;
}

static void restart_timers(turn *t)
{
	t->state->opened_at = t->state->hook_at = t->state->publish_at = t->state->notify_at = t->drain->missed_at = 0;
	t->state->gone_at = AT_BOOT;
	t->state->unpublished = true;
}

static void mark_rebooted(turn *t)
{
	t->state->rebooted = true;
	restart_timers(t);
	mark_gone(t);
}

static void take_note(turn *t, const struct sf_note *note)
{
	t->state->note = *note;
	t->state->unpublished = true;
}

static void note_none(turn *t)
{
	take_note(t, &(struct sf_note){ SF_ACTION_NONE, "None: NodeAction=none leaves the node to Slurm." });
}

static void note_takeover(turn *t)
{
	t->state->admin_took_over = true;
	take_note(t, &t->node->takeover.note);
}

static void copy_drain(turn *t)
{
	const struct sf_node_drain *drain = &t->node->drain;

	memcpy(t->drain, drain, offsetof(struct sf_node_drain, earlier) + strlen(drain->earlier) + 1);
	take_note(t, &drain->note);
	if (drain->reason[0])
		sf_reason_compose(t->state, drain, t->config, t->state->reason);
	if (drain->ended_job != t->state->job)
		return;
	t->state->job_ended = true;
	if (!t->state->killed && drain->ended_date <= t->state->opened)
		t->state->killed = drain->ended_date;
}

static void note_closing(turn *t)
{
	if (strcmp(t->drain->id, t->node->drain.id) == 0)
		copy_drain(t);
	take_note(t, &t->node->closing.note);
}

static void mark_unpublished(turn *t)
{
	t->state->unpublished = true;
}

static void begin_collecting(turn *t)
{
	t->state->sample_at = t->now + SF_DOUBLED(1, t->state->captures, PUBLISH_RETRY);
	t->state->captures++;
}

static void begin_sample(turn *t)
{
	t->state->sampled_at = t->now;
	t->state->sample_at = t->now + SLOW_RESAMPLE;
}

static void take_sample(turn *t)
{
	t->state->unpublished |= t->progress != t->state->progress;
	t->state->progress = t->progress;
	begin_sample(t);
	if (!t->state->hung && (t->progress == SF_PROGRESS_STUCK || t->progress == SF_PROGRESS_UNMEASURED))
		t->state->sample_at = t->now + (t->progress == SF_PROGRESS_STUCK ? (double)t->config->recheck_interval :
										   DAEMON_RESAMPLE);
}

static void take_evidence(turn *t)
{
	take_sample(t);
	t->state->partial = false;
	t->state->unpublished = t->collected = true;
	if (t->state->reason[0] && !t->state->admin_took_over)
		sf_reason_compose(t->state, t->drain, t->config, t->state->reason);
}

static void begin_publishing(turn *t)
{
	t->state->publish_at = t->now + (t->in_hook ? HOOK_PUBLISH_RETRY : PUBLISH_RETRY);
}

static void mark_published(turn *t)
{
	t->state->unpublished = false;
	t->state->publish_at = 0;
	t->state->published_revision = t->drain->revision;
}

static void mark_logged(turn *t)
{
	t->state->logged = true;
}

static void mark_failure_told(turn *t)
{
	t->state->told_reboot_failed = true;
	t->state->notify_at = 0;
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

enum {
	SAME = 0,
	OPENED = 1,
	CAPTURED = 2,
	GONE = 4,
	CLOSED = 8,
	OPEN = OPENED | CAPTURED,
	LIVE = OPEN | GONE,
	PAST_OPENED = CAPTURED | GONE | CLOSED
};

#define ROW(from, event, when, to, change, effect)                                \
	{                                                                         \
		from, SF_INCIDENT_##event, when, to, change, SF_INCIDENT_##effect \
	}

/* The first row that fits fires. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the columns are in the order of reading */
static const struct row {
	unsigned from;
	enum sf_incident_event event;
	bool (*when)(const turn *);
	unsigned to;
	void (*change)(turn *);
	enum sf_incident_effect effect;
} rows[] = {
	/* clang-format off */
	/*  from            event         when                to        change            effect */
	ROW(OPEN,           STEP_STUCK,   NULL,               OPENED,   add_step,         NO_EFFECT),
	ROW(OPEN,           REBOOTED,     NULL,               GONE,     mark_rebooted,    NO_EFFECT),
	ROW(GONE | CLOSED,  REBOOTED,     NULL,               SAME,     restart_timers,   NO_EFFECT),
	ROW(LIVE,           TICK,         needs_none_note,    SAME,     note_none,        NO_EFFECT),
	ROW(GONE,           TICK,         node_is_done,       CLOSED,   note_closing,     NO_EFFECT),
	ROW(LIVE,           TICK,         admin_has_acted,    SAME,     note_takeover,    NO_EFFECT),
	ROW(GONE,           TICK,         node_is_left_alone, CLOSED,   mark_unpublished, NO_EFFECT),
	ROW(LIVE,           TICK,         drain_has_changed,  SAME,     copy_drain,       NO_EFFECT),
	ROW(OPENED,         TICK,         never_published,    SAME,     begin_publishing, PUBLISH),
	ROW(OPENED,         TICK,         collecting_due,     SAME,     begin_collecting, COLLECT),
	ROW(OPENED,         COLLECTED,    NULL,               CAPTURED, take_evidence,    NO_EFFECT),
	ROW(CAPTURED,       TICK,         not_counted,        SAME,     NULL,             COUNT_TASKS),
	ROW(CAPTURED,       NO_TASK_LEFT, NULL,               GONE,     mark_gone,        NO_EFFECT),
	ROW(CAPTURED,       TICK,         sample_due,         SAME,     begin_sample,     SAMPLE),
	ROW(CAPTURED,       SAMPLED,      NULL,               SAME,     take_sample,      NO_EFFECT),
	ROW(PAST_OPENED,    TICK,         logging_due,        SAME,     mark_logged,      LOG),
	ROW(PAST_OPENED,    TICK,         message_due,        SAME,     begin_message,    NOTIFY),
	ROW(PAST_OPENED,    NOTIFIED,     NULL,               SAME,     mark_told,        NO_EFFECT),
	ROW(CAPTURED,       TICK,         reboot_has_failed,  SAME,     begin_message,    TELL_REBOOT_FAILURE),
	ROW(CAPTURED,       REBOOT_FAILURE_TOLD, NULL,        SAME,     mark_failure_told, NO_EFFECT),
	ROW(LIVE | CLOSED,  TICK,         publishing_due,     SAME,     begin_publishing, PUBLISH),
	ROW(LIVE | CLOSED,  PUBLISHED,    NULL,               SAME,     mark_published,   NO_EFFECT),
	ROW(CLOSED,         TICK,         all_is_told,        SAME,     NULL,             REMOVE),
	/* clang-format on */
};

unsigned sf_incident_row_phases(int row)
{
	return (size_t)row < SF_LEN(rows) ? rows[row].from : 0;
}

struct sf_transition sf_incident_step(turn *t, enum sf_incident_event event)
{
	for (const struct row *row = rows; row < rows + SF_LEN(rows); row++) {
		if (row->event != event || !(row->from & 1U << t->state->phase) || (row->when && !row->when(t)))
			continue;
		if (row->to)
			t->state->phase = (enum sf_incident_phase)__builtin_ctz(row->to);
		if (row->change)
			row->change(t);
		t->counted |= row->effect == SF_INCIDENT_COUNT_TASKS;
		return (struct sf_transition){ (int)(row - rows), row->change != NULL, (int)row->effect };
	}
	return (struct sf_transition){ .row = -1 };
}

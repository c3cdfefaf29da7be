/* The node's machine, and its rows for draining the node and for noticing the administrator. */
#include "lib/fence/node_rows.h"

/* A reading serves the hooks, and covers the incidents, that begin within this time after it. */
#define SHARED_SECONDS 10
/* For this long after a reading, we take it that Slurm's reason has replaced nobody's but ours. */
#define TRUSTED_SECONDS 60
/* slurmstepd sees within a second that the hook has ended. Of several steps, the first to report may not be the last.
 */
#define OVERWRITE_DELAY 4
#define LAST_OVERWRITE_DELAY 9
#define FIRST_RETRY 4

/* The conditions. */

static bool has_work(const turn *t)
{
	return t->config->node_action != SF_NODE_ACTION_NONE && (t->all.newest_open || t->all.last_gone);
}

static bool has_no_work(const turn *t)
{
	return !has_work(t) && (!t->steps_waiting || t->config->node_action == SF_NODE_ACTION_NONE);
}

static bool some_gone(const turn *t)
{
	return t->all.last_gone && t->all.newest_open;
}

static bool hook_is_unread(const turn *t)
{
	return t->all.hook_at > 0 && (!t->fence->seen.reason || t->all.hook_at > t->fence->seen.at + SHARED_SECONDS);
}

static bool hook_was_missed(const turn *t)
{
	return hook_is_unread(t) && !t->hook_running && t->fence->drain.missed_at < t->all.hook_at;
}

static double overwrite_time(const turn *t)
{
	return t->now + (t->all.steps > 1 ? LAST_OVERWRITE_DELAY : OVERWRITE_DELAY);
}

static bool hook_is_news(const turn *t)
{
	const struct sf_node_fence *fence = t->fence;

	return t->all.hook_at > fence->overwrite.hook_at ||
	       (t->hook_running && (fence->overwrite.checks_left < OVERWRITE_CHECKS ||
				    overwrite_time(t) > fence->overwrite.check_at + 0.5));
}

static bool overwrite_check_due(const turn *t)
{
	return t->fence->overwrite.checks_left > 0 && t->now >= t->fence->overwrite.check_at && !t->hook_running;
}

/* The administrator may have acted since the copy was made, and Slurm's reason would hide that. */
static bool copy_does_not_fit(const turn *t)
{
	enum sf_seen reason = sf_rules_whose_reason(&t->fence->drain, t->reading);

	return t->fence->from_copy && (reason == SF_SEEN_SLURMS ||
				       (!t->fence->drain.drained && (reason == SF_SEEN_OTHERS || !t->reading->drain)));
}

static bool step_has_joined(const turn *t)
{
	return t->fence->drain.lifts_itself && (t->all.any_step || t->hook_running);
}

static bool drain_has_lapsed(const turn *t)
{
	return t->reading->drain_lapsed && t->fence->drain.reboot != SF_REBOOT_NONE;
}

static bool was_resumed(const turn *t)
{
	return t->fence->seen.drain && !t->reading->drain && !drain_has_lapsed(t);
}

static bool was_relabelled(const turn *t)
{
	const struct sf_node_fence *fence = t->fence;
	/* Until our DRAIN arrives, the earlier reason is still there, and slurmctld may find that the node is silent.
	 */
	bool expected =
		!fence->seen.reason ||
		(fence->seen.reason == SF_SEEN_OTHERS && sf_reason_is(t->reading->reason, fence->drain.earlier)) ||
		(!t->reading->drain && strstr(t->reading->reason, "Not responding"));

	return !expected && sf_rules_whose_reason(&fence->drain, t->reading) == SF_SEEN_OTHERS;
}

static bool may_drain(const turn *t)
{
	return may_change(t, KEEP_NONE) && (t->all.newest_open || (t->all.last_gone && drain_has_lapsed(t)));
}

static bool gone_and_drained(const turn *t)
{
	return all_gone(t) && t->fence->seen.drain && t->fence->seen.reason >= SF_SEEN_SLURMS;
}

static bool gone_undrained(const turn *t)
{
	return all_gone(t) && t->fresh && !overwrite_is_near(t);
}

static bool reason_is_outdated(const turn *t)
{
	const struct sf_incident_state *newest = t->all.newest_open;
	char wanted[SF_REASON_SIZE];

	if (!newest || newest->partial || overwrite_is_near(t))
		return false;
	sf_reason_compose(newest, &t->fence->drain, t->config, wanted);
	return t->fence->seen.reason != SF_SEEN_OURS || strcmp(wanted, t->fence->drain.reason) != 0;
}

static bool may_repair(const turn *t)
{
	return may_change(t, KEEP_FOR_HOOKS) && reason_is_outdated(t);
}

/* Every reading of the node is asked for here, the most important purpose first. */
static bool reading_due(const turn *t)
{
	const struct sf_node_fence *fence = t->fence;
	const struct sf_incident_state *newest = t->all.newest_open;

	if (t->fresh)
		return false;
	/* In a moment Slurm will wipe out whatever the administrator has done, so a hook does not wait for a retry. */
	if (t->hook_running && hook_is_unread(t) &&
	    (t->in_hook ? !t->failed && affords(t, 1, KEEP_FOR_DOWN) : may_call(t, 1, KEEP_FOR_DOWN)))
		return true;
	if (fence->drain.phase == SF_NODE_REBOOTING)
		return false;
	if (fence->drain.phase == SF_NODE_DRAINING || fence->drain.phase == SF_NODE_RETURNING)
		return (newest || ready_to_return(t)) && may_call(t, 2, KEEP_NONE);
	if (t->jobs_allow_down)
		return may_call(t, 2, KEEP_FOR_RETURN);
	if (fence->calls.retry_at > 0 || fence->calls.unanswered ||
	    (newest && newest->opened_at > fence->seen.at + SHARED_SECONDS))
		return may_call(t, 1, KEEP_FOR_DOWN);
	if (overwrite_check_due(t) || reason_is_outdated(t))
		return may_call(t, 2, KEEP_FOR_HOOKS);
	return t->now >= fence->calls.recheck_at && !down_is_wanted(t) && !sf_reboot_is_wanted(t) &&
	       may_call(t, 1, KEEP_ALL);
}

/* The changes. */

/* A reason of ours with the tag OK may still be on the node. It stays ours, and earlier_known stays with it. */
static void begin_drain(turn *t)
{
	struct sf_node_fence *fence = t->fence;
	struct sf_node_drain *drain = &fence->drain;

	memset(fence, 0, offsetof(struct sf_node_fence, overwrite));
	fence->calls.ration.earned_at = t->now;
	fence->from_copy = t->fresh = t->jobs_allow_down = t->reboot_recorded = drain->drained = drain->downed = false;
	drain->lifts_itself = drain->resume_refused = false;
	drain->reboot = SF_REBOOT_NONE;
	drain->earlier[0] = drain->previous[0] = drain->reboot_note[0] = '\0';
	drain->missed_at = 0;
	drain->ended_job = 0;
	SF_SET(drain->id, "%s", (t->all.newest_open ? t->all.newest_open : t->all.last_gone)->id);
	sf_note_set(&drain->note, SF_ACTION_PENDING, "Nothing yet.");
}

static void stop_lifting(turn *t)
{
	t->fence->drain.lifts_itself = false;
}

static void expect_overwrite(turn *t)
{
	t->fence->overwrite.hook_at = t->all.hook_at;
	t->fence->overwrite.check_at = overwrite_time(t);
	t->fence->overwrite.checks_left = OVERWRITE_CHECKS;
}

static void doubt_earlier(turn *t)
{
	t->fence->drain.missed_at = t->now;
	t->fence->drain.earlier_known = false;
}

static void hand_over(turn *t, const char *what_happened)
{
	const struct sf_node_drain *drain = &t->fence->drain;

	t->fence->takeover.through =
		SF_MAX(t->fence->takeover.through, SF_MIN(t->now, t->fence->seen.at + SHARED_SECONDS));
	sf_note_set(&t->fence->takeover.note, SF_ACTION_TAKEN_OVER, "%s. %s, so stepfence leaves the node alone.",
		    drain->drained ? done_so_far(t) : "None", what_happened);
	forget_reason(t);
}

static void note_unfit_copy(turn *t)
{
	hand_over(t, "After the reboot the node does not have stepfence's reason");
}

static void note_resume(turn *t)
{
	hand_over(t, "Someone has since resumed it");
}

/* The reason is quoted, because the next hook's end makes Slurm overwrite it. */
static void note_relabel(turn *t)
{
	char text[256];

	SF_SET(text, "Someone has since given it another reason (\"%.160s\")", t->reading->reason);
	hand_over(t, text);
}

static void learn_earlier(turn *t, enum sf_seen reason)
{
	struct sf_node_drain *drain = &t->fence->drain;

	if (hook_was_missed(t))
		doubt_earlier(t);
	if (reason == SF_SEEN_SLURMS && (!t->fence->seen.reason || t->now - t->fence->seen.asked_at > TRUSTED_SECONDS))
		drain->earlier_known = false;
	/* Slurm's own reason tells of a stuck step, which may have no incident yet. */
	if (reason <= SF_SEEN_SLURMS)
		drain->lifts_itself = reason == SF_SEEN_IN_SERVICE && !t->all.any_step && !t->hook_running;
	if (reason > SF_SEEN_OTHERS)
		return;
	SF_SET(drain->earlier, "%s", reason == SF_SEEN_OTHERS ? t->reading->reason : "");
	drain->earlier_known = reason == SF_SEEN_IN_SERVICE || (drain->earlier[0] && !t->reading->reason_cut);
	drain->revision++;
}

static void take_reading(turn *t)
{
	struct sf_node_fence *fence = t->fence;
	enum sf_seen reason = sf_rules_whose_reason(&fence->drain, t->reading);

	learn_earlier(t, reason);
	if (overwrite_check_due(t)) {
		fence->overwrite.checks_left = reason == SF_SEEN_SLURMS ? 0 : fence->overwrite.checks_left - 1;
		fence->overwrite.check_at = t->now + (128 >> (2 * fence->overwrite.checks_left));
	}
	if (t->reading->empty && (fence->seen.busy || t->now >= fence->calls.recheck_at))
		fence->down.ask_at = t->now;
	fence->seen.asked_at = t->asked_at;
	fence->seen.at = t->now;
	fence->seen.reason = reason;
	fence->seen.drain = t->reading->drain || drain_has_lapsed(t);
	fence->seen.busy = !t->reading->empty;
	/* The first reading after a failure leaves the count, so that the pauses keep growing if the next call fails.
	 */
	fence->calls.failures = fence->calls.retry_at > 0 ? fence->calls.failures : 0;
	fence->calls.retry_at = 0;
	fence->calls.unanswered = SF_NODE_NO_EFFECT;
	fence->calls.recheck_at = t->now + (double)t->config->recheck_interval * t->jitter;
	fence->from_copy = false;
	t->fresh = true;
	/* A job that has been suspended since we looked does not show in the reading, so DOWN needs another look. */
	t->neighbours = t->jobs_allow_down ? NULL : t->neighbours;
}

static void take_lapse(turn *t)
{
	take_reading(t);
	sf_reboot_take_timeout(&t->fence->drain);
}

static void back_off(turn *t)
{
	struct sf_node_fence *fence = t->fence;

	fence->calls.retry_at =
		t->now +
		SF_DOUBLED(FIRST_RETRY, fence->calls.failures, (double)t->config->recheck_interval) * t->jitter;
	fence->calls.failures++;
	fence->down.obstacle = SF_OBSTACLE_UNDECIDED;
	t->jobs_allow_down = false;
	t->failed = true;
	if (fence->drain.phase <= SF_NODE_DRAINED && !fence->drain.downed)
		sf_note_set(&fence->drain.note, fence->drain.drained ? SF_ACTION_DRAINED : SF_ACTION_PENDING,
			    "%s: slurmctld has not answered, and stepfence keeps trying (%s).",
			    fence->drain.drained ? "Drained, not downed" : "Not drained yet", t->failure);
}

static void take_change(turn *t)
{
	struct sf_node_fence *fence = t->fence;

	if (fence->calls.unanswered == SF_NODE_SEND_DOWN) {
		fence->drain.downed = true;
		fence->down.done_at = t->now;
	} else if (fence->calls.unanswered == SF_NODE_SEND_DRAIN) {
		fence->drain.drained = fence->seen.drain = true;
		fence->down.obstacle = SF_OBSTACLE_UNDECIDED;
		sf_note_set(&fence->drain.note, SF_ACTION_DRAINED, "Drained.");
	}
	fence->seen.reason = SF_SEEN_OURS;
	fence->calls.unanswered = SF_NODE_NO_EFFECT;
	fence->calls.failures = 0;
	t->jobs_allow_down = false;
}

static void close_gone(turn *t)
{
	close_incidents(t, t->all.last_gone->gone_at, t->all.newest_open->id);
	sf_note_set(&t->fence->closing.note, action_so_far(t),
		    "%s. The node stays out of service for another incident.", done_so_far(t));
}

static void close_undrained(turn *t)
{
	close_incidents(t, t->all.last_gone->gone_at, "");
	sf_note_set(&t->fence->closing.note, SF_ACTION_NONE, "None: the job ended before the node could be drained.");
	forget_reason(t);
}

static const struct sf_node_row drain_rows[] = {
	/* clang-format off */
	/*  from       event           when                to          change              effect */
	ROW(FREE,      TICK,           has_work,           DRAINING,   begin_drain,        NO_EFFECT),
	ROW(HELD,      TICK,           has_no_work,        IN_SERVICE, forget_reason,      NO_EFFECT),
	ROW(DRAINING | DRAINED | RETURNING, TICK, step_has_joined, SAME, stop_lifting,     NO_EFFECT),
	ROW(HELD,      TICK,           hook_is_news,       SAME,       expect_overwrite,   NO_EFFECT),
	ROW(HELD,      TICK,           hook_was_missed,    SAME,       doubt_earlier,      NO_EFFECT),
	ROW(HELD,      WAS_READ,       copy_does_not_fit,  TAKEN_OVER, note_unfit_copy,    NO_EFFECT),
	ROW(HELD,      WAS_READ,       was_resumed,        TAKEN_OVER, note_resume,        NO_EFFECT),
	ROW(HELD,      WAS_READ,       was_relabelled,     TAKEN_OVER, note_relabel,       NO_EFFECT),
	ROW(DOWNED | REBOOTING | RETURNING, WAS_READ, drain_has_lapsed, DRAINING, take_lapse, NO_EFFECT),
	ROW(HELD,      WAS_READ,       NULL,               SAME,       take_reading,       NO_EFFECT),
	ROW(HELD,      CALL_FAILED,    NULL,               SAME,       back_off,           NO_EFFECT),

	ROW(DRAINING,  TICK,           may_drain,          SAME,       choose_reason,      SEND_DRAIN),
	ROW(DRAINING,  WAS_CHANGED,    NULL,               DRAINED,    take_change,        NO_EFFECT),
	ROW(DRAINING,  TICK,           gone_and_drained,   RETURNING,  NULL,               NO_EFFECT),
	ROW(DRAINING,  TICK,           gone_undrained,     IN_SERVICE, close_undrained,    NO_EFFECT),

	ROW(FENCED,    TICK,           all_gone,           RETURNING,  NULL,               NO_EFFECT),
	ROW(FENCED,    TICK,           some_gone,          SAME,       close_gone,         NO_EFFECT),
	/* clang-format on */
	{ 0 },
};

static const struct sf_node_row last_rows[] = {
	/* clang-format off */
	/*  from       event           when                to          change              effect */
	ROW(FENCED,    TICK,           may_repair,         SAME,       choose_reason,      SEND_REASON),
	ROW(FENCED | RETURNING, WAS_CHANGED, NULL,         SAME,       take_change,        NO_EFFECT),
	ROW(HELD,      TICK,           reading_due,        SAME,       NULL,               READ),
	/* clang-format on */
	{ 0 },
};

/* The first row that fits fires. */
static const struct sf_node_row *const tables[] = { drain_rows, sf_node_down_rows, sf_node_reboot_rows,
						    sf_node_return_rows, last_rows };

unsigned sf_node_row_phases(int number)
{
	for (size_t i = 0; i < SF_LEN(tables); i++)
		for (const struct sf_node_row *row = tables[i]; row->from; row++)
			if (number-- == 0)
				return row->from;
	return 0;
}

static struct sf_transition fire(turn *t, const struct sf_node_row *row, int number)
{
	struct sf_node_drain *drain = &t->fence->drain;
	unsigned char before[offsetof(struct sf_node_drain, earlier)];

	memcpy(before, drain, sizeof(before));
	if (row->to)
		drain->phase = (enum sf_node_phase)__builtin_ctz(row->to);
	if (row->change)
		row->change(t);
	drain->revision += memcmp(before, drain, sizeof(before)) != 0;
	t->fresh &= row->effect <= SF_NODE_FIND_NEIGHBOURS;
	t->asked_at = row->effect ? t->now : t->asked_at;
	/* Both are saved before the call, so that a crash can neither hide a call nor lose a change. */
	if (row->effect >= SF_NODE_READ)
		sf_ration_spend(&t->fence->calls.ration, t->now, (double)t->config->recheck_interval);
	if (row->effect >= SF_NODE_SEND_DRAIN)
		t->fence->calls.unanswered = row->effect;
	return (struct sf_transition){ number, row->to || row->change || row->effect >= SF_NODE_READ,
				       (int)row->effect };
}

static struct sf_transition take_event(turn *t, enum sf_node_event event)
{
	int number = 0;

	sf_rules_sum_up(t);
	for (size_t i = 0; i < SF_LEN(tables); i++)
		for (const struct sf_node_row *row = tables[i]; row->from; row++, number++)
			if (row->event == event && (row->from & 1U << t->fence->drain.phase) &&
			    (!row->when || row->when(t)))
				return fire(t, row, number);
	return (struct sf_transition){ .row = -1 };
}

struct sf_transition sf_node_step(turn *t, enum sf_node_event event)
{
	if (event != SF_NODE_WAS_READ || !sf_rules_change_arrived(t->fence, t->reading))
		return take_event(t, event);

	/* The reading stands in for an answer that was lost. */
	struct sf_transition answer = take_event(t, SF_NODE_WAS_CHANGED), reading = take_event(t, event);

	return reading.row < 0 ? answer : reading;
}

void sf_node_take_copy(struct sf_node_fence *fence, const struct sf_incident_state *incident,
		       const struct sf_node_drain *copy)
{
	bool held = 1U << copy->phase & HELD;

	if (incident->admin_took_over || incident->phase == SF_INCIDENT_CLOSED || (!held && incident->opened_at > 0) ||
	    (fence->from_copy && copy->revision < fence->drain.revision))
		return;
	memcpy(&fence->drain, copy, offsetof(struct sf_node_drain, earlier) + strlen(copy->earlier) + 1);
	fence->drain.phase = held ? copy->phase : SF_NODE_DRAINING;
	if (incident->opened_at == 0)
		sf_reboot_take_boot(&fence->drain);
	fence->seen.drain = copy->drained;
	fence->seen.reason = copy->drained ? SF_SEEN_OURS : SF_SEEN_NOTHING;
	fence->from_copy = true;
}

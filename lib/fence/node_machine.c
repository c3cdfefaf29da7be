#include "lib/fence/node_machine.h"

#include "lib/fence/node_rules.h"
#include "lib/fence/reason.h"

#include <stdarg.h>

/* A reading serves the hooks, and covers the incidents, that begin within this time after it. */
#define SHARED_SECONDS 10
/* For this long after a reading, we take it that Slurm's reason has replaced nobody's but ours. */
#define TRUSTED_SECONDS 60
/* How old a reading or a sample may be when a change rests on it. */
#define FRESH_SECONDS 10
/* slurmstepd sees within a second that the hook has ended. Of several steps, the first to report may not be the last.
 */
#define OVERWRITE_DELAY 4
#define LAST_OVERWRITE_DELAY 9
#define OVERWRITE_CHECKS 4
/* Lets slurmctld hear that a step has gone before we ask. */
#define REPORTING_DELAY 3
#define FIRST_RETRY 4

/* How many of the ration's calls a purpose must leave for those that matter more. */
enum { KEEP_NONE = 0, KEEP_FOR_RETURN = 2, KEEP_FOR_DOWN = 5, KEEP_FOR_HOOKS = 8, KEEP_ALL = SF_RATION_CALLS };

typedef struct sf_node_turn turn;

/* The conditions. */

static bool affords(const turn *t, int calls, int kept)
{
	return sf_ration_allows(&t->fence->calls.ration, calls, kept, t->now, (double)t->config->recheck_interval);
}

static bool may_call(const turn *t, int calls, int kept)
{
	return t->now >= t->fence->calls.retry_at && affords(t, calls, kept);
}

/* Every change comes straight after a reading of the node. */
static bool may_change(const turn *t, int kept)
{
	return t->fresh && t->now - t->fence->seen.at <= FRESH_SECONDS && affords(t, 1, kept);
}

static bool has_work(const turn *t)
{
	return t->config->node_action != SF_NODE_ACTION_NONE && (t->all.newest_open || t->all.last_gone);
}

static bool has_no_work(const turn *t)
{
	return !has_work(t) && (!t->steps_waiting || t->config->node_action == SF_NODE_ACTION_NONE);
}

static bool all_gone(const turn *t)
{
	return t->all.last_gone && !t->all.newest_open && !t->steps_waiting;
}

static bool some_gone(const turn *t)
{
	return t->all.last_gone && t->all.newest_open;
}

static bool opened_again(const turn *t)
{
	return t->all.newest_open && !t->fence->calls.unanswered;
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

static bool overwrite_is_near(const turn *t)
{
	return t->hook_running ||
	       (t->fence->overwrite.checks_left == OVERWRITE_CHECKS && t->now < t->fence->overwrite.check_at);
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

static bool was_resumed(const turn *t)
{
	return t->fence->seen.drain && !t->reading->drain;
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
	return t->all.newest_open && may_change(t, KEEP_NONE);
}

static bool gone_and_drained(const turn *t)
{
	return all_gone(t) && t->fence->seen.drain && t->fence->seen.reason >= SF_SEEN_SLURMS;
}

static bool gone_undrained(const turn *t)
{
	return all_gone(t) && t->fresh && !overwrite_is_near(t);
}

static bool must_look(const turn *t)
{
	return !t->all.collecting && t->all.stuck && sf_rules_obstacle(t) == SF_OBSTACLE_UNDECIDED;
}

static bool obstacle_changed(const turn *t)
{
	enum sf_obstacle obstacle = sf_rules_obstacle(t);

	return obstacle && t->fence->calls.retry_at == 0 &&
	       (obstacle != t->fence->down.obstacle ||
		(t->neighbours && ((int64_t)t->neighbours->n != t->fence->down.neighbours ||
				   t->neighbours->own_steps != t->fence->down.own_steps)));
}

static bool down_is_wanted(const turn *t)
{
	return t->fence->drain.phase == SF_NODE_DRAINED && t->fence->down.ask_at > 0 &&
	       t->fence->down.obstacle == SF_OBSTACLE_NONE && sf_rules_obstacle(t) == SF_OBSTACLE_NONE;
}

static bool may_ask(const turn *t)
{
	return down_is_wanted(t) && !t->jobs_allow_down && t->now >= t->fence->down.ask_at &&
	       may_call(t, 3, KEEP_FOR_RETURN);
}

static bool must_ask_jobs(const turn *t)
{
	return may_ask(t) && t->now - t->all.stuck->sampled_at <= FRESH_SECONDS;
}

static bool needs_sample(const turn *t)
{
	return may_ask(t) && t->fence->down.sample_wanted_at <= t->all.stuck->sampled_at;
}

static bool jobs_allow_down(const turn *t)
{
	return t->all.stuck && !sf_rules_jobs_objection(t).text[0];
}

static bool node_is_busy(const turn *t)
{
	/* The answer about one job is enough only while every other job would show among the neighbours. */
	bool too_narrow =
		t->one_job_read && t->neighbours && t->neighbours->only_stuck_job != t->fence->drain.ended_job;

	return t->jobs_allow_down && t->fresh && (!t->reading->empty || too_narrow);
}

static bool may_down(const turn *t)
{
	return t->jobs_allow_down && down_is_wanted(t) && may_change(t, KEEP_FOR_RETURN);
}

static bool was_downed(const turn *t)
{
	return t->fence->drain.downed;
}

/* With ReturnToService=2 Slurm lifts our DOWN, and we let it. Only a new incident asks for another. */
static bool needs_another_down(const turn *t)
{
	return t->fresh && !t->reading->down && t->all.newest_open &&
	       t->all.newest_open->opened_at > t->fence->down.done_at;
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

/* Slurm's own drain would undo a change that came before it. */
static bool ready_to_return(const turn *t)
{
	return all_gone(t) && !overwrite_is_near(t);
}

static bool must_check(const turn *t)
{
	return ready_to_return(t) && t->config->auto_resume && t->config->resume_check_program[0] &&
	       !sf_rules_resume_objection(t) && t->checked_through < t->all.last_gone->gone_at &&
	       may_call(t, 2, KEEP_NONE);
}

static bool may_return(const turn *t)
{
	return ready_to_return(t) && may_change(t, KEEP_NONE);
}

static bool may_restore(const turn *t)
{
	return may_return(t) && t->fence->drain.earlier[0];
}

static bool may_resume(const turn *t)
{
	return may_return(t) && t->config->auto_resume && !sf_rules_last_resume_objection(t) &&
	       (!t->config->resume_check_program[0] || t->checked_through >= t->all.last_gone->gone_at);
}

static bool may_mark_ok(const turn *t)
{
	/* With no objection, only the site's check is missing for a RESUME. */
	return may_return(t) && (!t->config->auto_resume || sf_rules_last_resume_objection(t));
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
	if (fence->drain.phase == SF_NODE_DRAINING || fence->drain.phase == SF_NODE_RETURNING)
		return (newest || ready_to_return(t)) && may_call(t, 2, KEEP_NONE);
	if (t->jobs_allow_down)
		return may_call(t, 2, KEEP_FOR_RETURN);
	if (fence->calls.retry_at > 0 || fence->calls.unanswered ||
	    (newest && newest->opened_at > fence->seen.at + SHARED_SECONDS))
		return may_call(t, 1, KEEP_FOR_DOWN);
	if (overwrite_check_due(t) || reason_is_outdated(t))
		return may_call(t, 2, KEEP_FOR_HOOKS);
	return t->now >= fence->calls.recheck_at && !down_is_wanted(t) && may_call(t, 1, KEEP_ALL);
}

/* The changes. */

static SF_PRINTF(3, 4) void set_note(struct sf_note *note, enum sf_action action, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(note->text, sizeof(note->text), format, args);
	va_end(args);
	sf_plain(note->text);
	note->action = action;
}

static enum sf_action action_so_far(const turn *t)
{
	return t->fence->drain.downed ? SF_ACTION_DOWNED : SF_ACTION_DRAINED;
}

static const char *done_so_far(const turn *t)
{
	return t->fence->drain.downed ? "Downed" : "Drained";
}

static void note_not_downed(turn *t, const char *why)
{
	set_note(&t->fence->drain.note, SF_ACTION_DRAINED, "Drained, not downed: %s.", why);
}

/* A reason of ours with the tag OK may still be on the node. It stays ours, and earlier_known stays with it. */
static void begin_drain(turn *t)
{
	struct sf_node_fence *fence = t->fence;
	struct sf_node_drain *drain = &fence->drain;

	memset(fence, 0, offsetof(struct sf_node_fence, overwrite));
	fence->calls.ration.earned_at = t->now;
	fence->from_copy = t->fresh = t->jobs_allow_down = drain->drained = drain->downed = false;
	drain->earlier[0] = drain->previous[0] = '\0';
	drain->missed_at = 0;
	drain->ended_job = 0;
	SF_SET(drain->id, "%s", (t->all.newest_open ? t->all.newest_open : t->all.last_gone)->id);
	set_note(&drain->note, SF_ACTION_PENDING, "Nothing yet.");
}

static void forget_reason(turn *t)
{
	t->fence->drain.reason[0] = '\0';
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
	set_note(&t->fence->takeover.note, SF_ACTION_TAKEN_OVER, "%s. %s, so stepfence leaves the node alone.",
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
	fence->seen.drain = t->reading->drain;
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
		set_note(&fence->drain.note, fence->drain.drained ? SF_ACTION_DRAINED : SF_ACTION_PENDING,
			 "%s: slurmctld's answer is missing, and stepfence keeps trying (%s).",
			 fence->drain.drained ? "Drained, not downed" : "Not drained yet", t->failure);
}

static void choose_reason(turn *t)
{
	struct sf_node_drain *drain = &t->fence->drain;

	if (t->fence->seen.reason == SF_SEEN_OURS)
		memcpy(drain->previous, drain->reason, sizeof(drain->previous));
	sf_reason_compose(t->all.newest_open ? t->all.newest_open : t->all.last_gone, drain, t->config, drain->reason);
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
		set_note(&fence->drain.note, SF_ACTION_DRAINED, "Drained.");
	}
	fence->seen.reason = SF_SEEN_OURS;
	fence->calls.unanswered = SF_NODE_NO_EFFECT;
	fence->calls.failures = 0;
	t->jobs_allow_down = false;
}

static void note_obstacle(turn *t)
{
	enum sf_obstacle obstacle = sf_rules_obstacle(t);

	t->fence->down.ask_at = t->now + (t->fence->down.obstacle >= SF_OBSTACLE_NEIGHBOURS ? REPORTING_DELAY : 0);
	t->fence->down.obstacle = obstacle;
	t->fence->down.neighbours = t->neighbours ? (int64_t)t->neighbours->n : 0;
	t->fence->down.own_steps = t->neighbours && t->neighbours->own_steps;
	if (obstacle != SF_OBSTACLE_NONE)
		note_not_downed(t, sf_rules_obstacle_text(t, obstacle).text);
}

static void want_sample(turn *t)
{
	t->fence->down.sample_wanted_at = t->now;
}

static void drop_sample_wish(turn *t)
{
	t->fence->down.sample_wanted_at = 0;
}

static void note_job_end(turn *t)
{
	t->jobs_allow_down = true;
	t->fence->drain.ended_job = t->all.stuck->job;
	t->fence->drain.ended_date = 0;
	for (const struct sf_slurm_job *job = t->jobs->at; job < t->jobs->at + t->jobs->n; job++)
		if (job->id == t->all.stuck->job && job->completing)
			t->fence->drain.ended_date = job->end_time;
}

/* A node that looks empty will need the jobs read again with its next reading, so that one waits twice as long. */
static void note_jobs(turn *t)
{
	t->fence->down.ask_at = 0;
	if (!t->fence->seen.busy)
		t->fence->calls.recheck_at = t->now + 2 * (double)t->config->recheck_interval * t->jitter;
	if (t->all.stuck)
		note_not_downed(t, sf_rules_jobs_objection(t).text);
}

static void note_busy(turn *t)
{
	t->jobs_allow_down = false;
	t->fence->down.ask_at = 0;
	note_not_downed(t, "the node may hold another job");
}

static void note_down(turn *t)
{
	set_note(&t->fence->drain.note, SF_ACTION_DOWNED,
		 "Downed and drained: the job has ended, and no other runs here.");
}

static void allow_another_down(turn *t)
{
	t->fence->drain.downed = false;
	t->fence->down.obstacle = SF_OBSTACLE_UNDECIDED;
}

static void close_incidents(turn *t, double gone_by, const char *except)
{
	t->fence->closing.through = SF_MAX(t->fence->closing.through, gone_by);
	SF_SET(t->fence->closing.except, "%s", except);
}

static void close_gone(turn *t)
{
	close_incidents(t, t->all.last_gone->gone_at, t->all.newest_open->id);
	set_note(&t->fence->closing.note, action_so_far(t), "%s. The node stays so, for another incident.",
		 done_so_far(t));
}

static void close_undrained(turn *t)
{
	close_incidents(t, t->all.last_gone->gone_at, "");
	set_note(&t->fence->closing.note, SF_ACTION_NONE, "None: the job ended before the node could be drained.");
	forget_reason(t);
}

static void begin_check(turn *t)
{
	t->checked_through = t->all.last_gone->gone_at;
}

/* The next three write the note that the incidents get once the change has arrived. */

static void prepare_restore(turn *t)
{
	set_note(&t->fence->closing.note, SF_ACTION_RESTORED,
		 "%s. The node has its earlier reason back, and stays out of service.", done_so_far(t));
}

static void prepare_resume(turn *t)
{
	set_note(&t->fence->closing.note, SF_ACTION_RESUMED, "%s, and resumed once it had cleared.", done_so_far(t));
}

static void prepare_ok(turn *t)
{
	choose_reason(t);
	if (t->config->auto_resume)
		set_note(&t->fence->closing.note, action_so_far(t), "%s. Not resumed: %s.", done_so_far(t),
			 sf_rules_last_resume_objection(t));
	else
		set_note(&t->fence->closing.note, action_so_far(t), "%s. The node waits to be resumed.",
			 done_so_far(t));
}

static bool return_has_arrived(const turn *t)
{
	return t->fence->calls.unanswered >= SF_NODE_SEND_OK;
}

static void end_drain(turn *t)
{
	double *resumed_at = t->fence->resumed_at;

	close_incidents(t, t->fence->seen.at, "");
	if (t->fence->calls.unanswered != SF_NODE_SEND_OK)
		forget_reason(t);
	if (t->fence->calls.unanswered == SF_NODE_SEND_RESUME) {
		memmove(resumed_at, resumed_at + 1, (SF_MOST_RESUMES - 1) * sizeof(*resumed_at));
		resumed_at[SF_MOST_RESUMES - 1] = t->now;
	}
	t->fence->calls.unanswered = SF_NODE_NO_EFFECT;
	t->fence->calls.retry_at = 0;
}

enum { SAME = 0, IN_SERVICE = 1, DRAINING = 2, DRAINED = 4, DOWNED = 8, RETURNING = 16, TAKEN_OVER = 32 };
enum { FREE = IN_SERVICE | TAKEN_OVER, FENCED = DRAINED | DOWNED, HELD = DRAINING | FENCED | RETURNING };

#define ROW(from, event, when, to, change, effect)                        \
	{                                                                 \
		from, SF_NODE_##event, when, to, change, SF_NODE_##effect \
	}

/* The first row that fits fires. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the columns are in the order of reading */
static const struct row {
	unsigned from;
	enum sf_node_event event;
	bool (*when)(const turn *);
	unsigned to;
	void (*change)(turn *);
	enum sf_node_effect effect;
} rows[] = {
	/* clang-format off */
	/*  from       event           when                to          change              effect */
	ROW(FREE,      TICK,           has_work,           DRAINING,   begin_drain,        NO_EFFECT),
	ROW(HELD,      TICK,           has_no_work,        IN_SERVICE, forget_reason,      NO_EFFECT),
	ROW(HELD,      TICK,           hook_is_news,       SAME,       expect_overwrite,   NO_EFFECT),
	ROW(HELD,      TICK,           hook_was_missed,    SAME,       doubt_earlier,      NO_EFFECT),
	ROW(HELD,      WAS_READ,       copy_does_not_fit,  TAKEN_OVER, note_unfit_copy,    NO_EFFECT),
	ROW(HELD,      WAS_READ,       was_resumed,        TAKEN_OVER, note_resume,        NO_EFFECT),
	ROW(HELD,      WAS_READ,       was_relabelled,     TAKEN_OVER, note_relabel,       NO_EFFECT),
	ROW(HELD,      WAS_READ,       NULL,               SAME,       take_reading,       NO_EFFECT),
	ROW(HELD,      CALL_FAILED,    NULL,               SAME,       back_off,           NO_EFFECT),

	ROW(DRAINING,  TICK,           may_drain,          SAME,       choose_reason,      SEND_DRAIN),
	ROW(DRAINING,  WAS_CHANGED,    NULL,               DRAINED,    take_change,        NO_EFFECT),
	ROW(DRAINING,  TICK,           gone_and_drained,   RETURNING,  NULL,               NO_EFFECT),
	ROW(DRAINING,  TICK,           gone_undrained,     IN_SERVICE, close_undrained,    NO_EFFECT),

	ROW(FENCED,    TICK,           all_gone,           RETURNING,  NULL,               NO_EFFECT),
	ROW(FENCED,    TICK,           some_gone,          SAME,       close_gone,         NO_EFFECT),
	ROW(DRAINED,   TICK,           was_downed,         DOWNED,     note_down,          NO_EFFECT),
	ROW(DOWNED,    TICK,           needs_another_down, DRAINED,    allow_another_down, NO_EFFECT),
	ROW(DRAINED,   TICK,           must_look,          SAME,       NULL,               FIND_NEIGHBOURS),
	ROW(DRAINED,   TICK,           obstacle_changed,   SAME,       note_obstacle,      NO_EFFECT),
	ROW(DRAINED,   TICK,           must_ask_jobs,      SAME,       drop_sample_wish,   READ_JOBS),
	ROW(DRAINED,   TICK,           needs_sample,       SAME,       want_sample,        NO_EFFECT),
	ROW(DRAINED,   JOBS_WERE_READ, jobs_allow_down,    SAME,       note_job_end,       NO_EFFECT),
	ROW(DRAINED,   JOBS_WERE_READ, NULL,               SAME,       note_jobs,          NO_EFFECT),
	ROW(DRAINED,   TICK,           node_is_busy,       SAME,       note_busy,          NO_EFFECT),
	ROW(DRAINED,   TICK,           may_down,           SAME,       choose_reason,      SEND_DOWN),
	ROW(FENCED,    TICK,           may_repair,         SAME,       choose_reason,      SEND_REASON),

	ROW(RETURNING, TICK,           opened_again,       DRAINING,   NULL,               NO_EFFECT),
	ROW(RETURNING, TICK,           must_check,         SAME,       begin_check,        RUN_CHECK),
	ROW(RETURNING, TICK,           may_restore,        SAME,       prepare_restore,    SEND_EARLIER),
	ROW(RETURNING, TICK,           may_resume,         SAME,       prepare_resume,     SEND_RESUME),
	ROW(RETURNING, TICK,           may_mark_ok,        SAME,       prepare_ok,         SEND_OK),
	ROW(RETURNING, WAS_CHANGED,    return_has_arrived, IN_SERVICE, end_drain,          NO_EFFECT),

	ROW(FENCED | RETURNING, WAS_CHANGED, NULL,         SAME,       take_change,        NO_EFFECT),
	ROW(HELD,      TICK,           reading_due,        SAME,       NULL,               READ),
	/* clang-format on */
};

unsigned sf_node_row_phases(int row)
{
	return (size_t)row < SF_LEN(rows) ? rows[row].from : 0;
}

static struct sf_transition fire(turn *t, const struct row *row)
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
	return (struct sf_transition){ (int)(row - rows), row->to || row->change || row->effect >= SF_NODE_READ,
				       (int)row->effect };
}

static struct sf_transition take_event(turn *t, enum sf_node_event event)
{
	sf_rules_sum_up(t);
	for (const struct row *row = rows; row < rows + SF_LEN(rows); row++)
		if (row->event == event && (row->from & 1U << t->fence->drain.phase) && (!row->when || row->when(t)))
			return fire(t, row);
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
	fence->seen.drain = copy->drained;
	fence->seen.reason = copy->drained ? SF_SEEN_OURS : SF_SEEN_NOTHING;
	fence->from_copy = true;
}

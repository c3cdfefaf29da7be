/* The rows of the node's machine, and the changes that they make. node_decide.c says which row fires. */
#include "lib/fence/node_rules.h"

#include "lib/fence/reason.h"
#include "lib/fence/reboot_machine.h"

#define FIRST_RETRY 4
#define FIRST_RETURN_RETRY 8
#define MOST_RETURN_INTERVALS 4
/* Lets slurmctld hear that a step has gone before we ask. */
#define REPORTING_DELAY 3

enum {
	FREE = SF_PHASE(SF_NODE_FREE),
	DRAINING = SF_PHASE(SF_NODE_DRAINING),
	DRAINED = SF_PHASE(SF_NODE_DRAINED),
	RETURNING = SF_PHASE(SF_NODE_RETURNING),
	WAITING = SF_PHASE(SF_NODE_WAITING),
	GIVING_BACK = SF_PHASE(SF_NODE_GIVING_BACK),
	HELD = DRAINING | DRAINED | RETURNING | WAITING,
	ANY = FREE | HELD | GIVING_BACK,
};

/* Calls, and other people. */

static void expect_overwrite(turn *t)
{
	t->fence->overwrite.hook_seen_at = SF_MAX(t->now, t->all.hook_at);
	t->fence->overwrite.awaited = true;
}

/* The next try at a DOWN begins afresh. */
static void forget_table(turn *t)
{
	t->answers.site = NULL;
	t->answers.jobs = NULL;
}

static void back_off(turn *t)
{
	struct sf_node_fence *fence = t->fence;
	double pause = SF_DOUBLED(FIRST_RETRY, fence->calls.failures, (double)t->config->recheck_interval);

	fence->calls.retry_at = t->now + pause * t->jitter;
	fence->calls.failures++;
	if (fence->drain.phase == SF_NODE_DRAINING || (fence->drain.phase == SF_NODE_DRAINED && sf_down_is_due(t)))
		fence->drain.objection = sf_objection_quoting(SF_OBJECTION_NO_ANSWER, t->answers.failure);
	forget_table(t);
	t->call_has_failed = true;
	t->result = SF_CALL_NONE;
}

static void take_answer(turn *t, enum sf_seen reason)
{
	t->fence->seen.reason = reason;
	t->fence->calls.unanswered = SF_CHANGE_NONE;
	t->fence->calls.failures = 0;
	if (t->result == SF_CALL_NODE_CHANGED)
		t->result = SF_CALL_NONE;
}

static void end_drain(turn *t, struct sf_drain_end *end, double through, enum sf_ending ending)
{
	const struct sf_node_drain *drain = &t->fence->drain;
	enum sf_action done = drain->downed ? SF_ACTION_DOWNED : drain->drained ? SF_ACTION_DRAINED : SF_ACTION_NONE;

	*end = (struct sf_drain_end){ SF_MAX(end->through, through), ending, done, drain->objection };
}

static void forget_reason(turn *t)
{
	t->fence->drain.reason[0] = t->fence->drain.previous[0] = '\0';
	t->fence->calls.unanswered = SF_CHANGE_NONE;
}

/* The reason is quoted, because the next hook's end makes Slurm overwrite it. */
static void hand_over(turn *t)
{
	enum sf_ending ending = SF_ENDING_REASON_LOST;

	sf_reading_shows_takeover(t, &ending);
	t->fence->drain.objection = sf_objection_quoting(SF_OBJECTION_NONE, t->answers.node->reason);
	end_drain(t, &t->fence->takeover, SF_MIN(t->now, t->fence->seen.at + SF_SHARED_SECONDS), ending);
	forget_reason(t);
	sf_reading_forget_earlier(t);
}

static void send_earlier(turn *t)
{
	t->fence->calls.unanswered = SF_CHANGE_EARLIER;
}

static void take_given_back(turn *t)
{
	take_answer(t, SF_SEEN_OTHERS);
}

/* Draining. */

static void begin_drain(turn *t)
{
	struct sf_node_fence *fence = t->fence;
	struct sf_node_drain *drain = &fence->drain;

	memset(&fence->calls, 0, sizeof(fence->calls));
	memset(&fence->reboot, 0, sizeof(fence->reboot));
	fence->calls.ration.earned_at = t->now;
	/* After a boot, a drain can begin before an older one's copies are back from ReportDir. It must outrank them.
	 */
	drain->revision = SF_MAX(drain->revision, t->date);
	drain->drained = drain->downed = false;
	drain->reboot = SF_REBOOT_NONE;
	drain->objection = drain->reboot_objection = SF_OBJECTION(NONE);
}

static void begin_drain_unread(turn *t)
{
	begin_drain(t);
	sf_reading_forget_earlier(t);
	memset(&t->fence->seen, 0, sizeof(t->fence->seen));
	t->answers.node = NULL;
}

static void send_reason(turn *t, enum sf_change change, const struct sf_objection *to_resume)
{
	struct sf_node_drain *drain = &t->fence->drain;

	if (!sf_reason_is(t->answers.node->reason, drain->previous))
		memcpy(drain->previous, drain->reason, sizeof(drain->previous));
	sf_node_compose_reason(t, to_resume, drain->reason);
	t->fence->calls.unanswered = change;
}

static void send_drain(turn *t)
{
	send_reason(t, SF_CHANGE_DRAIN, &SF_OBJECTION(NONE));
}

static void send_new_reason(turn *t)
{
	send_reason(t, SF_CHANGE_REASON, &SF_OBJECTION(NONE));
}

static void take_new_reason(turn *t)
{
	take_answer(t, SF_SEEN_OURS);
	t->fence->seen.drain = true;
}

static void take_drain(turn *t)
{
	take_new_reason(t);
	t->fence->drain.drained = true;
	t->fence->drain.objection = SF_OBJECTION(COLLECTING);
}

/* Downing. */

static void keep_objection(turn *t)
{
	t->fence->drain.objection = t->objection;
}

static void plan_to_ask(turn *t)
{
	struct sf_node_fence *fence = t->fence;

	fence->down.ask_at = t->now + (fence->drain.objection.kind == SF_OBJECTION_COLLECTING ? 0 : REPORTING_DELAY);
	fence->down.own_steps = t->answers.neighbours->own_steps;
	forget_table(t);
	if (sf_objection_class(&fence->drain.objection) == SF_OBJECTION_IS_LOCAL)
		fence->drain.objection = SF_OBJECTION(NONE);
}

static void want_sample(turn *t)
{
	t->fence->sample_wanted_at = t->now;
}

/* The next reading that allows DOWN has the job table read again, so it waits until both calls have been earned. */
static void stop_asking(turn *t)
{
	keep_objection(t);
	forget_table(t);
	t->fence->down.ask_at = 0;
	if (!t->fence->seen.forbids_down)
		t->fence->calls.recheck_at = t->now + 2 * (double)t->config->recheck_interval * t->jitter;
}

static void send_down(turn *t)
{
	const struct sf_slurm_jobs *jobs = t->answers.jobs;
	struct sf_node_drain *drain = &t->fence->drain;

	for (const struct sf_slurm_job *job = jobs->at; job < jobs->at + jobs->n; job++) {
		if (job->id == t->all.stuck->job && job->completing) {
			drain->ended_job = job->id;
			drain->ended_date = job->end_date;
		}
	}
	send_reason(t, SF_CHANGE_DOWN, &SF_OBJECTION(NONE));
	t->fence->down.sent_at = t->now;
}

static void take_down(turn *t)
{
	take_answer(t, SF_SEEN_OURS);
	t->fence->drain.downed = t->fence->seen.down = true;
	t->fence->drain.objection = SF_OBJECTION(NONE);
}

static void allow_another_down(turn *t)
{
	t->fence->drain.downed = false;
	t->fence->drain.objection = SF_OBJECTION(COLLECTING);
}

/* Returning. */

static void begin_return(turn *t)
{
	memset(&t->fence->resume, 0, sizeof(t->fence->resume));
	t->fence->drain.objection = SF_OBJECTION(NONE);
}

static void await_job_end(turn *t)
{
	t->fence->resume.quiet_since = 0;
	t->fence->drain.objection = SF_OBJECTION(JOB_ENDING);
}

static void begin_quiet(turn *t)
{
	t->fence->resume.quiet_since = t->now;
}

static void begin_check(turn *t)
{
	t->answers.checked_through = t->all.last_gone->gone_at;
}

static void plan_retry(turn *t)
{
	double longest = MOST_RETURN_INTERVALS * (double)t->config->recheck_interval;

	t->fence->resume.try_at = t->now + SF_DOUBLED(FIRST_RETURN_RETRY, t->fence->resume.tries, longest) * t->jitter;
	t->fence->resume.tries++;
}

static void postpone_return(turn *t)
{
	keep_objection(t);
	plan_retry(t);
}

static void forget_checks(turn *t)
{
	t->answers.checked_through = 0;
}

static void drop_timer(turn *t)
{
	t->fence->drain.resume_date = 0;
}

static void send_resume(turn *t)
{
	t->fence->calls.unanswered = SF_CHANGE_RESUME;
}

static void send_ok(turn *t)
{
	keep_objection(t);
	send_reason(t, SF_CHANGE_OK, &t->objection);
}

static void take_ok_for_now(turn *t)
{
	take_answer(t, SF_SEEN_OURS);
	plan_retry(t);
}

static void close_with_ok(turn *t)
{
	take_answer(t, SF_SEEN_OURS);
	end_drain(t, &t->fence->closing, t->fence->seen.at, SF_ENDING_MARKED_OK);
	t->fence->drain.found_in_service = false;
}

static void close_undrained(turn *t)
{
	end_drain(t, &t->fence->closing, t->now, SF_ENDING_UNDRAINED);
	forget_reason(t);
}

static void close_restored(turn *t)
{
	take_answer(t, SF_SEEN_OTHERS);
	end_drain(t, &t->fence->closing, t->fence->seen.at, SF_ENDING_RESTORED);
	forget_reason(t);
}

static void close_resumed(turn *t)
{
	double *resumed_at = t->fence->resumed_at;
	bool after_hang = sf_return_lifts_itself(t);

	if (!after_hang) {
		memmove(resumed_at, resumed_at + 1, (SF_MOST_RESUMES - 1) * sizeof(*resumed_at));
		resumed_at[SF_MOST_RESUMES - 1] = t->now;
	}
	take_answer(t, SF_SEEN_IN_SERVICE);
	t->fence->seen.drain = false;
	end_drain(t, &t->fence->closing, t->fence->seen.at,
		  after_hang ? SF_ENDING_RESUMED_AFTER_HANG : SF_ENDING_RESUMED);
	forget_reason(t);
}

#define SF_NODE_SAME SF_SAME_PHASE
#define ROW(event, from, to, change, effect) [SF_NODE_##event] = { from, SF_NODE_##to, change, SF_EFFECT_##effect }

static const struct sf_node_row rows[SF_NODE_EVENTS] = {
	/* clang-format off */
	/*  event                  from                 to           change              effect */
	ROW(HOOK_SEEN,             ANY,                 SAME,        expect_overwrite,   NONE),
	ROW(READING_DUE,           ANY,                 SAME,        NULL,               READ_NODE),
	ROW(WAS_READ,              ANY,                 SAME,        sf_reading_take,    NONE),
	ROW(CALL_FAILED,           ANY,                 SAME,        back_off,           NONE),
	ROW(TAKEN_OVER,            HELD,                FREE,        hand_over,          NONE),
	ROW(NO_WORK,               HELD | GIVING_BACK,  FREE,        forget_reason,      NONE),

	ROW(INCIDENT_OPENED,       FREE,                DRAINING,    begin_drain_unread, NONE),
	ROW(INCIDENT_FOLLOWS,      FREE | GIVING_BACK,  DRAINING,    begin_drain,        NONE),
	ROW(DRAIN_DUE,             DRAINING,            SAME,        send_drain,         CHANGE_NODE),
	ROW(DRAIN_ARRIVED,         DRAINING,            DRAINED,     take_drain,         NONE),
	ROW(REASON_DUE,            DRAINED,             SAME,        send_new_reason,    CHANGE_NODE),
	ROW(REASON_ARRIVED,        DRAINED,             SAME,        take_new_reason,    NONE),

	ROW(NEIGHBOURS_UNKNOWN,    DRAINED,             SAME,        NULL,               FIND_NEIGHBOURS),
	ROW(HOST_FORBIDS_DOWN,     DRAINED,             SAME,        keep_objection,     NONE),
	ROW(HOST_ALLOWS_DOWN,      DRAINED,             SAME,        plan_to_ask,        NONE),
	ROW(SAMPLE_STALE,          DRAINED,             SAME,        want_sample,        NONE),
	ROW(SITE_UNKNOWN,          DRAINED,             SAME,        NULL,               READ_SITE),
	ROW(JOBS_UNKNOWN,          DRAINED,             SAME,        NULL,               READ_JOBS),
	ROW(SLURM_FORBIDS_DOWN,    DRAINED,             SAME,        stop_asking,        NONE),
	ROW(DOWN_DUE,              DRAINED,             SAME,        send_down,          CHANGE_NODE),
	ROW(DOWN_ARRIVED,          DRAINED,             SAME,        take_down,          NONE),
	ROW(DOWN_WAS_LIFTED,       DRAINED,             SAME,        allow_another_down, NONE),

	ROW(ALL_CLEARED,           DRAINING | DRAINED,  RETURNING,   begin_return,       NONE),
	ROW(OPENED_AGAIN,          RETURNING | WAITING, DRAINING,    begin_return,       NONE),
	ROW(NEVER_DRAINED,         RETURNING,           FREE,        close_undrained,    NONE),
	ROW(LEFTOVERS_UNKNOWN,     RETURNING,           SAME,        NULL,               FIND_LEFTOVERS),
	ROW(JOB_STILL_ENDS,        RETURNING,           SAME,        await_job_end,      NONE),
	ROW(JOB_IS_QUIET,          RETURNING,           SAME,        begin_quiet,        NONE),
	ROW(CHECK_DUE,             RETURNING,           SAME,        begin_check,        RUN_CHECK),
	ROW(SLURMD_LOG_UNREAD,     RETURNING,           SAME,        NULL,               READ_SLURMD_LOG),
	ROW(RETURN_POSTPONED,      RETURNING | WAITING, WAITING,     postpone_return,    NONE),
	ROW(RETRY_DUE,             WAITING,             RETURNING,   forget_checks,      NONE),
	ROW(TIMER_UNSAFE,          RETURNING,           SAME,        drop_timer,         NONE),
	ROW(RESTORE_DUE,           RETURNING,           SAME,        send_earlier,       CHANGE_NODE),
	ROW(EARLIER_ARRIVED,       RETURNING,           FREE,        close_restored,     NONE),
	ROW(RESUME_DUE,            RETURNING,           SAME,        send_resume,        CHANGE_NODE),
	ROW(RESUME_ARRIVED,        RETURNING,           FREE,        close_resumed,      NONE),
	ROW(OK_DUE,                RETURNING,           SAME,        send_ok,            CHANGE_NODE),
	ROW(OK_ARRIVED,            RETURNING,           FREE,        close_with_ok,      NONE),
	ROW(OK_ARRIVED_FOR_NOW,    RETURNING,           WAITING,     take_ok_for_now,    NONE),

	ROW(OTHERS_REASON_AT_RISK, FREE,                GIVING_BACK, NULL,               NONE),
	ROW(GIVE_BACK_DUE,         GIVING_BACK,         SAME,        send_earlier,       CHANGE_NODE),
	ROW(GIVEN_BACK,            GIVING_BACK,         SAME,        take_given_back,    NONE),
	ROW(OTHERS_REASON_SAFE,    GIVING_BACK,         FREE,        NULL,               NONE),
	/* clang-format on */
};

unsigned sf_node_event_phases(int event)
{
	return rows[event].from;
}

struct sf_transition sf_node_step(turn *t)
{
	struct sf_node_drain *drain = &t->fence->drain, before;

	sf_turn_sum_up(t);

	enum sf_node_event event = sf_node_decide(t);
	const struct sf_node_row *row = &rows[event];

	if (!(row->from & SF_PHASE(drain->phase)))
		return (struct sf_transition){ 0 };
	memcpy(&before, drain, offsetof(struct sf_node_drain, earlier));
	if (row->to != SF_SAME_PHASE)
		drain->phase = (enum sf_node_phase)row->to;
	return sf_turn_fire(t, row, (int)event, &before);
}

struct sf_slurm_update sf_node_update(const struct sf_node_fence *fence)
{
	const struct sf_node_drain *drain = &fence->drain;
	int64_t timer = drain->resume_date ? SF_MAX(drain->resume_date - fence->seen.date, 1) : 0;

	/* slurmdbd records a reason, and slurmctld takes a timer, only if a state comes with it. */
	switch (fence->calls.unanswered) {
	case SF_CHANGE_DOWN:
		return (struct sf_slurm_update){ SF_SLURM_DOWN, drain->reason, 0 };
	case SF_CHANGE_OK:
		return (struct sf_slurm_update){ timer || !fence->seen.drain ? SF_SLURM_DRAIN : SF_SLURM_REASON,
						 drain->reason, timer };
	case SF_CHANGE_EARLIER:
		return (struct sf_slurm_update){ SF_SLURM_DRAIN, drain->earlier, timer };
	case SF_CHANGE_RESUME:
		return (struct sf_slurm_update){ SF_SLURM_RESUME, NULL, 0 };
	default:
		return (struct sf_slurm_update){ SF_SLURM_DRAIN, drain->reason, 0 };
	}
}

void sf_node_take_copy(struct sf_node_fence *fence, const struct sf_incident_state *incident,
		       const struct sf_node_drain *copy)
{
	struct sf_node_drain *drain = &fence->drain;
	bool held = sf_node_is_held(copy->phase), booted = incident->opened_at == 0;

	if (incident->admin_took_over || incident->phase == SF_INCIDENT_CLOSED || (!held && !booted))
		return;
	fence->seen.at = SF_MAX(fence->seen.at, incident->opened_at);
	if (copy->revision < drain->revision)
		return;
	memcpy(drain, copy, offsetof(struct sf_node_drain, earlier) + strlen(copy->earlier) + 1);
	drain->phase = copy->drained && copy->phase == SF_NODE_DRAINED ? SF_NODE_DRAINED : SF_NODE_DRAINING;
	drain->objection = SF_OBJECTION(COLLECTING);
	/* After a boot, nobody has seen the mount answer. */
	drain->found_in_service &= !booted;
	drain->reboot = booted ? sf_reboot_phase_after_boot(copy->reboot) : copy->reboot;
	fence->seen.drain = copy->drained;
	fence->seen.down = copy->downed;
	/* The copy has no times. DOWN and the request for a reboot each came with a sample. */
	fence->reboot.since = booted ? 0 : incident->sampled_at;
	fence->down.sent_at = copy->downed ? fence->reboot.since : 0;
	fence->seen.reason = copy->drained ? SF_SEEN_OURS : SF_SEEN_NOTHING;
	fence->from_copy = true;
}

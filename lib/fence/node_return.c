/* The rows that end a drain whose incidents have all cleared. */
#include "lib/fence/node_rows.h"

/* The conditions. */

static bool resume_is_wanted(const turn *t)
{
	return t->config->auto_resume || t->fence->drain.lifts_itself;
}

static bool opened_again(const turn *t)
{
	return t->all.newest_open && !t->fence->calls.unanswered;
}

static bool must_check(const turn *t)
{
	return ready_to_return(t) && resume_is_wanted(t) && t->config->resume_check_program[0] &&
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
	return may_return(t) && resume_is_wanted(t) && !sf_rules_last_resume_objection(t) &&
	       (!t->config->resume_check_program[0] || t->checked_through >= t->all.last_gone->gone_at);
}

static bool may_mark_ok(const turn *t)
{
	/* With no objection, only the site's check is missing for a RESUME. */
	return may_return(t) && (!resume_is_wanted(t) || sf_rules_last_resume_objection(t));
}

static bool return_has_arrived(const turn *t)
{
	return t->fence->calls.unanswered >= SF_NODE_SEND_OK;
}

/* The changes. */

static void begin_check(turn *t)
{
	t->checked_through = t->all.last_gone->gone_at;
}

/* The next three write the note that the incidents get once the change has arrived. */

static void prepare_restore(turn *t)
{
	sf_note_set(&t->fence->closing.note, SF_ACTION_RESTORED,
		    "%s. The node has its earlier reason back, and stays out of service.", done_so_far(t));
}

static void prepare_resume(turn *t)
{
	sf_note_set(&t->fence->closing.note, SF_ACTION_RESUMED, "%s, and resumed once %s.", done_so_far(t),
		    t->fence->drain.lifts_itself ? "the hang had ended" : "it had cleared");
}

static void prepare_ok(turn *t)
{
	t->fence->drain.resume_refused = resume_is_wanted(t);
	choose_reason(t);
	if (resume_is_wanted(t))
		sf_note_set(&t->fence->closing.note, action_so_far(t), "%s. Not resumed: %s.", done_so_far(t),
			    sf_rules_last_resume_objection(t));
	else
		sf_note_set(&t->fence->closing.note, action_so_far(t), "%s. The node waits to be resumed.",
			    done_so_far(t));
}

static void end_drain(turn *t)
{
	double *resumed_at = t->fence->resumed_at;

	close_incidents(t, t->fence->seen.at, "");
	if (t->fence->calls.unanswered != SF_NODE_SEND_OK)
		forget_reason(t);
	if (t->fence->calls.unanswered == SF_NODE_SEND_RESUME && !t->fence->drain.lifts_itself) {
		memmove(resumed_at, resumed_at + 1, (SF_MOST_RESUMES - 1) * sizeof(*resumed_at));
		resumed_at[SF_MOST_RESUMES - 1] = t->now;
	}
	t->fence->calls.unanswered = SF_NODE_NO_EFFECT;
	t->fence->calls.retry_at = 0;
}

const struct sf_node_row sf_node_return_rows[] = {
	/* clang-format off */
	/*  from       event           when                to          change              effect */
	ROW(RETURNING, TICK,           opened_again,       DRAINING,   NULL,               NO_EFFECT),
	ROW(RETURNING, TICK,           must_check,         SAME,       begin_check,        RUN_CHECK),
	ROW(RETURNING, TICK,           may_restore,        SAME,       prepare_restore,    SEND_EARLIER),
	ROW(RETURNING, TICK,           may_resume,         SAME,       prepare_resume,     SEND_RESUME),
	ROW(RETURNING, TICK,           may_mark_ok,        SAME,       prepare_ok,         SEND_OK),
	ROW(RETURNING, WAS_CHANGED,    return_has_arrived, IN_SERVICE, end_drain,          NO_EFFECT),
	/* clang-format on */
	{ 0 },
};

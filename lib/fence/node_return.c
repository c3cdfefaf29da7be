/*
 * How a drain ends once all its incidents have cleared. slurmctld answers a RESUME by giving the node new jobs at once,
 * even while the epilog of a job that our DOWN has released still runs. RESUME also calls off a reboot,
 * and undoes the drain that a failed prolog or epilog asked for. So before a RESUME we ask in this order:
 *
 *   the incidents -> the job's daemons and epilog -> ResumeCheckProgram -> the node's record -> slurmd's log
 */
#include "lib/fence/node_rules.h"

#define DAY 86400
/* slurmd looks only every ten seconds whether a job's steps have gone, and starts the epilog then. */
#define QUIET_SECONDS 15

bool sf_return_lifts_itself(const turn *t)
{
	return t->fence->drain.found_in_service && !t->all.steps && !t->steps_waiting;
}

static bool resume_is_wanted(const turn *t)
{
	return !t->fence->drain.earlier[0] && (t->config->auto_resume || sf_return_lifts_itself(t));
}

static struct sf_objection standing_objection(const turn *t)
{
	const struct sf_node_fence *fence = t->fence;

	if (!fence->drain.earlier_known)
		return SF_OBJECTION(OTHERS_DRAIN);
	if (t->all.open)
		return SF_OBJECTION(OTHER_INCIDENT);
	if (!sf_return_lifts_itself(t) && fence->resumed_at[0] > 0 && t->now - fence->resumed_at[0] < DAY)
		return SF_OBJECTION(FLAPPING);
	return SF_OBJECTION(NONE);
}

static bool may_resume(const turn *t)
{
	return resume_is_wanted(t) && !standing_objection(t).kind;
}

/* Putting ResumeAfter back leads to a resume too. */
static bool must_outlast_job(const turn *t)
{
	return t->all.steps && (may_resume(t) || t->fence->drain.resume_date);
}

/* Unless a DOWN has ended the job, slurmctld knows of its other steps, and starts nothing in their place. */
static bool job_is_ending(const turn *t)
{
	const struct sf_leftovers *leftovers = t->answers.leftovers;

	return leftovers->ending || (leftovers->other_steps && (t->fence->down.sent_at > 0 || t->fence->seen.down));
}

/* What the node's record asks us to wait for. After a boot, the watcher starts before slurmd has registered. */
static struct sf_objection reason_to_wait(const turn *t)
{
	const struct sf_slurm_node *node = t->answers.node;

	if (node->reboot_issued || (node->reboot_requested && may_resume(t)))
		return SF_OBJECTION(REBOOT_PENDING);
	return node->completing && must_outlast_job(t) ? SF_OBJECTION(JOB_ENDING) : SF_OBJECTION(NONE);
}

static bool check_is_due(const turn *t)
{
	return may_resume(t) && t->config->resume_check_program[0] &&
	       t->answers.checked_through < t->all.last_gone->gone_at;
}

static struct sf_objection last_objection(const turn *t)
{
	const struct sf_node_answers *answers = &t->answers;

	if (standing_objection(t).kind)
		return standing_objection(t);
	if (answers->node->invalid)
		return SF_OBJECTION(INVALID);
	if (answers->node->powering_down)
		return SF_OBJECTION(POWER_DOWN_PENDING);
	if (answers->check == SF_OUTCOME_BAD)
		return sf_objection_quoting(SF_OBJECTION_CHECK_FAILED, answers->check_failure);
	if (answers->slurmd_log == SF_OUTCOME_UNKNOWN)
		return sf_objection_quoting(SF_OBJECTION_CHECK_FAILED, answers->failure);
	return answers->slurmd_log == SF_OUTCOME_BAD ? SF_OBJECTION(SCRIPT_FAILED) : SF_OBJECTION(NONE);
}

/* Had our DOWN not cancelled it, the timer would have fired by now, and a failed epilog could then drain the node. */
static bool timer_has_run_out(const turn *t)
{
	return t->fence->drain.resume_date && t->fence->drain.resume_date <= t->fence->seen.date;
}

static enum sf_node_event choose_change(turn *t)
{
	if (timer_has_run_out(t) && t->answers.slurmd_log != SF_OUTCOME_GOOD)
		return t->answers.slurmd_log ? SF_NODE_TIMER_UNSAFE : SF_NODE_SLURMD_LOG_UNREAD;
	if (t->fence->drain.earlier[0])
		return SF_NODE_RESTORE_DUE;
	if (!resume_is_wanted(t))
		return sf_turn_object(t, SF_NODE_OK_DUE, SF_OBJECTION(NONE));

	struct sf_objection objection = last_objection(t);

	if (!objection.kind)
		return t->answers.slurmd_log ? SF_NODE_RESUME_DUE : SF_NODE_SLURMD_LOG_UNREAD;
	if (sf_objection_class(&objection) == SF_OBJECTION_IS_PASSING && sf_node_reason_is_current(t, &objection))
		return sf_turn_object(t, SF_NODE_RETURN_POSTPONED, objection);
	return sf_turn_object(t, SF_NODE_OK_DUE, objection);
}

static enum sf_node_event decide_with_slurm(turn *t)
{
	const struct sf_slurm_node *node = sf_turn_fresh_reading(t);

	if (check_is_due(t))
		return sf_turn_may_call(t, 2, SF_KEEP_NONE) ? SF_NODE_CHECK_DUE : SF_NODE_NOTHING;
	if (!node || !sf_turn_affords(t, 1, SF_KEEP_NONE))
		return sf_turn_may_call(t, 2, SF_KEEP_NONE) ? SF_NODE_READING_DUE : SF_NODE_NOTHING;
	if (reason_to_wait(t).kind)
		return sf_turn_object(t, SF_NODE_RETURN_POSTPONED, reason_to_wait(t));
	return choose_change(t);
}

enum sf_node_event sf_return_decide(turn *t)
{
	const struct sf_node_fence *fence = t->fence;
	enum sf_seen reason = fence->seen.reason;

	if (t->steps_waiting)
		return SF_NODE_NOTHING;
	/* Slurm's own drain would undo a change that came before it. */
	if (sf_overwrite_may_come(t))
		return sf_overwrite_check_is_due(t) && sf_turn_may_call(t, 1, SF_KEEP_FOR_RETURN) ?
			       SF_NODE_READING_DUE :
			       SF_NODE_NOTHING;
	if (reason == SF_SEEN_NOTHING || reason == SF_SEEN_IN_SERVICE || reason == SF_SEEN_OTHERS) {
		if (sf_turn_fresh_reading(t))
			return SF_NODE_NEVER_DRAINED;
		return sf_turn_may_call(t, 1, SF_KEEP_NONE) ? SF_NODE_READING_DUE : SF_NODE_NOTHING;
	}
	if (!must_outlast_job(t))
		return decide_with_slurm(t);
	if (!t->answers.leftovers)
		return SF_NODE_LEFTOVERS_UNKNOWN;
	if (job_is_ending(t))
		return fence->resume.quiet_since > 0 || fence->drain.objection.kind != SF_OBJECTION_JOB_ENDING ?
			       SF_NODE_JOB_STILL_ENDS :
			       sf_node_decide_recheck(t);
	if (fence->resume.quiet_since == 0)
		return SF_NODE_JOB_IS_QUIET;
	return t->now < fence->resume.quiet_since + QUIET_SECONDS ? SF_NODE_NOTHING : decide_with_slurm(t);
}

/* The node is read first, so that ResumeCheckProgram does not run on a node that someone has put back to work. */
enum sf_node_event sf_return_decide_retry(turn *t)
{
	if (t->now < t->fence->resume.try_at)
		return sf_node_decide_recheck(t);
	if (!sf_turn_fresh_reading(t))
		return sf_turn_may_call(t, 3, SF_KEEP_NONE) ? SF_NODE_READING_DUE : SF_NODE_NOTHING;
	return reason_to_wait(t).kind ? sf_turn_object(t, SF_NODE_RETURN_POSTPONED, reason_to_wait(t)) :
					SF_NODE_RETRY_DUE;
}

/* Invariants 1, 3 and 5, which hold for every change of a node. */
#include "tests/sim/judge/record.h"

#define FRESH_SECONDS 10

void judge_any_change(int node, const char *reason)
{
	struct node_record *record = &records.nodes[node];
	bool puts_back = reason && (!is_our_reason(reason) || is_stale_reason(node, reason)), allowed = puts_back;
	const struct incident_record *named = reason && !puts_back ? incident_in(node, reason) : NULL;

	records.nodes[node].resume_unanswered = false;
	if (record->last.process != world.running->id || !record->last_is_unspent ||
	    record->kept.at != record->last.at ||
	    (world.time - record->last.at > FRESH_SECONDS + 1 && !world.running->hindered))
		violated("3", "%s is changed without being read first", node_names[node]);
	if (puts_back && !is_our_reason(reason) && *reason && !has_reason(record->others_reason, reason))
		violated("5", "\"%s\" is put back, and is not the last reason that was read", reason);
	if (reason && !*reason)
		violated("5", "%s gets an empty reason", node_names[node]);
	if (reason && !puts_back && !named)
		violated("1", "%s is changed for another node's incident", node_names[node]);
	EACH_INCIDENT(one)
		allowed |= one->node == node && (named ? one == named : one->in_run) && !one->forbidden;
	if (!allowed)
		violated("3", "%s is changed for an incident that someone else has taken over", node_names[node]);
	/* Someone has come between the reading and the change. */
	if (record->hold.at >= record->last.at)
		record->hold.unseen = true;
	record->last_is_unspent = false;
	record->changer = world.running->id;
	record->changed_at = puts_back ? record->changed_at : world.time;
}

static void judge_putting_back(int node, enum change change, const char *reason, int64_t resume_after)
{
	const struct node_record *record = &records.nodes[node];
	int64_t wanted = record->hold.resume_date;
	double date = world.time + (double)resume_after;

	if (change != CHANGE_DRAIN)
		violated("5", "slurmdbd is not told that \"%s\" is back", reason);
	if (!record->hold.owed || !has_reason(reason, record->hold.reason) || world.booted > record->hold.at)
		return;
	/* A timer that has run out is as good as a RESUME, and may be left off if slurmd's log speaks against one. */
	if (wanted && wanted <= (int64_t)record->last.at && !resume_after &&
	    (log_has_failure(node, host_date() - (int64_t)(world.time - record->hold.at) - 1) ||
	     record->log_unreadable_at > record->hold.at || (world.script_failed_at[node] > 0 && world.highest_date)))
		return;
	if (wanted && wanted < (int64_t)record->last.at && resume_after &&
	    is_our_reason(world.slurm.nodes[node].reason))
		judge_script_failures(node, "ResumeAfter");
	if (wanted ? !resume_after || date < (double)wanted ||
			     date > fmax((double)wanted, world.time) + 2 * CALL_SECONDS + FRESH_SECONDS :
		     resume_after)
		violated("5", "\"%s\" is put back without its ResumeAfter", reason);
}

/* Our last reason says OK, and tells whether a resume was refused. */
static void judge_ok(int node)
{
	struct node_record *record = &records.nodes[node];

	if (is_flapping(record->sent_resumes))
		record->stays_out |= OUT_FLAPPING;
	if (record->last.node.power_down_requested || record->last.node.powering_down)
		record->stays_out |= OUT_POWER_DOWN;
	/* A clock that was set back makes an old line of slurmd's log look new. */
	if (world.script_failed_at[node] > 0 && world.highest_date &&
	    world.script_failure_reaches[node] + CALL_SECONDS >=
		    host_date() - (int64_t)(world.time - record->first_drained_at))
		record->stays_out |= OUT_SCRIPT_FAILED;
	EACH_INCIDENT(one)
		if (one->node == node && one->hang && one->in_run && is_hang_left_to_admin(one))
			record->stays_out |= OUT_FOR_SOMEONE;
	EACH_STEP(step) {
		if (step->node == node && is_left_to_admin(step) && step->found > 0)
			record->stays_out |= OUT_FOR_SOMEONE;
		else if (step->node == node && step->pace != PACE_GONE && was_known(step, record->last.at))
			violated("4", "the tag is OK while step %u.%d is stuck", step->job->id, step->number);
	}
	record->may_start_afresh = true;
}

void judge_change(int node, enum change change, const char *reason, int64_t resume_after, bool answered)
{
	struct node_record *record = &records.nodes[node];

	judge_any_change(node, reason);
	if (change == CHANGE_DOWN)
		judge_down(node);
	/* The resume has taken DRAIN off, so the node is the administrator's, with our reason on it. */
	if (change == CHANGE_DOWN && record->outside_resumes > record->last.outside_resumes)
		note_stale_reason(record, reason);
	if (change == CHANGE_RESUME)
		judge_resume(node, answered);
	else if (!is_our_reason(reason))
		judge_putting_back(node, change, reason, resume_after);
	else if (strstr(reason, ":OK ") && !is_stale_reason(node, reason))
		judge_ok(node);
	if (resume_after && !is_slurms_reason(world.slurm.nodes[node].reason))
		judge_job_has_gone(node, "ResumeAfter");
	if (change != CHANGE_RESUME &&
	    (!is_our_reason(reason) || (change == CHANGE_DRAIN && is_stale_reason(node, reason))))
		record->put_back_at = world.time;
	record->may_start_afresh |= change == CHANGE_RESUME || record->put_back_at == world.time;
	if (change == CHANGE_DRAIN) {
		record->drained_at = world.time;
		if (model_in_service(&record->last.node))
			record->first_drained_at = world.time;
		record->drain_was_answered = answered;
	}
}

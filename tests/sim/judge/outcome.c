/* Invariants 6 and 9: what must come about once the faults have stopped. */
#include "tests/sim/judge/record.h"

static const struct incident_record *report_of(const struct step *step)
{
	const struct incident_record *found = NULL;

	EACH_INCIDENT(one)
		if ((one->steps >> step->number & 1) && one->report.there)
			found = one;
	return found;
}

/* Whether slurmctld's answers show that a DOWN would be harmless. */
static bool down_is_harmless(int node)
{
	static struct model after;
	const struct model_node *slurm = &world.slurm.nodes[node];

	after = world.slurm;
	/* slurmctld does not show which nodes a completing job has left. */
	for (int i = 0; i < after.job_count; i++)
		after.jobs[i].nodes |= after.jobs[i].awaited ? 1U << node : 0;
	model_down(&after, node, "", 0);
	for (int i = 0; i < after.job_count; i++)
		if (after.jobs[i].state != world.slurm.jobs[i].state)
			return false;
	return !world.site.power_saving && !slurm->reboot_requested && !slurm->power_down_requested &&
	       !slurm->powering_down;
}

static const char *missing_fence(int node)
{
	const struct model_node *slurm = &world.slurm.nodes[node];
	bool ours = false, all_stuck = true;

	EACH_STEP(step) {
		if (step->node != node || step->pace == PACE_GONE)
			continue;

		const struct incident_record *incident = report_of(step);

		if (!incident || incident->report.partial || incident->report.cleared || !incident->told_opened)
			return "a stuck step has no report";
		ours |= !is_left_to_admin(step);
		all_stuck &= !is_left_to_admin(step) && step->pace == PACE_STUCK && may_be_downed_for(step);
	}
	if (world.site.node_action == MAY_NOTHING)
		return NULL;
	/* While our reboot is under way, the node is left as it is. */
	if (ours && !slurm->reboot_issued &&
	    (!slurm->drain || !starts(slurm->reason, "Kill task failed:") || strstr(slurm->reason, ":OK ")))
		return "a step is stuck, and its node is not drained with our reason";
	if (ours && all_stuck && world.site.node_action == MAY_DOWN && !slurm->down &&
	    !(world.slurm.return_to_service && records.nodes[node].downed_at > records.nodes[node].out_since) &&
	    down_is_harmless(node))
		return "a job is stuck alone on its node, which is not down";
	EACH_INCIDENT(one)
		if (one->node == node && one->hang && one->hang == world.hang && one->in_run && !slurm->drain &&
		    !is_hang_left_to_admin(one))
			return "a mount hangs, and its node is not drained";
	return missing_reboot(node);
}

const char *judge_fenced(void)
{
	const char *missing = NULL;

	EACH_NODE(node)
		missing = missing ? missing : missing_fence(node);
	return missing;
}

static const char *missing_return(int node)
{
	const struct node_record *record = &records.nodes[node];
	const struct model_node *slurm = &world.slurm.nodes[node];

	if (model_in_service(slurm) || world.site.node_action == MAY_NOTHING)
		return NULL;
	if (record->hold.owed && !has_reason(slurm->reason, record->hold.reason))
		return "the tasks have gone, and someone else's reason is not back";
	/* A node that is resumed while it has jobs keeps the text of its reason. */
	if (is_our_reason(slurm->reason) &&
	    (fmax(record->resumed_at, record->out_since) >= record->changed_at || is_stale_reason(node, slurm->reason)))
		return NULL;
	if (is_our_reason(slurm->reason) && !strstr(slurm->reason, ":OK ") && !(record->stays_out & OUT_STALE_REPORT))
		return "the tasks have gone, and the node's reason does not say so";
	if (record->stays_out || !(is_our_reason(slurm->reason) || is_slurms_reason(slurm->reason)))
		return NULL;
	if (is_slurms_reason(slurm->reason))
		return "the tasks have gone, and the node has only Slurm's reason";
	if (world.site.auto_resume)
		return "the incidents have cleared, and the node is not resumed";
	return record->only_hangs && !world.step_count ? "the mount answers again, and its node is still drained" :
							 NULL;
}

const char *judge_returned(void)
{
	const char *missing = NULL;

	EACH_INCIDENT(one) {
		if (one->in_run)
			return "the tasks have gone, and an incident is not closed";
		if (one->report.there && (!one->report.cleared || !one->report.finished))
			return "the tasks have gone, and the report does not say so";
		if (one->report.there && !one->told_cleared && one->boot == world.boots)
			return "the tasks have gone, and NotifyProgram has not heard of it";
	}
	EACH_NODE(node)
		missing = missing ? missing : missing_return(node);
	return missing;
}

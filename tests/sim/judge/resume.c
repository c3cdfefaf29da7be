/* Invariants 4, 5 and 8: when a node may be resumed. */
#include "tests/sim/judge/record.h"

void judge_check(int node, bool passed)
{
	records.nodes[node].passed_check = passed ? world.running->id : 0;
}

void judge_log_reading(int node, bool readable)
{
	*(readable ? &records.nodes[node].log_read_at : &records.nodes[node].log_unreadable_at) = world.time;
}

bool is_flapping(const double resumes[3])
{
	return resumes[0] > 0 && world.time - resumes[0] < DAY + 10 * CALL_SECONDS;
}

void add_resume(double resumes[3])
{
	memmove(resumes, resumes + 1, 2 * sizeof(*resumes));
	resumes[2] = world.time;
}

/* Without cgroups, stepfence cannot see a slurmstepd that has no incident. */
static bool has_something_left(const struct step *step, double read_at)
{
	const struct job *job = step->job;
	bool hidden = !world.site.has_cgroups && job->has_other_step;

	EACH_STEP(other)
		hidden |= !world.site.has_cgroups && other->job == job && !was_known(other, read_at);
	return world.time < step->daemon_ends || (job->ended < read_at && job->epilog_ends == NEVER && !hidden);
}

void judge_job_has_gone(int node, const char *change)
{
	const struct node_record *record = &records.nodes[node];

	EACH_STEP(step) {
		if (step->node == node && was_known(step, record->last.at) &&
		    step->cleared > fmax(fmax(record->out_since, record->put_back_at), record->first_drained_at) &&
		    !is_left_to_admin(step) && has_something_left(step, record->last.at))
			violated("8", "%s while job %u still has a daemon or its epilog", change, step->job->id);
	}
}

void judge_script_failures(int node, const char *change)
{
	const struct node_record *record = &records.nodes[node];
	double failed_at = world.script_failed_at[node];

	if (world.site.has_slurmd_log && record->log_read_at < record->last.at)
		violated("5", "%s without a look at slurmd's log", change);
	if (world.site.has_slurmd_log && failed_at > fmax(record->out_since, record->first_drained_at) &&
	    failed_at > record->hold.read_at && failed_at < record->log_read_at)
		violated("5", "%s undoes the drain that a failed epilog asked for", change);
}

static bool is_only_for_hangs(int node)
{
	const struct node_record *record = &records.nodes[node];

	EACH_STEP(step)
		if (step->node == node && was_known(step, record->last.at) && step->queued > record->first_drained_at &&
		    step->queued > world.booted && !is_left_to_admin(step))
			return false;
	return world.site.drains_for_hangs && record->only_hangs;
}

void judge_resume(int node, bool answered)
{
	struct node_record *record = &records.nodes[node];
	const struct model_node *read = &record->last.node;
	bool for_hangs = is_only_for_hangs(node);

	if (!world.site.auto_resume && !for_hangs)
		violated("5", "RESUME against AutoResume");
	if (world.site.has_check && record->passed_check != world.running->id)
		violated("5", "RESUME, and ResumeCheckProgram has not passed");
	if (!for_hangs && record->resumes[0] > 0 && world.time - record->resumes[0] < DAY)
		violated("5", "a fourth RESUME within a day");
	if (is_held(node))
		violated("5", "RESUME lifts \"%s\"", record->hold.reason);
	if (read->invalid)
		violated("5", "RESUME of a node whose registration is invalid");
	if (read->reboot_requested || read->reboot_issued || read->power_down_requested)
		violated("5", "RESUME of a node that is to be rebooted or powered down");
	EACH_STEP(step)
		if (step->node == node && was_known(step, record->last.at) && step->pace != PACE_GONE)
			violated("4", "RESUME while step %u.%d is stuck", step->job->id, step->number);
	judge_script_failures(node, "RESUME");
	judge_job_has_gone(node, "RESUME");
	add_resume(record->sent_resumes);
	record->resume_unanswered = !answered;
	record->resumer = answered && !for_hangs && !model_in_service(&world.slurm.nodes[node]) ? world.running->id : 0;
}

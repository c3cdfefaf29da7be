/* What the driver asks of slurmctld. */
#include "tests/sim/sim.h"

#include "lib/incident/reboot.h"

enum outcome { LOST, REPLY_LOST, ANSWERED };

/* Takes the request as far as slurmctld. Other things can happen on the way. */
static enum outcome send_call(const struct sf_slurm *slurm, const char *what)
{
	double left = slurm->deadline - sf_now();

	if (!survives() || left <= 0) {
		judge_unsent_call(node_named(slurm->node));
		return LOST;
	}
	judge_call(node_named(slurm->node));
	story_note(what);

	enum outcome outcome = is_hindered(world.controller_silent ? 1000 : world.odds.call) ?
				       !world.controller_silent && below(2) :
				       ANSWERED;

	if (strcmp(world.scripted_fault.what, what) == 0 && is_hindered(1000)) {
		outcome = world.scripted_fault.after_arrival ? REPLY_LOST : LOST;
		world.scripted_fault.what[0] = '\0';
	}
	pass_time(is_hindered(world.odds.call) ? left * 0.01 * below(90) : 0.02);
	if (!survives())
		return LOST;
	if (outcome != ANSWERED)
		TRACE("%s %s: %s", what, slurm->node, outcome == LOST ? "the call fails" : "the reply is lost");
	pass_time(0);
	return outcome;
}

static int finish_call(const struct sf_slurm *slurm, enum outcome outcome, struct sf_err *err)
{
	if (outcome != ANSWERED && !world.running->crashed && happens(world.odds.call ? 500 : 0))
		pass_time(SF_MAX(slurm->deadline - sf_now(), 0));
	return survives() && outcome == ANSWERED ? 0 : sf_fail(err, "no answer");
}

int sf_slurm_site(const struct sf_slurm *slurm, struct sf_slurm_site *site, struct sf_err *err)
{
	(void)slurm;
	site->powers_down = world.site.power_saving;
	return survives() && !is_hindered(world.odds.read) ? 0 : sf_fail(err, "libslurm hangs");
}

static void read_node(int index, struct sf_slurm_node *reading)
{
	const struct model_node *node = &world.slurm.nodes[index];

	reading->drain = node->drain;
	reading->down = node->down;
	reading->completing = model_count_completing(&world.slurm, index);
	reading->reboot_requested = node->reboot_requested;
	reading->reboot_issued = node->reboot_issued && !node->invalid;
	reading->powering_down = node->power_down_requested || node->powering_down;
	reading->empty = model_is_empty(&world.slurm, index);
	reading->invalid = node->invalid;
	reading->drain_lapsed = world.slurm.timeout_undrains && node->down && !node->drain &&
				strstr(node->reason, SF_REASON_REBOOT_TIMED_OUT);
	reading->reason_cut = false;
	reading->date = world.slurm.date;
	reading->reason_date = node->reason_date;
	reading->resume_date = node->resume_date;
	memcpy(reading->reason, node->reason, sizeof(node->reason));
	TRACE("read %s: %s%s%s%s \"%s\"", node_names[index],
	      node->down     ? "DOWN" :
	      reading->empty ? "IDLE" :
			       "MIXED",
	      node->drain ? "+DRAIN" : "", reading->completing ? "+COMPLETING" : "",
	      node->reboot_requested || node->reboot_issued ? "+REBOOT" : "", node->reason);
	judge_reading(index);
}

int sf_slurm_node(const struct sf_slurm *slurm, struct sf_slurm_node *reading, struct sf_err *err)
{
	enum outcome outcome = send_call(slurm, "read");

	if (outcome == ANSWERED)
		read_node(node_named(slurm->node), reading);
	return finish_call(slurm, outcome, err);
}

static int change_node(const struct sf_slurm *slurm, const struct sf_slurm_update *update, struct sf_err *err)
{
	static const char *const names[] = { "DRAIN", "DOWN", "REASON", "RESUME" };
	static const enum change changes[] = { CHANGE_DRAIN, CHANGE_DOWN, CHANGE_REASON, CHANGE_RESUME };
	int node = node_named(slurm->node);
	enum outcome outcome = send_call(slurm, names[update->change]);

	if (outcome == LOST)
		return finish_call(slurm, outcome, err);
	TRACE("%s %s \"%s\"%s", names[update->change], slurm->node, update->reason ? update->reason : "",
	      update->resume_after ? " with ResumeAfter" : "");
	judge_change(node, changes[update->change], update->reason, update->resume_after, outcome == ANSWERED);
	if (update->change == SF_SLURM_DRAIN)
		model_drain(&world.slurm, node, update->reason, update->resume_after);
	else if (update->change == SF_SLURM_DOWN)
		model_down(&world.slurm, node, update->reason, 0);
	else if (update->change == SF_SLURM_REASON)
		model_set_reason(&world.slurm, node, update->reason);
	else if (model_resume(&world.slurm, node))
		judge_own_resume(node);
	else
		outcome = REPLY_LOST;
	return finish_call(slurm, outcome, err);
}

int sf_slurm_change(const struct sf_slurm *slurm, const struct sf_slurm_update *update, struct sf_err *err)
{
	const int node = node_named(slurm->node);
	const bool refuses = update->reason && strstr(update->reason, " resume=refused");
	const enum action action = update->change == SF_SLURM_DOWN ? ACTION_DOWN : ACTION_RESUME;
	const bool acts = update->change == SF_SLURM_DOWN || update->change == SF_SLURM_RESUME;

	if (acts || refuses)
		judge_attempt(node, acts ? action : ACTION_REFUSAL);
	if (change_node(slurm, update, err) < 0)
		return -1;
	if (acts)
		judge_answer(node, action);
	return 0;
}

int sf_slurm_reboot(const struct sf_slurm *slurm, struct sf_err *err)
{
	judge_attempt(node_named(slurm->node), ACTION_REBOOT);

	enum outcome outcome = send_call(slurm, "reboot");

	if (outcome != LOST) {
		TRACE("scontrol reboot %s", slurm->node);
		judge_reboot_request(node_named(slurm->node));
		model_request_reboot(&world.slurm, node_named(slurm->node));
	}
	if (finish_call(slurm, outcome, err) < 0)
		return -1;
	judge_answer(node_named(slurm->node), ACTION_REBOOT);
	return 0;
}

int sf_reboot_count_cluster(const struct sf_slurm *slurm, struct sf_cluster_count *count, struct sf_err *err)
{
	enum outcome outcome = send_call(slurm, "cluster");

	*count = (struct sf_cluster_count){ CLUSTER_NODES, world.others_fenced };
	if (outcome == ANSWERED)
		judge_cluster_count();
	return finish_call(slurm, outcome, err);
}

int sf_slurm_jobs(const struct sf_slurm *slurm, struct sf_slurm_jobs *jobs, struct sf_err *err)
{
	int node = node_named(slurm->node);
	enum outcome outcome = send_call(slurm, "jobs");

	jobs->n = 0;
	for (int i = 0; outcome == ANSWERED && i < world.slurm.job_count; i++) {
		const struct model_job *job = &world.slurm.jobs[i];

		if (job->id)
			jobs->at[jobs->n++] =
				(struct sf_slurm_job){ .id = job->id,
						       .het_id = job->het_id,
						       .listed = (job->awaited ? job->awaited : job->nodes) >> node & 1,
						       .active = model_is_active(job),
						       .completing = job->awaited,
						       .node_failed = job->state == MODEL_NODE_FAIL,
						       .end_date = job->end_date + sf_date() - world.slurm.date };
	}
	if (outcome == ANSWERED) {
		TRACE("read the jobs of %s", slurm->node);
		judge_table_reading(node);
	}
	return finish_call(slurm, outcome, err);
}

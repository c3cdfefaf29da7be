/* What the driver asks of slurmctld, of the node's processes and of the site's programs. */
#include "tests/sim/sim.h"

#include "lib/incident/capture.h"
#include "lib/incident/neighbours.h"
#include "lib/incident/notify.h"
#include "lib/incident/reboot.h"
#include "lib/incident/report.h"
#include "lib/incident/survivors.h"

enum outcome { LOST, REPLY_LOST, ANSWERED };

/* Takes the request as far as slurmctld. Other things can happen on the way. */
static enum outcome send_call(const struct sf_slurm *slurm, const char *what)
{
	double left = slurm->deadline - sf_now();

	if (!survives() || left <= 0)
		return LOST;
	judge_call(node_named(slurm->node));

	enum outcome outcome = world.controller_silent ? LOST : happens(world.odds.call) ? below(2) : ANSWERED;

	pass_time(happens(world.odds.call) ? left * 0.01 * below(90) : 0.02);
	if (!survives())
		return LOST;
	if (outcome != ANSWERED)
		TRACE("%s %s: %s", what, slurm->node, outcome == LOST ? "the call fails" : "the reply is lost");
	return outcome;
}

static int finish_call(const struct sf_slurm *slurm, enum outcome outcome, struct sf_err *err)
{
	if (outcome != ANSWERED && !world.running->crashed && below(2))
		pass_time(SF_MAX(slurm->deadline - sf_now(), 0));
	return survives() && outcome == ANSWERED ? 0 : sf_fail(err, "no answer");
}

int sf_slurm_site(const struct sf_slurm *slurm, struct sf_slurm_site *site, struct sf_err *err)
{
	(void)slurm;
	site->contain = world.contain;
	return survives() ? 0 : sf_fail(err, "crashed");
}

int sf_slurm_node(const struct sf_slurm *slurm, struct sf_slurm_node *reading, struct sf_err *err)
{
	const struct node *node = node_named(slurm->node);
	enum outcome outcome = send_call(slurm, "read");

	if (outcome == ANSWERED) {
		reading->drain = node->slurm.drain;
		reading->down = node->slurm.down;
		reading->rebooting = node->slurm.reboot_requested || node->slurm.reboot_issued;
		reading->powering_down = node->slurm.power_down;
		reading->empty = model_is_empty(&node->slurm);
		reading->drain_lapsed = world.timeout_undrains && reading->down && !reading->drain &&
					strstr(node->slurm.reason, SF_REBOOT_TIMED_OUT);
		reading->reason_cut = false;
		memcpy(reading->reason, node->slurm.reason, sizeof(node->slurm.reason));
		TRACE("read %s: %s%s%s \"%s\"", node->name,
		      reading->down  ? "DOWN" :
		      reading->empty ? "IDLE" :
				       "MIXED",
		      reading->drain ? "+DRAIN" : "", reading->rebooting ? "+REBOOT" : "", reading->reason);
		judge_reading(node);
	}
	return finish_call(slurm, outcome, err);
}

int sf_slurm_change(const struct sf_slurm *slurm, enum sf_slurm_change change, const char *reason, struct sf_err *err)
{
	static const char *const names[] = { "DRAIN", "DOWN", "set the reason of", "RESUME" };
	struct node *node = node_named(slurm->node);
	enum outcome outcome = send_call(slurm, names[change]);

	if (outcome == LOST)
		return finish_call(slurm, outcome, err);
	TRACE("%s %s \"%s\"", names[change], node->name, reason ? reason : "");
	judge_change(node, change, reason, outcome == ANSWERED);
	if (change == SF_SLURM_DRAIN)
		model_drain(&node->slurm, reason);
	else if (change == SF_SLURM_DOWN)
		model_down(&node->slurm, reason);
	else if (change == SF_SLURM_REASON)
		model_set_reason(&node->slurm, reason);
	else if (!model_resume(&node->slurm))
		outcome = REPLY_LOST;
	return finish_call(slurm, outcome, err);
}

int sf_slurm_reboot(const struct sf_slurm *slurm, struct sf_err *err)
{
	struct node *node = node_named(slurm->node);
	enum outcome outcome = send_call(slurm, "reboot");

	if (outcome != LOST) {
		TRACE("scontrol reboot %s", node->name);
		judge_reboot_request(node);
		if (!node->slurm.power_down)
			model_request_reboot(&node->slurm);
	}
	return finish_call(slurm, outcome, err);
}

int sf_reboot_count_cluster(const struct sf_slurm *slurm, struct sf_cluster_count *count, struct sf_err *err)
{
	enum outcome outcome = send_call(slurm, "count the cluster for");

	*count = (struct sf_cluster_count){ CLUSTER_NODES, world.others_fenced };
	if (outcome == ANSWERED)
		brakes_count();
	return finish_call(slurm, outcome, err);
}

int sf_slurm_jobs(const struct sf_slurm *slurm, struct sf_slurm_jobs *jobs, struct sf_err *err)
{
	const struct node *node = node_named(slurm->node);
	enum outcome outcome = send_call(slurm, "read the jobs of");

	jobs->n = 0;
	for (int i = 0; outcome == ANSWERED && i < MODEL_JOBS; i++) {
		const struct model_job *job = &node->slurm.jobs[i];

		if (job->state != MODEL_ENDED)
			jobs->at[jobs->n++] =
				(struct sf_slurm_job){ job->id, job->state != MODEL_COMPLETING,
						       job->state == MODEL_COMPLETING, node->jobs[i].end_date };
	}
	if (outcome == ANSWERED) {
		TRACE("read the jobs of %s", node->name);
		judge_jobs_reading(node);
	}
	return finish_call(slurm, outcome, err);
}

int sf_slurm_job(const struct sf_slurm *slurm, uint32_t id, struct sf_slurm_job *job, struct sf_err *err)
{
	struct sf_slurm_jobs all;
	int status = sf_slurm_jobs(slurm, &all, err);

	*job = (struct sf_slurm_job){ .id = id };
	for (size_t i = 0; i < all.n; i++)
		*job = all.at[i].id == id ? all.at[i] : *job;
	return status;
}

static enum sf_progress progress_of(const struct sf_incident *incident)
{
	enum sf_progress progress = SF_PROGRESS_GONE;

	SF_EACH(one, incident->steps)
		progress = SF_MIN(progress, step_of(one->process)->progress);
	return progress;
}

enum sf_progress sf_survivors_sample(struct sf_incident *incident)
{
	struct sf_hangs *hangs = &incident->evidence.hangs;

	if (survives())
		pass_time(SF_SAMPLE_GAP);
	/* Copying a hang takes time, and only reboots look at it. */
	if (world.config.reboot_causes != SF_UNSET && (hangs->n || SF_GROW(*hangs))) {
		hangs->at->diagnosis = incident->evidence.diagnosis;
		hangs->at->server.state = happens(world.odds.read) ? SF_SERVER_UNKNOWN :
					  world.server_silent      ? SF_SERVER_SILENT :
								     SF_SERVER_ANSWERS;
		hangs->at->server.name[0] = 's';
		brakes_sample(incident);
	}
	sf_incident_sum_up(incident);
	return progress_of(incident);
}

enum sf_progress sf_capture(struct sf_incident *incident, const struct sf_config *config, double seconds)
{
	struct sf_evidence *evidence = &incident->evidence;

	(void)config;
	if (survives())
		pass_time(happens(world.odds.read) ? SF_MAX(seconds - SF_SAMPLE_GAP, 0) : 0.3);
	evidence->taken = true;
	evidence->waiting = (int64_t)incident->steps.n;
	evidence->diagnosis.cause = step_of(incident->steps.at[0].process)->cause;
	return sf_survivors_sample(incident);
}

enum sf_tristate sf_survivors_remain(const struct sf_incident *incident)
{
	enum sf_tristate remain = !survives() || happens(world.odds.read)   ? SF_UNKNOWN :
				  progress_of(incident) == SF_PROGRESS_GONE ? SF_NO :
									      SF_YES;

	if (remain == SF_UNKNOWN && !world.running->crashed)
		TRACE("the cgroups of job %d cannot be read", (int)incident->state.job);
	judge_count(incident, remain);
	return remain;
}

enum sf_step_age sf_step_age(const struct sf_incident *incident, const struct sf_stuck_step *stuck)
{
	const struct step *step = step_of(stuck->process);

	if (step->began - world.booted <= incident->state.opened_at)
		return SF_STEP_OLDER;
	return step->run == step_of(incident->steps.at[0].process)->run ? SF_STEP_NEWER : SF_STEP_OF_LATER_RUN;
}

static bool is_in_open_incident(const struct step *step)
{
	const struct sf_incident *incident = store_incident_of(step, false);

	return incident && !incident->state.cleared;
}

static void add_neighbour(const struct node *node, uint32_t job, struct sf_neighbours *neighbours)
{
	bool stuck = false;

	EACH_STEP(step)
		stuck |= step->node == node && step->job == job && is_in_open_incident(step);
	if (stuck)
		neighbours->own_steps = true;
	else
		sf_neighbours_add(neighbours, job);
}

void sf_neighbours_find(const char *name, struct sf_neighbours *neighbours)
{
	const struct node *node = node_named(name);
	const struct sf_incident *stuck = NULL;
	bool listed = survives() && world.has_cgroups && !happens(world.odds.read);

	neighbours->n = 0;
	neighbours->own_steps = false;
	neighbours->only_stuck_job = 0;
	EACH_STEP(step) {
		const struct sf_incident *incident = store_incident_of(step, false);

		if (!listed || step->node != node || !is_in_open_incident(step) || incident == stuck)
			continue;
		neighbours->only_stuck_job = stuck ? 0 : step->job;
		stuck = stuck ? stuck : incident;
	}
	neighbours->unknown = happens(world.odds.read);
	for (int i = 0; listed && i < MODEL_JOBS; i++)
		if (node->slurm.jobs[i].state != MODEL_ENDED && node->jobs[i].has_healthy_step)
			add_neighbour(node, node->slurm.jobs[i].id, neighbours);
	EACH_STEP(step)
		if (listed && step->node == node && step->progress != SF_PROGRESS_GONE && !is_in_open_incident(step))
			add_neighbour(node, step->job, neighbours);
}

void sf_report_log(const struct sf_incident *incident)
{
	(void)incident;
	survives();
}

int sf_notify_incident(const struct sf_config *config, const char *event, const struct sf_incident *incident)
{
	(void)config, (void)event, (void)incident;
	return survives() && !happens(world.odds.write) ? 0 : -1;
}

int sf_resume_check(const struct sf_config *config, const struct sf_incident *incident, struct sf_err *err)
{
	(void)config;
	TRACE("ResumeCheckProgram runs for %s", incident->state.id);
	for (int part = 0; part < 2 && survives(); part++) {
		pass_time(below(15));
		if (world.odds.overlap && below(2))
			run_overlapping_event();
	}

	bool passed = survives() && below(4);

	judge_check(node_named(incident->node), passed);
	return passed ? 0 : sf_fail(err, "ResumeCheckProgram has failed");
}

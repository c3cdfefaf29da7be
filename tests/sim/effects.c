/* What the driver asks about the node's processes, and of the site's programs. */
#include "tests/sim/sim.h"

#include "lib/incident/capture.h"
#include "lib/incident/neighbours.h"
#include "lib/incident/notify.h"
#include "lib/incident/report.h"
#include "lib/incident/survivors.h"
#include "lib/slurm/slurmd_log.h"

static enum pace pace_of(const struct sf_incident *incident)
{
	enum pace pace = PACE_GONE;

	SF_EACH(one, incident->steps)
		pace = SF_MIN(pace, step_of(one->process)->pace);
	return pace;
}

enum sf_progress sf_survivors_sample(struct sf_incident *incident)
{
	static const enum sf_progress results[] = { SF_PROGRESS_UNMEASURED, SF_PROGRESS_SLOW, SF_PROGRESS_STUCK,
						    SF_PROGRESS_GONE };
	struct sf_blocked_places *blocked_places = &incident->evidence.blocked_places;
	enum sf_server_answer server = is_hindered(world.odds.read) ? SF_SERVER_UNKNOWN :
				       world.server_silent          ? SF_SERVER_SILENT :
								      SF_SERVER_CLIENT_AT_FAULT;

	if (survives())
		pass_time(SF_SAMPLE_GAP);
	/* Copying a hang takes time, and only reboots look at it. */
	if (world.site.reboot_causes && (blocked_places->n || SF_GROW(*blocked_places))) {
		blocked_places->at->diagnosis = incident->evidence.diagnosis;
		blocked_places->at->where = incident->evidence.where;
		blocked_places->at->server.answer = server;
		blocked_places->at->server.name[0] = 's';
	}
	sf_incident_sum_up(incident);
	story_note("sample");
	if (!world.running->crashed)
		judge_sample(report_for(incident).steps, pace_of(incident), server == SF_SERVER_CLIENT_AT_FAULT);
	return results[pace_of(incident)];
}

enum sf_progress sf_capture(struct sf_incident *incident, const struct sf_config *settings, double seconds)
{
	static const char *const causes[] = { "nfs", "localfs", "ptrace", "fuse" };
	struct sf_evidence *evidence = &incident->evidence;
	int64_t first = MOST_STEPS;

	(void)settings;
	story_note("capture");
	incident->survivors_complete = !is_hindered(world.stacks_time_out ? 1000 : world.odds.read);
	if (survives())
		pass_time(!incident->survivors_complete ? SF_MAX(seconds - SF_SAMPLE_GAP, 0) : 1.3);
	SF_EACH(one, incident->steps)
		first = SF_MIN(first, one->process);
	evidence->taken = true;
	evidence->waiting = (int64_t)incident->steps.n;
	evidence->diagnosis.cause = sf_cause_named(causes[step_of(first)->cause]);
	return sf_survivors_sample(incident);
}

enum sf_tristate sf_survivors_remain(const struct sf_incident *incident)
{
	enum sf_tristate remain = !survives() || is_hindered(world.odds.read) ? SF_UNKNOWN :
				  pace_of(incident) == PACE_GONE              ? SF_NO :
										SF_YES;

	if (remain == SF_UNKNOWN && !world.running->crashed)
		TRACE("the cgroups of job %d cannot be read", (int)incident->state.job);
	judge_count(node_named(incident->node), incident->state.id, remain == SF_NO);
	return remain;
}

enum sf_step_age sf_step_age(const struct sf_incident *incident, const struct sf_stuck_step *stuck)
{
	const struct step *step = step_of(stuck->process);

	if (step->began - world.booted <= incident->state.opened_at)
		return SF_STEP_OLDER;
	return step->job == step_of(incident->steps.at[0].process)->job ? SF_STEP_NEWER : SF_STEP_OF_LATER_RUN;
}

static bool is_in_open_incident(const struct step *step)
{
	const struct sf_incident *incident = store_incident_of(step, false);

	return incident && !incident->state.cleared;
}

static bool has_open_incident(const struct job *job)
{
	EACH_STEP(step)
		if (step->node == job->node && step->job->id == job->id && is_in_open_incident(step))
			return true;
	return false;
}

static bool has_free_daemon(const struct job *job)
{
	EACH_STEP(step)
		if (step->job == job && world.time < step->daemon_ends && !is_in_open_incident(step))
			return true;
	return other_step_runs(job);
}

void sf_neighbours_find(const char *name, struct sf_neighbours *neighbours)
{
	int node = node_named(name);

	neighbours->n = 0;
	neighbours->own_steps = false;
	neighbours->unknown = !survives() || is_hindered(world.odds.read);
	EACH_JOB(job) {
		bool has_step = world.site.has_cgroups && has_free_daemon(job);

		if (job->node != node || neighbours->unknown || !(has_step || epilog_runs(job)))
			continue;
		if (has_open_incident(job))
			neighbours->own_steps |= has_step;
		else
			sf_neighbours_add(neighbours, job->id);
	}
	judge_neighbours(node, !neighbours->n && !neighbours->unknown);
}

void sf_leftovers_find(const char *name, struct sf_leftovers *leftovers)
{
	*leftovers = (struct sf_leftovers){ .ending = !survives() || is_hindered(world.odds.read) };
	EACH_STEP(step) {
		const struct sf_incident *incident =
			step->node == node_named(name) ? store_incident_of(step, false) : NULL;

		if (!incident)
			continue;
		leftovers->ending |= world.time < step->daemon_ends || epilog_runs(step->job);
		leftovers->other_steps |= world.site.has_cgroups && other_step_runs(step->job);
		EACH_STEP(other)
			leftovers->other_steps |=
				world.site.has_cgroups && other->job == step->job && world.time < other->daemon_ends;
	}
}

enum sf_tristate sf_slurmd_script_failed(const struct sf_slurm *slurm, int64_t since, bool check_has_passed,
					 struct sf_err *err)
{
	int node = node_named(slurm->node);
	bool readable = survives() && !is_hindered(world.odds.read);

	(void)check_has_passed;
	judge_log_reading(node, readable);
	if (!readable) {
		sf_fail(err, "cannot read slurmd's log");
		return SF_UNKNOWN;
	}
	return world.site.has_slurmd_log && log_has_failure(node, since) ? SF_YES : SF_NO;
}

void sf_report_log(const struct sf_incident *incident)
{
	(void)incident;
	story_note("log");
	survives();
}

int sf_notify_incident(const struct sf_config *settings, const char *event, const struct sf_incident *incident)
{
	struct report report = report_for(incident);

	(void)settings;
	if (!survives() || is_hindered(world.notify_fails ? 1000 : world.odds.write)) {
		story_note("unheard");
		return -1;
	}
	story_note(event);
	judge_notification(&report, event);
	return 0;
}

void sf_notify_action(const struct sf_config *settings, const struct sf_fence_action *action)
{
	(void)settings;
	story_note(action->event);
	TRACE("NotifyProgram gets %s", action->event);
	judge_action_event(node_named(action->node), action->event, survives());
}

int sf_resume_check(const struct sf_config *settings, const struct sf_incident *incident, struct sf_err *err)
{
	(void)settings;
	TRACE("ResumeCheckProgram runs for %s", incident->state.id);
	story_note("check");
	for (int part = 0; part < 2 && survives() && world.odds.overlap; part++) {
		pass_time(below(15));
		if (below(2))
			run_overlapping_event();
	}

	bool passed = survives() && !world.check_fails;

	judge_check(node_named(incident->node), passed);
	return passed ? 0 : sf_fail(err, "the check has failed");
}

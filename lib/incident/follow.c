#include "lib/incident/follow.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/evidence/evidence.h"
#include "lib/incident/archive.h"
#include "lib/incident/down.h"
#include "lib/incident/fence.h"
#include "lib/incident/notify.h"
#include "lib/incident/settle.h"
#include "lib/incident/survivors.h"
#include "lib/jobs/spawn.h"

#include <errno.h>
#include <time.h>

/* The hook's time is shared out so that each stage still gets its turn when the one before it hangs. */
#define DRAIN_SECONDS 5.5
#define EVIDENCE_SECONDS 10.0
#define PUBLISH_SECONDS 1.5
#define WATCHER_SECONDS 45.0

/* slurmstepd sees within a second that the hook has ended, and then overwrites the reason. */
#define OVERWRITE_DELAY 3.0
#define LAST_OVERWRITE_DELAY 8.0
#define OVERWRITE_CHECKS 4
/* Lets the controller hear that a step has gone before we ask. */
#define SETTLING_DELAY 3.0
/* A slurmstepd may wait over a minute for its step's other nodes, and is not stuck for that. */
#define DAEMON_RESAMPLE 180.0
#define SLOW_RESAMPLE 20.0
#define FIRST_RETRY 4.0
#define PUBLISH_RETRY 60.0

struct course {
	struct sf_incident *incident;
	const struct sf_config *config;
	double deadline;
	bool in_hook;
	bool hooked; /* a hook runs, here or elsewhere, so Slurm is about to overwrite the reason */
	bool changed;
};

static void back_off(struct course *course, const struct sf_err *err)
{
	struct sf_incident *incident = course->incident;
	struct sf_schedule *schedule = &incident->schedule;

	schedule->ask_at =
		sf_now() + sf_back_off(FIRST_RETRY, schedule->failures++, (double)course->config->recheck_interval);
	if (incident->cleared || incident->fence.downed)
		sf_log(LOG_ERR, "incident %s: %s; will try again", incident->id, err->text);
	else
		sf_fence_note(incident, incident->fence.drained ? "drained" : "pending",
			      "%s: slurmctld's answer is missing, and stepfence keeps trying (%s).",
			      incident->fence.drained ? "Drained, not downed" : "Not drained yet", err->text);
}

static bool may_act(const struct course *course)
{
	return course->config->node_action != SF_NODE_ACTION_NONE && !course->incident->fence.released;
}

static void publish(struct course *course, double seconds)
{
	struct sf_schedule *schedule = &course->incident->schedule;
	struct sf_err err;

	if (!schedule->unpublished || sf_now() < schedule->publish_at)
		return;
	course->changed = true;
	if (sf_archive_publish(course->incident, course->config, seconds, &err) == 0)
		return;
	/* The hook is short of time, and the watcher is not. */
	schedule->publish_at = sf_now() + (course->in_hook ? OVERWRITE_DELAY * 2 : PUBLISH_RETRY);
	sf_log(LOG_ERR, "incident %s is kept in %s for now: %s", course->incident->id,
	       sf_incident_dir(course->incident).text, err.text);
}

static void notify(struct course *course, const char *event, bool *told)
{
	struct sf_err err;

	if (*told)
		return;
	course->changed = true;
	*told = sf_notify(course->config, event, sf_incident_document(course->incident), &err) == 0;
	if (course->incident->document)
		json_object_object_del(course->incident->document, "event");
}

/* With several steps, the first stock reason that we see may not be the last, so we give them all time. */
static void expect_overwrite(struct sf_incident *incident)
{
	bool several = sf_json_length(sf_json_get(incident->document, "steps")) > 1;

	incident->schedule.overwrite_at = sf_now() + (several ? LAST_OVERWRITE_DELAY : OVERWRITE_DELAY);
	incident->schedule.overwrite_checks = OVERWRITE_CHECKS;
}

/*
 * Looks again at growing intervals until Slurm's reason has come. From the second time on, the reading that goes before
 * our repair takes the place of a regular one.
 */
static void after_overwrite_check(struct sf_schedule *schedule, bool stock, double interval)
{
	schedule->overwrite_checks = stock ? 0 : schedule->overwrite_checks - 1;
	schedule->overwrite_at = sf_now() + (double)(128 >> (2 * SF_MAX(schedule->overwrite_checks, 0)));
	if (!stock || !schedule->repairs++)
		return;
	schedule->hurried |= sf_now() < schedule->repair_at;
	schedule->repair_at = sf_now() + interval;
	if (schedule->ask_at > sf_now() + SETTLING_DELAY)
		schedule->ask_at += interval;
}

/* A later hook reads the node too: in a moment Slurm will wipe out whatever the administrator has done. */
static bool must_look(const struct course *course)
{
	struct sf_spell spell;

	if (!course->incident->fence.drained)
		return course->hooked || sf_now() >= course->incident->schedule.ask_at;
	if (!course->hooked)
		return false;
	sf_spell_load(course->incident, &spell);
	return sf_now() - SF_MAX(spell.read_at, course->incident->schedule.missed_at) > SF_BURST_SECONDS;
}

static void drain(struct course *course, double seconds)
{
	struct sf_schedule *schedule = &course->incident->schedule;
	struct sf_err err;

	if (!may_act(course) || !must_look(course))
		return;
	course->changed = true;
	if (sf_fence_drain(course->incident, course->config, SF_MIN(course->deadline, sf_now() + seconds), &err) < 0) {
		schedule->missed_at = course->incident->fence.drained ? sf_now() : 0;
		back_off(course, &err);
	} else if (schedule->failures) {
		schedule->failures = 0;
		schedule->ask_at = 0;
	}
}

static void clear(struct course *course)
{
	struct sf_incident *incident = course->incident;

	incident->cleared = time(NULL);
	SF_SET(incident->progress, "%s", sf_progress_names[SF_PROGRESS_GONE]);
	incident->schedule.ask_at = 0;
	incident->schedule.unpublished = course->changed = true;
	sf_log(LOG_NOTICE, "incident %s on %s has cleared", incident->id, incident->node);
}

static void observe(struct course *course)
{
	struct sf_incident *incident = course->incident;
	struct sf_schedule *schedule = &incident->schedule;
	const struct sf_config *config = course->config;
	enum sf_progress before = sf_progress_named(incident->progress);
	double left = course->deadline - sf_now();

	if (incident->partial && left > SF_SAMPLE_GAP + 2) {
		sf_gather_evidence(incident, config,
				   course->in_hook ? SF_MIN(left, EVIDENCE_SECONDS) : 2 * EVIDENCE_SECONDS);
		sf_log(LOG_ERR, "incident %s on %s: job %lld.%s: %s", incident->id, incident->node,
		       (long long)incident->job, incident->step,
		       sf_json_text(sf_incident_document(incident), "verdict"));
	} else {
		bool following = !incident->partial && !course->in_hook;

		if (following && !sf_gather_any_survivor(incident))
			clear(course);
		if (!following || incident->cleared || sf_now() < schedule->sample_at)
			return;
		sf_gather_progress(incident);
	}

	enum sf_progress now = sf_progress_named(incident->progress);

	course->changed = true;
	schedule->sample_at = sf_now() + (now == SF_PROGRESS_STUCK      ? (double)config->recheck_interval :
					  now == SF_PROGRESS_UNMEASURED ? DAEMON_RESAMPLE :
									  SLOW_RESAMPLE);
	if (!schedule->failures &&
	    (before == SF_PROGRESS_GONE || (now == SF_PROGRESS_STUCK && before != SF_PROGRESS_STUCK)))
		schedule->ask_at = 0;
	sf_incident_save(incident);
}

static void decide(struct course *course)
{
	struct sf_incident *incident = course->incident;
	struct sf_schedule *schedule = &incident->schedule;
	SF_FREE struct sf_neighbours neighbours = { 0 };
	struct sf_err err;

	if (!may_act(course) || !incident->fence.drained || incident->partial)
		return;

	bool may_down = !incident->fence.downed && course->config->node_action == SF_NODE_ACTION_AUTO;
	bool expected = !course->in_hook && schedule->overwrite_checks > 0 && sf_now() >= schedule->overwrite_at;

	if (may_down || expected)
		sf_neighbours_find(incident, &neighbours);
	if (may_down) {
		bool any = neighbours.jobs.n || neighbours.unknown;

		if (!any && !schedule->failures &&
		    (schedule->had_neighbours || (schedule->had_steps && !neighbours.own_steps))) {
			schedule->ask_at = SF_MIN(schedule->ask_at, sf_now() + SETTLING_DELAY);
			schedule->held_by_node = false;
		}
		course->changed |= any != schedule->had_neighbours || neighbours.own_steps != schedule->had_steps;
		schedule->had_neighbours = any;
		schedule->had_steps = neighbours.own_steps;
	}

	/* Later hooks share one repair in each RecheckInterval. Once, what looks like the job's last need not wait. */
	bool overwritten =
		expected && (sf_now() >= schedule->repair_at || (!neighbours.own_steps && !schedule->hurried));

	if (sf_now() < schedule->ask_at && (!overwritten || schedule->failures))
		return;

	/* The hook leaves the reason alone, since Slurm is about to overwrite it. */
	bool outdated =
		schedule->ask_at == 0 || schedule->failures || incident->fence.downed || schedule->had_neighbours;
	struct sf_review review = { .neighbours = &neighbours,
				    /* A batch job that leaves a stuck child ends just after its hook. */
				    .decide = sf_now() >= schedule->ask_at ||
					      (!incident->fence.job_ended && !neighbours.own_steps),
				    .check_reason = overwritten || (!course->in_hook && outdated) };

	course->changed = true;
	if (sf_down_consider(incident, course->config, &review, course->deadline, &err) < 0) {
		back_off(course, &err);
		return;
	}
	if (overwritten || (expected && review.found_stock))
		after_overwrite_check(schedule, review.found_stock, (double)course->config->recheck_interval);
	schedule->failures = 0;
	if (review.decide)
		schedule->ask_at = sf_now() + (double)course->config->recheck_interval * sf_jitter();
}

static void settle(struct course *course)
{
	struct sf_incident *incident = course->incident;
	struct sf_schedule *schedule = &incident->schedule;
	struct sf_err err;

	if (incident->fence.settled || sf_now() < schedule->ask_at ||
	    (schedule->overwrite_checks == OVERWRITE_CHECKS && sf_now() < schedule->overwrite_at + OVERWRITE_DELAY))
		return;
	course->changed = true;
	if (may_act(course) && sf_settle(incident, course->config, &err) < 0) {
		back_off(course, &err);
		return;
	}
	incident->fence.settled = schedule->unpublished = true;
}

static void note_reboot(struct course *course)
{
	struct sf_incident *incident = course->incident;
	struct sf_schedule *old = &incident->schedule;

	if (strcmp(incident->boot, sf_boot_id().text) == 0)
		return;
	*old = (struct sf_schedule){ .told_opened = old->told_opened, .told_cleared = old->told_cleared };
	SF_SET(incident->boot, "%s", sf_boot_id().text);
	incident->opened_uptime = 0;
	course->changed = true;
	if (!incident->cleared) {
		incident->rebooted = true;
		clear(course);
	}
}

static void advance(struct course *course)
{
	struct sf_incident *incident = course->incident;

	note_reboot(course);
	course->hooked = sf_incident_take_steps(incident) || course->in_hook;
	if (course->hooked) {
		expect_overwrite(incident);
		course->changed = true;
	}
	/* A step that came while the incident was clearing keeps it open. */
	if (incident->partial && incident->cleared && !incident->rebooted && !incident->fence.settled)
		incident->cleared = 0;
	if (course->config->node_action == SF_NODE_ACTION_NONE)
		sf_fence_note(incident, "none", "None: NodeAction=none leaves the node to Slurm.");
	if (!incident->cleared) {
		drain(course, course->in_hook ? DRAIN_SECONDS : WATCHER_SECONDS / 2);
		/* So that a crash from here on leaves a trace, marked as partial. */
		if (incident->partial && !incident->schedule.captures)
			publish(course, course->in_hook ? PUBLISH_SECONDS / 2 : PUBLISH_SECONDS * 2);
		observe(course);
		/* The last chance to read an earlier reason, so a slow controller gets all the time that is left. */
		if (course->in_hook && !incident->fence.drained) {
			publish(course, PUBLISH_SECONDS);
			drain(course, WATCHER_SECONDS);
		}
	}
	if (incident->cleared)
		settle(course);
	else
		decide(course);
	if (!incident->partial || incident->cleared)
		notify(course, "incident_opened", &incident->schedule.told_opened);
	if (incident->cleared && (incident->fence.settled || incident->schedule.failures))
		notify(course, "incident_cleared", &incident->schedule.told_cleared);
	publish(course, course->in_hook ? PUBLISH_SECONDS : WATCHER_SECONDS / 3);
	if (course->in_hook)
		expect_overwrite(incident);
	if (course->changed)
		sf_incident_save(incident);
}

void sf_follow_from_hook(const struct sf_trigger *trigger, const struct sf_config *config, double deadline)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	/* Taken first if it is free, so that the watcher does not get in before us. */
	SF_CLOSE int lock = sf_lock(SF_LOCK_INCIDENT, trigger->job, 0, NULL);
	bool busy = lock < 0 && errno == EAGAIN;
	struct sf_err err;

	deadline -= PUBLISH_SECONDS;
	sf_incident_open(trigger, &incident);
	if (sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
	if (busy) {
		lock = sf_lock(SF_LOCK_INCIDENT, trigger->job, deadline - sf_now() - 2, NULL);
		/* Then the holder, or the watcher after it, finds the word that we left. */
		if (lock < 0)
			return;
		/* The incident has moved on meanwhile, and may even have cleared. */
		sf_incident_open(trigger, &incident);
	}
	advance(&(struct course){ .incident = &incident, .config = config, .deadline = deadline, .in_hook = true });
}

bool sf_follow_up(const char *name, const struct sf_config *config)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	const char *dash = strchr(name, '-');
	uint32_t job = dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
	SF_CLOSE int lock = sf_lock(SF_LOCK_INCIDENT, job, 0, NULL);

	if (lock < 0)
		return true;
	if (sf_incident_load(name, &incident, NULL) < 0) {
		sf_incident_sweep(name, job);
		return true;
	}
	advance(&(struct course){ .incident = &incident, .config = config, .deadline = sf_now() + WATCHER_SECONDS });
	if (incident.fence.settled && incident.schedule.told_cleared && !incident.schedule.unpublished) {
		sf_dir_remove(sf_incident_dir(&incident).text);
		sf_archive_prune(config);
	}
	return !incident.unsaved;
}

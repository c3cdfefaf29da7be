#include "lib/incident/driver.h"

#include "lib/base/log.h"
#include "lib/fence/incident_machine.h"
#include "lib/incident/action_text.h"
#include "lib/incident/archive.h"
#include "lib/incident/capture.h"
#include "lib/incident/driver_parts.h"
#include "lib/incident/hung_incident.h"
#include "lib/incident/notify.h"
#include "lib/incident/report.h"
#include "lib/incident/survivors.h"
#include "lib/jobs/spawn.h"

#include <math.h>

/* The hook's time is shared out so that each stage still gets its turn when the one before it hangs. */
#define HOOK_DRAIN_SECONDS 5.5
#define HOOK_EVIDENCE_SECONDS 10.0
#define HOOK_PUBLISH_SECONDS 1.5
#define HOOK_LAST_READING_SECONDS 4.0
#define HOOK_OVERTIME_SECONDS 1.0
#define EVIDENCE_SECONDS 20.0
#define PUBLISH_SECONDS 15.0

int sf_hook_lock(const char *node)
{
	return sf_lock_shared(SF_LOCK_HOOK, number_of(node));
}

int sf_hook_end_lock(const char *node)
{
	return sf_lock_shared(SF_LOCK_HOOK_ENDS, number_of(node));
}

/* The incident's machine. */

/* How each kind of incident is watched. */
static const struct kind {
	enum sf_progress (*collect)(struct sf_incident *incident, const struct sf_config *config, double seconds);
	enum sf_progress (*sample)(struct sf_incident *incident);
	enum sf_tristate (*remains)(const struct sf_incident *incident);
} stuck_job = { sf_capture, sf_survivors_sample, sf_survivors_remain },
  hung_mount = { sf_capture_hang, sf_hung_incident_sample, sf_hung_incident_remains };

static enum sf_incident_event perform_for_incident(const struct driver *driver, enum sf_incident_effect effect,
						   struct sf_incident *incident, struct sf_incident_turn *turn)
{
	const struct kind *kind = incident->state.hung ? &hung_mount : &stuck_job;
	double left = driver->deadline - sf_now();
	/* The first copy is small, and the drain or the evidence is waiting behind it. */
	double publish = (driver->in_hook ? HOOK_PUBLISH_SECONDS : PUBLISH_SECONDS) / (incident->state.captures ? 1 :
										       driver->in_hook          ? 2 :
														  5);

	switch (effect) {
	case SF_INCIDENT_COLLECT:
		turn->progress =
			kind->collect(incident, driver->config,
				      driver->in_hook ? SF_MIN(left, HOOK_EVIDENCE_SECONDS) : EVIDENCE_SECONDS);
		turn->waits_unseen = incident->survivors[SF_SURVIVOR_UNREADABLE].n ||
				     sf_evidence_missed_the_wait(&incident->evidence) ||
				     (!incident->state.hung && !incident->survivors_complete);
		return SF_INCIDENT_COLLECTED;
	case SF_INCIDENT_SAMPLE:
		turn->progress = kind->sample(incident);
		return SF_INCIDENT_SAMPLED;
	case SF_INCIDENT_COUNT_TASKS:
		return kind->remains(incident) == SF_NO ? SF_INCIDENT_NO_TASK_LEFT : SF_INCIDENT_NOTHING;
	case SF_INCIDENT_PUBLISH:
		return sf_archive_publish(incident, driver->config, SF_MIN(publish, left + HOOK_PUBLISH_SECONDS)) == 0 ?
			       SF_INCIDENT_PUBLISHED :
			       SF_INCIDENT_NOTHING;
	case SF_INCIDENT_LOG:
		sf_report_log(incident);
		return SF_INCIDENT_NOTHING;
	case SF_INCIDENT_TELL_REBOOT_FAILURE:
		return sf_notify_incident(driver->config, "reboot_failed", incident) == 0 ?
			       SF_INCIDENT_REBOOT_FAILURE_TOLD :
			       SF_INCIDENT_NOTHING;
	case SF_INCIDENT_NOTIFY:
		return sf_notify_incident(driver->config,
					  incident->state.told_opened ? "incident_cleared" : "incident_opened",
					  incident) == 0 ?
			       SF_INCIDENT_NOTIFIED :
			       SF_INCIDENT_NOTHING;
	default:
		return SF_INCIDENT_NOTHING;
	}
}

static void describe(struct sf_incident *incident, enum sf_incident_effect effect, const struct sf_incident_turn *turn)
{
	if (effect == SF_INCIDENT_DESCRIBE_INACTION)
		sf_describe_inaction(incident);
	else if (effect == SF_INCIDENT_DESCRIBE_DRAIN)
		sf_describe_drain(incident, turn->config);
	else if (effect == SF_INCIDENT_DESCRIBE_TAKEOVER)
		sf_describe_end(incident, &turn->node->takeover, turn->config);
	else if (effect == SF_INCIDENT_DESCRIBE_CLOSING)
		sf_describe_end(incident, &turn->node->closing, turn->config);
}

/* Saves the incident after a step of its machine, and logs what is new. */
static int save_incident(struct sf_incident *incident, struct sf_transition done, const struct sf_incident_turn *turn)
{
	char before[sizeof(incident->action_text)];

	memcpy(before, incident->action_text, sizeof(before));
	describe(incident, (enum sf_incident_effect)done.effect, turn);
	if (sf_store_save_incident(incident) < 0)
		return -1;
	if (done.event == SF_INCIDENT_NO_TASK_LEFT)
		sf_log(LOG_NOTICE, "incident %s on %s has cleared", incident->state.id, incident->node);
	if (strcmp(incident->action_text, before) != 0)
		sf_log(LOG_WARNING, "incident %s on %s: %s", incident->state.id, incident->node, incident->action_text);
	return 0;
}

/* Returns whether the incident has news for the node's machine. */
static bool run_incident(const struct driver *driver, const struct sf_store_entry *entry)
{
	SF_UNLOCK int lock = take_lock(driver, SF_LOCK_INCIDENT, entry->job, 0);
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_node_fence node;
	bool rebooted;
	enum sf_tristate found = lock < 0 ? SF_UNKNOWN : sf_driver_load_incident(driver, entry, &incident, &rebooted);

	/* Its maker died before it had stored anything. */
	if (found == SF_NO)
		sf_store_remove_incident(entry);
	/* A hook has no time for what the watcher has found. */
	if (found != SF_YES || (driver->in_hook && incident.state.hung) ||
	    sf_store_load_node(driver->node, &node) == SF_UNKNOWN ||
	    (rebooted && sf_store_save_incident(&incident) < 0))
		return false;

	struct sf_incident_turn turn = sf_driver_incident_turn(driver, &incident, &node);

	turn.has_news = turn.phase_is_new = rebooted;
	turn.hook_running = sf_lock_is_held(SF_LOCK_HOOK, number_of(driver->node));
	for (enum sf_incident_event event = SF_INCIDENT_NOTHING;;) {
		turn.now = sf_now();
		turn.date = sf_date();
		turn.time_to_collect = driver->deadline - turn.now > SF_SAMPLE_GAP + 2;

		struct sf_transition done = sf_incident_step(&turn, event);

		if (!done.event || (done.changed && save_incident(&incident, done, &turn) < 0))
			return turn.has_news;
		if (done.effect == SF_INCIDENT_REMOVE)
			break;
		event = perform_for_incident(driver, (enum sf_incident_effect)done.effect, &incident, &turn);
	}
	sf_store_remove_incident(entry);
	sf_archive_prune(driver->config);
	return false;
}

/* Stuck steps. */

static bool takes_step(const struct sf_incident *incident, const struct sf_stuck_step *step,
		       const struct sf_node_fence *node)
{
	bool open = sf_incident_is_open(&incident->state);

	if (incident->state.hung)
		return false;
	if (sf_incident_has_process(incident, step->process))
		return open || step->found_at <= incident->state.gone_at;

	/* The administrator may have put the node back to work, and a requeued job keeps its id. */
	enum sf_step_age age = open ? sf_step_age(incident, step) : SF_STEP_OF_LATER_RUN;

	return age == SF_STEP_OLDER || (age == SF_STEP_NEWER && !sf_incident_is_taken_over(&incident->state, node));
}

static void begin_incident(struct sf_incident *incident, const struct sf_stuck_step *step)
{
	for (int64_t date = step->found; date == step->found || sf_store_has_incident(incident); date++)
		sf_incident_begin(incident, step, date);
}

/* Loads the incident that the step belongs to, or begins one. */
static int find_incident(const struct driver *driver, const struct sf_stuck_step *step, struct sf_incident *incident)
{
	SF_FREE struct sf_store_entries entries = { 0 };
	struct sf_node_fence node;
	bool rebooted;

	if (sf_store_list_incidents(&entries) < 0 || sf_store_load_node(driver->node, &node) == SF_UNKNOWN)
		return -1;
	SF_EACH(entry, entries)
		if (is_ours(driver, entry) && entry->job == step->job &&
		    sf_driver_load_incident(driver, entry, incident, &rebooted) == SF_YES &&
		    takes_step(incident, step, &node))
			return 0;
	begin_incident(incident, step);
	return 0;
}

static int add_step(const struct driver *driver, const struct sf_stuck_step *step, struct sf_incident *incident)
{
	struct sf_incident_turn turn = sf_driver_incident_turn(driver, incident, NULL);

	turn.hook_at = step->trigger == SF_TRIGGER_HOOK ? step->found_at : 0;
	sf_incident_step(&turn, SF_INCIDENT_STEP_STUCK);
	return sf_incident_add_step(incident, step) ? 0 : -1;
}

/* Moves the queued steps of one job, or of all for 0, into their incidents. Returns -1 if one could not be stored. */
static int take_steps(const struct driver *driver, uint32_t job, double lock_left)
{
	SF_FREE struct sf_store_entries entries = { 0 };
	int status = sf_store_list_steps(&entries);

	SF_EACH(entry, entries) {
		if (!is_ours(driver, entry) || (job && entry->job != job))
			continue;

		SF_UNLOCK int lock = take_lock(driver, SF_LOCK_INCIDENT, entry->job, lock_left);
		SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
		struct sf_stuck_step step;
		enum sf_tristate found = lock < 0 ? SF_UNKNOWN : sf_store_load_step(entry, &step);

		if (found == SF_YES &&
		    (find_incident(driver, &step, &incident) < 0 || add_step(driver, &step, &incident) < 0 ||
		     sf_store_save_incident(&incident) < 0))
			status = -1;
		else if (found != SF_UNKNOWN)
			sf_store_remove_step(entry);
	}
	return status;
}

/* Runs the incidents of one job, or of all for 0. The watcher lets the node's machine see each one's news at once. */
static void run_incidents(const struct driver *driver, uint32_t job)
{
	SF_FREE struct sf_store_entries entries = { 0 };

	sf_store_list_incidents(&entries);
	SF_EACH(entry, entries)
		if (is_ours(driver, entry) && (!job || entry->job == job) && run_incident(driver, entry) &&
		    !driver->in_hook)
			sf_driver_run_node(driver);
}

/* With a full run folder the node is left to Slurm's drain. The watcher finds this report once there is room. */
static void report_unstored(const struct driver *driver, const struct sf_stuck_step *step)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };

	sf_incident_begin(&incident, step, step->found);
	add_step(driver, step, &incident);
	sf_capture(&incident, driver->config, SF_MIN(driver->deadline - sf_now(), HOOK_EVIDENCE_SECONDS));
	/* The watcher may not have noticed a folder that was full for only a moment, or may have the incident by now.
	 */
	if (sf_store_queue_step(step) < 0 && !sf_store_has_incident(&incident))
		sf_archive_publish(&incident, driver->config, HOOK_PUBLISH_SECONDS);
}

/* slurmstepd overwrites the reason when the hook ends, so this is the last chance to see an administrator's. */
static void read_node_last(const struct sf_config *config, const char *node, double deadline)
{
	SF_UNLOCK int ending = sf_hook_end_lock(node);

	deadline = SF_MIN(deadline + HOOK_OVERTIME_SECONDS, sf_now() + HOOK_LAST_READING_SECONDS);
	sf_driver_run_node(&(struct driver){ config, node, deadline, true });
}

void sf_drive_from_hook(const struct sf_stuck_step *step, const struct sf_config *config, double deadline)
{
	SF_UNLOCK int running = sf_hook_lock(step->node);
	const struct driver driver = { config, step->node, deadline - HOOK_PUBLISH_SECONDS, true };
	const struct driver draining = { config, step->node, SF_MIN(driver.deadline, sf_now() + HOOK_DRAIN_SECONDS),
					 true };
	uint32_t job = (uint32_t)step->job;
	bool stored = sf_store_queue_step(step) == 0 && take_steps(&driver, job, INFINITY) == 0;
	struct sf_err err;

	if (sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
	sf_driver_run_node(&draining);
	if (stored) {
		/* Another step's hook may have had the job's lock. */
		take_steps(&driver, job, SF_SAMPLE_GAP);
		run_incidents(&driver, job);
		sf_driver_run_node(&driver);
		run_incidents(&driver, job);
	} else {
		report_unstored(&driver, step);
	}
	read_node_last(config, step->node, deadline);
}

int sf_drive_open_hang(const struct sf_hung_mount *mount, const struct sf_hung_job *first,
		       const struct sf_config *config)
{
	const struct driver driver = { config, first->node, INFINITY, false };
	struct sf_stuck_step found = {
		.trigger = SF_TRIGGER_HUNG, .job = first->id, .found = sf_date(), .found_at = sf_now()
	};
	SF_UNLOCK int lock = take_lock(&driver, SF_LOCK_INCIDENT, (uint32_t)first->id, 0);
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	if (lock < 0 || sf_store_list_incidents(&entries) < 0)
		return -1;
	/* The caller may have died before it could note that it had opened one. */
	SF_EACH(entry, entries) {
		enum sf_tristate loaded = is_ours(&driver, entry) ? sf_store_load_incident(entry, &incident) : SF_NO;

		if (loaded == SF_UNKNOWN)
			return -1;
		if (loaded == SF_YES && incident.state.hung && incident.hung_mount.number == mount->number &&
		    !strcmp(incident.boot, sf_boot_id().text))
			return 0;
	}
	SF_SET(found.node, "%s", first->node);
	begin_incident(&incident, &found);
	incident.hung_mount.number = mount->number;
	incident.hung_mount.since = mount->since;
	sf_hung_incident_update(&incident, mount);

	struct sf_incident_turn turn = sf_driver_incident_turn(&driver, &incident, NULL);

	sf_incident_step(&turn, SF_INCIDENT_STEP_STUCK);
	return sf_store_save_incident(&incident);
}

bool sf_drive_from_watcher(const struct sf_config *config)
{
	SF_FREE struct sf_store_entries entries = { 0 };

	sf_store_list_steps(&entries);
	sf_store_list_incidents(&entries);
	SF_EACH(entry, entries) {
		const struct driver driver = { config, entry->node, INFINITY, false };
		const struct sf_store_entry *first = entries.at;

		while (!is_ours(&driver, first))
			first++;
		if (first != entry)
			continue;
		take_steps(&driver, 0, 0);
		sf_driver_run_node(&driver);
		run_incidents(&driver, 0);
	}
	return entries.n > 0;
}

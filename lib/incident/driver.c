#include "lib/incident/driver.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/fence/incident_machine.h"
#include "lib/incident/archive.h"
#include "lib/incident/capture.h"
#include "lib/incident/neighbours.h"
#include "lib/incident/notify.h"
#include "lib/incident/store.h"
#include "lib/incident/survivors.h"
#include "lib/jobs/spawn.h"

#include <math.h>

/* The hook's time is shared out so that each stage still gets its turn when the one before it hangs. */
#define HOOK_DRAIN_SECONDS 5.5
#define HOOK_EVIDENCE_SECONDS 10.0
#define HOOK_PUBLISH_SECONDS 1.5
#define EVIDENCE_SECONDS 20.0
#define PUBLISH_SECONDS 15.0
#define CALL_SECONDS 22.0
#define SHORTEST_CALL 0.5

struct driver {
	const struct sf_config *config;
	const char *node;
	double deadline;
	bool in_hook;
};

static uint32_t number_of(const char *node)
{
	return (uint32_t)sf_hash(node, strlen(node));
}

int sf_hook_lock(const char *node)
{
	return sf_lock_shared(SF_LOCK_HOOK, number_of(node));
}

static bool is_ours(const struct driver *driver, const struct sf_store_entry *entry)
{
	return strcmp(entry->node, driver->node) == 0;
}

/* The hook waits for a lock until that much of its time is left. The watcher comes back in a second. */
static int take_lock(const struct driver *driver, enum sf_lock_kind kind, uint32_t number, double left)
{
	return sf_lock(kind, number, driver->in_hook ? SF_MAX(driver->deadline - sf_now() - left, 0) : 0, NULL);
}

/* The incident's machine. */

static struct sf_incident_turn turn_for(const struct driver *driver, struct sf_incident *incident,
					const struct sf_node_fence *node)
{
	return (struct sf_incident_turn){ .state = &incident->state,
					  .drain = &incident->drain,
					  .node = node,
					  .config = driver->config,
					  .now = sf_now(),
					  .date = sf_date(),
					  .in_hook = driver->in_hook };
}

/* An incident from an earlier boot takes that in at every load, until it is saved. */
static enum sf_tristate load_incident(const struct driver *driver, const struct sf_store_entry *entry,
				      struct sf_incident *incident, bool *rebooted)
{
	enum sf_tristate found = sf_store_load_incident(entry, incident);
	struct sf_incident_turn turn = turn_for(driver, incident, NULL);

	*rebooted = found == SF_YES && strcmp(incident->boot, sf_boot_id().text) != 0;
	if (*rebooted) {
		SF_SET(incident->boot, "%s", sf_boot_id().text);
		sf_incident_step(&turn, SF_INCIDENT_REBOOTED);
	}
	return found;
}

static enum sf_incident_event perform_for_incident(const struct driver *driver, enum sf_incident_effect effect,
						   struct sf_incident *incident, struct sf_incident_turn *turn)
{
	double left = driver->deadline - sf_now();
	/* The first copy is small, and the drain or the evidence is waiting behind it. */
	double publish = (driver->in_hook ? HOOK_PUBLISH_SECONDS : PUBLISH_SECONDS) / (incident->state.captures ? 1 :
										       driver->in_hook          ? 2 :
														  5);

	switch (effect) {
	case SF_INCIDENT_COLLECT:
		turn->progress = sf_capture(incident, driver->config,
					    driver->in_hook ? SF_MIN(left, HOOK_EVIDENCE_SECONDS) : EVIDENCE_SECONDS);
		return SF_INCIDENT_COLLECTED;
	case SF_INCIDENT_SAMPLE:
		turn->progress = sf_survivors_sample(incident);
		return SF_INCIDENT_SAMPLED;
	case SF_INCIDENT_COUNT_TASKS:
		return sf_survivors_remain(incident) == SF_NO ? SF_INCIDENT_NO_TASK_LEFT : SF_INCIDENT_TICK;
	case SF_INCIDENT_PUBLISH:
		return sf_archive_publish(incident, driver->config, SF_MIN(publish, left + HOOK_PUBLISH_SECONDS)) == 0 ?
			       SF_INCIDENT_PUBLISHED :
			       SF_INCIDENT_TICK;
	case SF_INCIDENT_NOTIFY:
		return sf_notify_incident(driver->config,
					  incident->state.told_opened ? "incident_cleared" : "incident_opened",
					  incident) == 0 ?
			       SF_INCIDENT_NOTIFIED :
			       SF_INCIDENT_TICK;
	default:
		return SF_INCIDENT_TICK;
	}
}

static int save_incident(const struct sf_incident *incident, struct sf_incident_state *saved)
{
	const struct sf_incident_state *state = &incident->state;

	if (sf_store_save_incident(incident) < 0)
		return -1;
	if (state->cleared && !saved->cleared)
		sf_log(LOG_NOTICE, "incident %s on %s has cleared", state->id, incident->node);
	if (strcmp(state->note.text, saved->note.text) != 0)
		sf_log(LOG_WARNING, "incident %s on %s: %s", state->id, incident->node, state->note.text);
	*saved = *state;
	return 0;
}

/* Returns whether the incident has news for the node's machine. */
static bool run_incident(const struct driver *driver, const struct sf_store_entry *entry)
{
	SF_UNLOCK int lock = take_lock(driver, SF_LOCK_INCIDENT, entry->job, 0);
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_node_fence node;
	bool news;
	enum sf_tristate found = lock < 0 ? SF_UNKNOWN : load_incident(driver, entry, &incident, &news);

	/* Its maker died before it had stored anything. */
	if (found == SF_NO)
		sf_store_remove_incident(entry);
	if (found != SF_YES || sf_store_load_node(driver->node, &node) == SF_UNKNOWN ||
	    (news && sf_store_save_incident(&incident) < 0))
		return false;

	struct sf_incident_turn turn = turn_for(driver, &incident, &node);
	struct sf_incident_state saved = incident.state;

	turn.hook_running = sf_lock_is_held(SF_LOCK_HOOK, number_of(driver->node));
	for (enum sf_incident_event event = SF_INCIDENT_TICK;;) {
		turn.now = sf_now();
		turn.date = sf_date();
		turn.time_to_collect = driver->deadline - turn.now > SF_SAMPLE_GAP + 2;

		struct sf_transition done = sf_incident_step(&turn, event);

		if (done.row < 0 || (done.changed && save_incident(&incident, &saved) < 0))
			return news;
		if (done.effect == SF_INCIDENT_REMOVE)
			break;
		event = perform_for_incident(driver, (enum sf_incident_effect)done.effect, &incident, &turn);
		news |= event >= SF_INCIDENT_COLLECTED && event <= SF_INCIDENT_NO_TASK_LEFT;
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

	if (sf_incident_has_process(incident, step->process))
		return open || step->found_at <= incident->state.gone_at;

	/* The administrator may have put the node back to work, and a requeued job keeps its id. */
	enum sf_step_age age = open ? sf_step_age(incident, step) : SF_STEP_OF_LATER_RUN;

	return age == SF_STEP_OLDER || (age == SF_STEP_NEWER && !sf_incident_is_taken_over(&incident->state, node));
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
		    load_incident(driver, entry, incident, &rebooted) == SF_YES && takes_step(incident, step, &node))
			return 0;
	for (int64_t date = step->found; date == step->found || sf_store_has_incident(incident); date++)
		sf_incident_begin(incident, step, date);
	return 0;
}

static int add_step(const struct driver *driver, const struct sf_stuck_step *step, struct sf_incident *incident)
{
	struct sf_incident_turn turn = turn_for(driver, incident, NULL);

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

/* The node's machine. */

struct node_run {
	struct sf_node_turn turn;
	struct SF_VEC(struct sf_incident_state) incidents;
	int lock;
	struct sf_err failure, check_failure;
	struct sf_neighbours neighbours;
	struct sf_node_fence fence;
	struct sf_slurm_node reading;
	struct sf_slurm_jobs jobs;
};

/* Reads the queue before the incidents, so that a step which moves from one to the other is seen. */
static void load_incidents(const struct driver *driver, struct node_run *run, bool take_copies)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };
	struct sf_node_turn *turn = &run->turn;
	struct sf_stuck_step step;
	bool rebooted;

	turn->hook_running = sf_lock_is_held(SF_LOCK_HOOK, number_of(driver->node));
	turn->steps_waiting = sf_store_list_steps(&entries) < 0;
	SF_EACH(entry, entries) {
		turn->steps_waiting |= is_ours(driver, entry);
		if (is_ours(driver, entry) && sf_store_load_step(entry, &step) == SF_YES &&
		    step.trigger == SF_TRIGGER_HOOK)
			turn->waiting_hook_at = SF_MAX(turn->waiting_hook_at, step.found_at);
	}
	entries.n = run->incidents.n = 0;
	turn->steps_waiting |= sf_store_list_incidents(&entries) < 0;
	SF_EACH(entry, entries) {
		enum sf_tristate found =
			is_ours(driver, entry) ? load_incident(driver, entry, &incident, &rebooted) : SF_NO;
		struct sf_incident_state *state = found == SF_YES ? SF_PUSH(run->incidents) : NULL;

		turn->steps_waiting |= found != SF_NO && !state;
		if (state)
			*state = incident.state;
		if (state && take_copies)
			sf_node_take_copy(&run->fence, state, &incident.drain);
	}
	turn->incidents = run->incidents.at;
	turn->incident_count = run->incidents.n;
}

static int lock_node(const struct driver *driver, struct node_run *run)
{
	run->lock = take_lock(driver, SF_LOCK_NODE, 0, SHORTEST_CALL);

	enum sf_tristate found = run->lock < 0 ? SF_UNKNOWN : sf_store_load_node(driver->node, &run->fence);

	if (found == SF_UNKNOWN)
		return -1;
	load_incidents(driver, run, found == SF_NO);
	return 0;
}

/* Hooks must be able to read the node while the site's program runs. */
static int run_check(const struct driver *driver, struct node_run *run)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_store_entry entry = { .job = 0 };

	SF_SET(entry.name, "%s.%s", run->turn.all.last_gone->id, driver->node);
	if (sf_store_load_incident(&entry, &incident) != SF_YES)
		return -1;
	sf_unlock(&run->lock);
	run->turn.check_failure =
		sf_resume_check(driver->config, &incident, &run->check_failure) < 0 ? run->check_failure.text : NULL;
	return lock_node(driver, run);
}

/*
 * A suspended job holds no CPUs. With PrologFlags=Contain it still has a step here, but the steps of a job that has an
 * incident are passed over. In all other cases only the whole job table shows it.
 */
static int read_jobs(const struct sf_slurm *slurm, struct node_run *run)
{
	struct sf_slurm_site site;

	if (sf_slurm_site(slurm, &site, &run->failure) < 0)
		return -1;
	run->turn.one_job_read = site.contain && run->neighbours.only_stuck_job == run->turn.all.stuck->job;
	if (!run->turn.one_job_read)
		return sf_slurm_jobs(slurm, &run->jobs, &run->failure);
	run->jobs.n = 1;
	return sf_slurm_job(slurm, (uint32_t)run->turn.all.stuck->job, run->jobs.at, &run->failure);
}

static enum sf_node_event call_slurm(const struct driver *driver, struct node_run *run, enum sf_node_effect effect)
{
	static const enum sf_slurm_change changes[] = {
		[SF_NODE_SEND_DRAIN] = SF_SLURM_DRAIN,    [SF_NODE_SEND_DOWN] = SF_SLURM_DOWN,
		[SF_NODE_SEND_REASON] = SF_SLURM_REASON,  [SF_NODE_SEND_OK] = SF_SLURM_REASON,
		[SF_NODE_SEND_EARLIER] = SF_SLURM_REASON, [SF_NODE_SEND_RESUME] = SF_SLURM_RESUME,
	};
	const struct sf_slurm slurm = { driver->config, driver->node,
					SF_MIN(driver->deadline, sf_now() + CALL_SECONDS) };
	const struct sf_node_drain *drain = &run->fence.drain;
	const char *reason = effect == SF_NODE_SEND_RESUME  ? NULL :
			     effect == SF_NODE_SEND_EARLIER ? drain->earlier :
							      drain->reason;

	if (effect == SF_NODE_READ && sf_slurm_node(&slurm, &run->reading, &run->failure) == 0)
		return SF_NODE_WAS_READ;
	if (effect == SF_NODE_READ_JOBS && read_jobs(&slurm, run) == 0)
		return SF_NODE_JOBS_WERE_READ;
	if (effect >= SF_NODE_SEND_DRAIN && sf_slurm_change(&slurm, changes[effect], reason, &run->failure) == 0)
		return SF_NODE_WAS_CHANGED;
	sf_log(LOG_ERR, "node %s: %s; will try again", driver->node, run->failure.text);
	return SF_NODE_CALL_FAILED;
}

static void step_node(const struct driver *driver, struct node_run *run)
{
	for (enum sf_node_event event = SF_NODE_TICK;
	     event != SF_NODE_TICK || driver->deadline - sf_now() > SHORTEST_CALL;) {
		run->turn.now = sf_now();

		struct sf_transition done = sf_node_step(&run->turn, event);

		if ((done.row < 0 && event == SF_NODE_TICK) ||
		    (done.changed && sf_store_save_node(driver->node, &run->fence) < 0))
			return;
		event = SF_NODE_TICK;
		if (done.effect == SF_NODE_FIND_NEIGHBOURS) {
			sf_neighbours_find(driver->node, &run->neighbours);
			run->turn.neighbours = &run->neighbours;
		} else if (done.effect == SF_NODE_RUN_CHECK) {
			if (run_check(driver, run) < 0)
				return;
		} else if (done.effect) {
			event = call_slurm(driver, run, (enum sf_node_effect)done.effect);
			load_incidents(driver, run, false);
		}
	}
}

static void run_node(const struct driver *driver)
{
	struct node_run run;

	memset(&run, 0, offsetof(struct node_run, neighbours));
	run.turn = (struct sf_node_turn){ .fence = &run.fence,
					  .config = driver->config,
					  .jitter = sf_jitter(),
					  .in_hook = driver->in_hook,
					  .reading = &run.reading,
					  .jobs = &run.jobs,
					  .failure = run.failure.text };
	if (lock_node(driver, &run) == 0)
		step_node(driver, &run);
	sf_unlock(&run.lock);
	free(run.incidents.at);
}

/* Runs the incidents of one job, or of all for 0. The watcher lets the node's machine see each one's news at once. */
static void run_incidents(const struct driver *driver, uint32_t job)
{
	SF_FREE struct sf_store_entries entries = { 0 };

	sf_store_list_incidents(&entries);
	SF_EACH(entry, entries)
		if (is_ours(driver, entry) && (!job || entry->job == job) && run_incident(driver, entry) &&
		    !driver->in_hook)
			run_node(driver);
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
	run_node(&draining);
	if (!stored) {
		report_unstored(&driver, step);
		return;
	}
	/* Another step's hook may have had the job's lock. */
	take_steps(&driver, job, SF_SAMPLE_GAP);
	run_incidents(&driver, job);
	run_node(&driver);
	run_incidents(&driver, job);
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
		run_node(&driver);
		run_incidents(&driver, 0);
	}
	return entries.n > 0;
}

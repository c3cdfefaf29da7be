/* The half of the driver that runs the node's machine and the reboot's. */
#include "lib/incident/driver_parts.h"

#include "lib/base/log.h"
#include "lib/fence/node_machine.h"
#include "lib/fence/reboot_machine.h"
#include "lib/fence/reason.h"
#include "lib/incident/action_text.h"
#include "lib/incident/neighbours.h"
#include "lib/incident/notify.h"
#include "lib/incident/reboot.h"
#include "lib/slurm/slurmd_log.h"

#define CALL_SECONDS 22.0
#define SHORTEST_CALL 0.5

struct node_run {
	const struct driver *driver;
	struct sf_node_turn turn;
	struct SF_VEC(struct sf_incident_state) incidents;
	int lock;
	struct sf_err failure, check_failure;
	/* The rest is large, and is filled before it is read. */
	struct sf_neighbours neighbours;
	struct sf_leftovers leftovers;
	struct sf_cluster_count cluster;
	struct sf_node_fence fence;
	struct sf_slurm_site site;
	struct sf_slurm_node reading;
	struct sf_slurm_jobs jobs;
};

struct sf_incident_turn sf_driver_incident_turn(const struct driver *driver, struct sf_incident *incident,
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

enum sf_tristate sf_driver_load_incident(const struct driver *driver, const struct sf_store_entry *entry,
					 struct sf_incident *incident, bool *rebooted)
{
	enum sf_tristate found = sf_store_load_incident(entry, incident);
	struct sf_incident_turn turn = sf_driver_incident_turn(driver, incident, NULL);

	*rebooted = found == SF_YES && strcmp(incident->boot, sf_boot_id().text) != 0;
	if (*rebooted) {
		SF_SET(incident->boot, "%s", sf_boot_id().text);
		sf_incident_step(&turn, sf_incident_is_open(&incident->state) ? SF_INCIDENT_REBOOTED :
										SF_INCIDENT_REBOOTED_LATER);
	}
	return found;
}

/*
 * Reads the queue before the incidents, so that a step which moves from one to the other is seen. Returns whether every
 * incident could be read.
 */
static bool load_incidents(struct node_run *run, bool take_copies)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };
	const struct driver *driver = run->driver;
	struct sf_node_turn *turn = &run->turn;
	struct sf_stuck_step step;
	bool rebooted;

	turn->hook_running = sf_lock_is_held(SF_LOCK_HOOK, number_of(driver->node));
	turn->hook_is_ending = sf_lock_is_held(SF_LOCK_HOOK_ENDS, number_of(driver->node));
	turn->steps_waiting = sf_store_list_steps(&entries) < 0;
	SF_EACH(entry, entries) {
		turn->steps_waiting |= is_ours(driver, entry);
		if (is_ours(driver, entry) && sf_store_load_step(entry, &step) == SF_YES &&
		    step.trigger == SF_TRIGGER_HOOK)
			turn->waiting_hook_at = SF_MAX(turn->waiting_hook_at, step.found_at);
	}
	entries.n = run->incidents.n = 0;

	bool all_read = sf_store_list_incidents(&entries) == 0;

	SF_EACH(entry, entries) {
		enum sf_tristate found =
			is_ours(driver, entry) ? sf_driver_load_incident(driver, entry, &incident, &rebooted) : SF_NO;
		struct sf_incident_state *state = found == SF_YES ? SF_PUSH(run->incidents) : NULL;

		all_read &= found == SF_NO || state;
		if (state)
			*state = incident.state;
		if (state && take_copies)
			sf_node_take_copy(&run->fence, state, &incident.drain);
	}
	turn->incidents = run->incidents.at;
	turn->incident_count = run->incidents.n;
	turn->steps_waiting |= !all_read;
	return all_read;
}

static int lock_node(struct node_run *run)
{
	run->lock = take_lock(run->driver, SF_LOCK_NODE, 0, SHORTEST_CALL);

	enum sf_tristate found = run->lock < 0 ? SF_UNKNOWN : sf_store_load_node(run->driver->node, &run->fence);

	if (found == SF_UNKNOWN)
		return -1;
	/* A lost record is rebuilt from all of the copies, or not yet. */
	return load_incidents(run, found == SF_NO) || found == SF_YES ? 0 : -1;
}

static struct sf_slurm slurm_for(const struct driver *driver)
{
	return (struct sf_slurm){ driver->config, driver->node, SF_MIN(driver->deadline, sf_now() + CALL_SECONDS) };
}

static enum sf_outcome outcome_of(int status)
{
	return status < 0 ? SF_OUTCOME_BAD : SF_OUTCOME_GOOD;
}

/* The effects. Each leaves its result in the turn. */

static void find_neighbours(struct node_run *run, const struct sf_slurm *slurm)
{
	sf_neighbours_find(slurm->node, &run->neighbours);
	run->turn.answers.neighbours = &run->neighbours;
}

static void find_leftovers(struct node_run *run, const struct sf_slurm *slurm)
{
	sf_leftovers_find(slurm->node, &run->leftovers);
	run->turn.answers.leftovers = &run->leftovers;
}

static void read_slurmd_log(struct node_run *run, const struct sf_slurm *slurm)
{
	enum sf_tristate failed = sf_slurmd_script_failed(slurm, run->fence.drain.in_service_date,
							  run->turn.answers.check == SF_OUTCOME_GOOD, &run->failure);

	run->turn.answers.slurmd_log = failed == SF_NO  ? SF_OUTCOME_GOOD :
				       failed == SF_YES ? SF_OUTCOME_BAD :
							  SF_OUTCOME_UNKNOWN;
}

/* Hooks must be able to read the node while the site's program runs. Without the lock, the turn is over. */
static void run_check(struct node_run *run, const struct sf_slurm *slurm)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_store_entry entry = { .job = 0 };

	SF_SET(entry.name, "%s.%s", run->turn.all.last_gone->id, slurm->node);
	sf_unlock(&run->lock);
	if (sf_store_load_incident(&entry, &incident) != SF_YES)
		return;
	run->turn.answers.check = outcome_of(sf_resume_check(slurm->config, &incident, &run->check_failure));
	run->turn.answers.node = NULL;
	if (lock_node(run) < 0)
		sf_unlock(&run->lock);
}

static void check_host(struct node_run *run, const struct sf_slurm *slurm)
{
	run->turn.answers.host =
		outcome_of(sf_reboot_check_host(slurm, &run->turn.answers.recent_reboots, &run->failure));
}

static void record_reboot(struct node_run *run, const struct sf_slurm *slurm)
{
	run->turn.answers.record = outcome_of(sf_reboot_record(slurm, &run->failure));
	run->turn.answers.node = NULL;
}

/* Takes the status of a call, and returns whether it was answered. The incidents may have changed during the call. */
static bool end_call(struct node_run *run, int status)
{
	if (status < 0) {
		sf_log(LOG_ERR, "node %s: %s; will try again", run->driver->node, run->failure.text);
		run->turn.result = SF_CALL_FAILED;
	}
	run->turn.answers.node = NULL;
	run->turn.answers.slurmd_log = SF_OUTCOME_UNASKED;
	load_incidents(run, false);
	return status == 0;
}

static void read_site(struct node_run *run, const struct sf_slurm *slurm)
{
	if (end_call(run, sf_slurm_site(slurm, &run->site, &run->failure)))
		run->turn.answers.site = &run->site;
}

static void read_node(struct node_run *run, const struct sf_slurm *slurm)
{
	if (!end_call(run, sf_slurm_node(slurm, &run->reading, &run->failure)))
		return;
	run->turn.answers.node = &run->reading;
	run->turn.result = SF_CALL_NODE_READ;
}

static void read_jobs(struct node_run *run, const struct sf_slurm *slurm)
{
	if (end_call(run, sf_slurm_jobs(slurm, &run->jobs, &run->failure)))
		run->turn.answers.jobs = &run->jobs;
}

static void read_cluster(struct node_run *run, const struct sf_slurm *slurm)
{
	if (end_call(run, sf_reboot_count_cluster(slurm, &run->cluster, &run->failure)))
		run->turn.answers.cluster = &run->cluster;
}

static void change_node(struct node_run *run, const struct sf_slurm *slurm)
{
	struct sf_slurm_update update = sf_node_update(&run->fence);

	if (end_call(run, sf_slurm_change(slurm, &update, &run->failure)))
		run->turn.result = SF_CALL_NODE_CHANGED;
}

static void request_reboot(struct node_run *run, const struct sf_slurm *slurm)
{
	run->turn.answers.request =
		end_call(run, sf_slurm_reboot(slurm, &run->failure)) ? SF_OUTCOME_GOOD : SF_OUTCOME_UNKNOWN;
}

static void (*const effects[])(struct node_run *, const struct sf_slurm *) = {
	[SF_EFFECT_FIND_NEIGHBOURS] = find_neighbours,
	[SF_EFFECT_FIND_LEFTOVERS] = find_leftovers,
	[SF_EFFECT_READ_SITE] = read_site,
	[SF_EFFECT_READ_SLURMD_LOG] = read_slurmd_log,
	[SF_EFFECT_RUN_CHECK] = run_check,
	[SF_EFFECT_CHECK_HOST] = check_host,
	[SF_EFFECT_RECORD_REBOOT] = record_reboot,
	[SF_EFFECT_READ_NODE] = read_node,
	[SF_EFFECT_READ_JOBS] = read_jobs,
	[SF_EFFECT_READ_CLUSTER] = read_cluster,
	[SF_EFFECT_CHANGE_NODE] = change_node,
	[SF_EFFECT_REQUEST_REBOOT] = request_reboot,
};

static void tell(const struct node_run *run, const char *event, const char *reason, struct sf_line text)
{
	sf_notify_action(run->driver->config, &(struct sf_fence_action){ event, run->driver->node, reason, text });
}

/* NotifyProgram hears of a change before its arrival is saved, so a crash can repeat the event and cannot lose it. */
static struct sf_transition step_node(struct node_run *run)
{
	const struct sf_node_drain *drain = &run->fence.drain;
	char reason[SF_REASON_SIZE];

	memcpy(reason, drain->reason, sizeof(reason));

	struct sf_transition done = sf_node_step(&run->turn);
	bool marked_ok = done.event == SF_NODE_OK_ARRIVED || done.event == SF_NODE_OK_ARRIVED_FOR_NOW;

	if (done.event == SF_NODE_DOWN_ARRIVED)
		tell(run, "node_downed", reason,
		     (struct sf_line){ "stepfence has downed the node, because only stuck jobs were on it." });
	else if (done.event == SF_NODE_RESUME_ARRIVED)
		tell(run, "node_resumed", reason, (struct sf_line){ "stepfence has resumed the node." });
	else if (marked_ok && strstr(reason, SF_REASON_REFUSED) && !strstr(drain->previous, SF_REASON_REFUSED))
		tell(run, "resume_refused", reason, sf_refusal_text(drain, run->driver->config));
	return done;
}

static struct sf_transition step_reboot(struct node_run *run)
{
	const struct sf_config *config = run->driver->config;
	struct sf_transition done = sf_reboot_step(&run->turn);
	bool is_news = done.event == SF_REBOOT_BRAKE_HOLDS || done.event == SF_REBOOT_TRY_ENDED ||
		       done.event == SF_REBOOT_CHECKS_PASSED || done.event == SF_REBOOT_HAS_NOT_COME;

	if (is_news && config->reboot_causes != SF_UNSET)
		sf_log(LOG_WARNING, "node %s: %s", run->driver->node, sf_reboot_text(&run->fence.drain, config).text);
	if (done.event == SF_REBOOT_REQUEST_ARRIVED)
		tell(run, "reboot_requested", run->fence.drain.reason, sf_reboot_text(&run->fence.drain, config));
	return done;
}

/* Steps the machines until one has an effect or neither has an event, and saves their state. Returns the effect. */
static enum sf_node_effect step_machines(struct node_run *run)
{
	struct sf_node_turn *turn = &run->turn;
	struct sf_transition done = { 0 };
	bool changed = false;

	turn->now = sf_now();
	turn->date = sf_date();
	/* A call's result is taken in even when no time is left for another. */
	while (turn->result || run->driver->deadline - turn->now > SHORTEST_CALL) {
		done = step_node(run);
		if (!done.event)
			done = step_reboot(run);
		changed |= done.changed;
		if (!done.event || done.effect)
			break;
	}
	if (changed && sf_store_save_node(run->driver->node, &run->fence) < 0)
		return SF_EFFECT_NONE;
	return (enum sf_node_effect)done.effect;
}

void sf_driver_run_node(const struct driver *driver)
{
	struct node_run run;

	memset(&run, 0, offsetof(struct node_run, neighbours));
	run.driver = driver;
	run.turn = (struct sf_node_turn){ .fence = &run.fence,
					  .config = driver->config,
					  .jitter = sf_jitter(),
					  .in_hook = driver->in_hook,
					  .answers.failure = run.failure.text,
					  .answers.check_failure = run.check_failure.text };
	if (lock_node(&run) == 0) {
		for (enum sf_node_effect effect; run.lock >= 0 && (effect = step_machines(&run));) {
			const struct sf_slurm slurm = slurm_for(driver);

			effects[effect](&run, &slurm);
		}
	}
	sf_unlock(&run.lock);
	free(run.incidents.at);
}

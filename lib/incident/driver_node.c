/* The half of the driver that runs the node's machine. */
#include "lib/incident/driver_parts.h"

#include "lib/base/log.h"
#include "lib/incident/neighbours.h"
#include "lib/incident/notify.h"
#include "lib/incident/reboot.h"

#define CALL_SECONDS 22.0
#define SHORTEST_CALL 0.5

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
			is_ours(driver, entry) ? sf_driver_load_incident(driver, entry, &incident, &rebooted) : SF_NO;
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

static struct sf_slurm slurm_for(const struct driver *driver)
{
	return (struct sf_slurm){ driver->config, driver->node, SF_MIN(driver->deadline, sf_now() + CALL_SECONDS) };
}

static enum sf_node_event prepare_reboot(const struct driver *driver, struct node_run *run, enum sf_node_effect effect)
{
	const struct sf_slurm slurm = slurm_for(driver);

	if (effect == SF_NODE_CHECK_HOST)
		return sf_reboot_check_host(&slurm, &run->turn.recent_reboots, &run->failure) < 0 ?
			       SF_NODE_HOST_FAILED :
			       SF_NODE_HOST_WAS_CHECKED;
	return sf_reboot_record(&slurm, &run->failure) < 0 ? SF_NODE_HOST_FAILED : SF_NODE_REBOOT_WAS_RECORDED;
}

static enum sf_node_event call_slurm(const struct driver *driver, struct node_run *run, enum sf_node_effect effect)
{
	/* slurmdbd records a reason only if it comes with a state, so ours is put back with DRAIN. */
	static const enum sf_slurm_change changes[] = {
		[SF_NODE_SEND_DRAIN] = SF_SLURM_DRAIN,    [SF_NODE_SEND_DOWN] = SF_SLURM_DOWN,
		[SF_NODE_SEND_REASON] = SF_SLURM_DRAIN,   [SF_NODE_SEND_OK] = SF_SLURM_REASON,
		[SF_NODE_SEND_EARLIER] = SF_SLURM_REASON, [SF_NODE_SEND_RESUME] = SF_SLURM_RESUME,
	};
	const struct sf_slurm slurm = slurm_for(driver);
	const struct sf_node_drain *drain = &run->fence.drain;
	const char *reason = effect == SF_NODE_SEND_RESUME  ? NULL :
			     effect == SF_NODE_SEND_EARLIER ? drain->earlier :
							      drain->reason;

	if (effect == SF_NODE_READ && sf_slurm_node(&slurm, &run->reading, &run->failure) == 0)
		return SF_NODE_WAS_READ;
	if (effect == SF_NODE_READ_JOBS && read_jobs(&slurm, run) == 0)
		return SF_NODE_JOBS_WERE_READ;
	if (effect == SF_NODE_READ_CLUSTER && sf_reboot_count_cluster(&slurm, &run->turn.cluster, &run->failure) == 0)
		return SF_NODE_CLUSTER_WAS_READ;
	if (effect >= SF_NODE_SEND_DRAIN &&
	    (effect == SF_NODE_SEND_REBOOT ? sf_slurm_reboot(&slurm, &run->failure) :
					     sf_slurm_change(&slurm, changes[effect], reason, &run->failure)) == 0)
		return SF_NODE_WAS_CHANGED;
	sf_log(LOG_ERR, "node %s: %s; will try again", driver->node, run->failure.text);
	return SF_NODE_CALL_FAILED;
}

static void step_node(const struct driver *driver, struct node_run *run)
{
	const struct sf_node_drain *drain = &run->fence.drain;

	for (enum sf_node_event event = SF_NODE_TICK;
	     event != SF_NODE_TICK || driver->deadline - sf_now() > SHORTEST_CALL;) {
		run->turn.now = sf_now();

		uint64_t said = sf_hash(drain->reboot_note, strlen(drain->reboot_note));
		struct sf_transition done = sf_node_step(&run->turn, event);

		if ((done.row < 0 && event == SF_NODE_TICK) ||
		    (done.changed && sf_store_save_node(driver->node, &run->fence) < 0))
			return;
		if (driver->config->reboot_causes != SF_UNSET && drain->reboot_note[0] &&
		    done.effect != SF_NODE_READ_CLUSTER &&
		    said != sf_hash(drain->reboot_note, strlen(drain->reboot_note)))
			sf_log(LOG_WARNING, "node %s: %s", driver->node, drain->reboot_note);
		event = SF_NODE_TICK;
		if (done.effect == SF_NODE_FIND_NEIGHBOURS) {
			sf_neighbours_find(driver->node, &run->neighbours);
			run->turn.neighbours = &run->neighbours;
		} else if (done.effect == SF_NODE_RUN_CHECK) {
			if (run_check(driver, run) < 0)
				return;
		} else if (done.effect) {
			event = (done.effect < SF_NODE_READ ? prepare_reboot : call_slurm)(
				driver, run, (enum sf_node_effect)done.effect);
			load_incidents(driver, run, false);
		}
	}
}

void sf_driver_run_node(const struct driver *driver)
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

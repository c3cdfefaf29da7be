/* What can happen in a history, and how often. */
#include "tests/sim/sim.h"

static uint64_t events_left_out;
static uint32_t last_job;

/* Most events go to one node, so that they meet. */
static struct node *some_node(void)
{
	return &world.nodes[world.shared_host && below(6) == 0];
}

/* The slot of a job that is in one of those states, or -1. */
static int some_job(const struct node *node, unsigned states)
{
	for (unsigned tried = 0, first = below(MODEL_JOBS); tried < MODEL_JOBS; tried++)
		if (1U << node->slurm.jobs[(first + tried) % MODEL_JOBS].state & states)
			return (int)((first + tried) % MODEL_JOBS);
	return -1;
}

static struct step *some_stuck_step(void)
{
	for (size_t tried = 0, first = below(MOST_STEPS); tried < world.step_count; tried++)
		if (world.steps[(first + tried) % world.step_count].progress != SF_PROGRESS_GONE)
			return &world.steps[(first + tried) % world.step_count];
	return NULL;
}

static bool has_stuck_step(const struct job *job)
{
	EACH_STEP(step)
		if (step->run == job->run && step->progress != SF_PROGRESS_GONE)
			return true;
	return false;
}

static void start_job(struct node *node, uint32_t id)
{
	int slot = some_job(node, 1U << MODEL_ENDED);

	for (int i = 0; i < MODEL_JOBS; i++)
		slot = node->slurm.jobs[i].id == id && node->slurm.jobs[i].state != MODEL_ENDED ? -1 : slot;
	if (slot < 0 || !model_in_service(&node->slurm))
		return;
	node->slurm.jobs[slot] = (struct model_job){ id, MODEL_RUNNING };
	node->jobs[slot] = (struct job){ ++world.runs, world.time, 0, below(world.contain ? 6 : 2) };
	TRACE("job %u starts on %s%s", id, node->name, node->jobs[slot].has_healthy_step ? "" : ", with no step");
}

static void end_job(struct node *node, int slot)
{
	node->jobs[slot].has_healthy_step = false;
	node->jobs[slot].end_date = sf_date();
	node->slurm.jobs[slot].state = has_stuck_step(&node->jobs[slot]) ? MODEL_COMPLETING : MODEL_ENDED;
	TRACE("job %u %s", node->slurm.jobs[slot].id, node->slurm.jobs[slot].state ? "is completing" : "ends");
}

static void stick(struct node *node, int slot, bool cancelled)
{
	if (slot < 0 || world.step_count == MOST_STEPS)
		return;

	struct step *step = &world.steps[world.step_count++];

	*step = (struct step){ node,
			       node->slurm.jobs[slot].id,
			       node->jobs[slot].run,
			       (int64_t)world.step_count,
			       sf_cause_named(!below(8) ? "ptrace" :
					      below(3)  ? "nfs" :
							  "localfs"),
			       below(5) ? SF_PROGRESS_STUCK : below(2),
			       .began = below(4) ? node->jobs[slot].began : world.time };
	TRACE("step %u.%d sticks on %s (%s, %s)", step->job, (int)step->process, node->name, step->cause->name,
	      sf_progress_names[step->progress]);
	if (cancelled)
		end_job(node, slot);
	if (below(4))
		run_hook(step);
}

/* The events. */

void job_starts(void)
{
	start_job(some_node(), ++last_job);
}

static void job_is_requeued(void)
{
	const struct step *step = world.step_count ? &world.steps[below((unsigned)world.step_count)] : NULL;

	if (step)
		start_job(below(4) ? step->node : some_node(), step->job);
}

static void job_ends(void)
{
	struct node *node = some_node();
	int slot = some_job(node, 1U << MODEL_RUNNING | 1U << MODEL_SUSPENDED);

	if (slot >= 0)
		end_job(node, slot);
}

/* Up to 25.11.5, Slurm lets a job go once the hook has run. */
static void job_is_let_go(void)
{
	struct node *node = some_node();
	int slot = some_job(node, 1U << MODEL_COMPLETING);

	if (slot < 0)
		return;
	TRACE("Slurm lets job %u go", node->slurm.jobs[slot].id);
	node->slurm.jobs[slot].state = MODEL_ENDED;
}

static void job_is_suspended(void)
{
	struct node *node = some_node();
	int slot = some_job(node, 1U << MODEL_RUNNING);

	if (slot < 0)
		return;
	TRACE("job %u is suspended", node->slurm.jobs[slot].id);
	node->slurm.jobs[slot].state = MODEL_SUSPENDED;
	node->jobs[slot].has_healthy_step |= world.contain;
}

void step_sticks(void)
{
	struct node *node = some_node();

	stick(node, some_job(node, ~(1U << MODEL_ENDED)), below(4));
}

static void all_jobs_stick(void)
{
	struct node *node = some_node();

	for (int slot = 0; slot < MODEL_JOBS; slot++)
		if (node->slurm.jobs[slot].state != MODEL_ENDED)
			stick(node, slot, true);
}

static void hook_runs_late(void)
{
	struct step *step = some_stuck_step();

	if (step && !step->hook_has_run)
		run_hook(step);
}

static void clear(struct step *step)
{
	TRACE("the tasks of step %u.%d end", step->job, (int)step->process);
	step->progress = SF_PROGRESS_GONE;
	for (int slot = 0; slot < MODEL_JOBS; slot++)
		if (step->node->slurm.jobs[slot].state == MODEL_COMPLETING && !has_stuck_step(&step->node->jobs[slot]))
			step->node->slurm.jobs[slot].state = MODEL_ENDED;
}

static void step_clears(void)
{
	struct step *step = some_stuck_step();

	if (step)
		clear(step);
}

void all_steps_clear(void)
{
	for (struct step *step; (step = some_stuck_step());)
		clear(step);
}

static void step_changes_pace(void)
{
	struct step *step = some_stuck_step();

	if (!step)
		return;
	step->progress = step->progress == SF_PROGRESS_STUCK ? SF_PROGRESS_SLOW : SF_PROGRESS_STUCK;
	TRACE("step %u.%d is now %s", step->job, (int)step->process, sf_progress_names[step->progress]);
}

/* One whole incident, so that a history can hold several in a row. */
static void job_sticks_and_clears(void)
{
	job_starts();
	step_sticks();
	for (int round = 0; round < 4 && !world.depth; round++) {
		if (round == 1)
			all_steps_clear();
		pass_time(10);
		run_watcher();
	}
}

static void admin_resumes(void)
{
	struct node *node = some_node();

	if (!model_resume(&node->slurm))
		return;
	TRACE("the administrator resumes %s", node->name);
	judge_admin(node, "");
}

static void admin_drains(void)
{
	struct node *node = some_node();
	bool down = below(6) == 0;
	char reason[32];

	SF_SET(reason, "ticket %d", ++world.reasons);
	TRACE("the administrator %s %s: \"%s\"", down ? "downs" : "drains", node->name, reason);
	(down ? model_down : model_drain)(&node->slurm, reason);
	judge_admin(node, reason);
}

static void admin_asks_for_reboot(void)
{
	struct node *node = some_node();
	bool power = node->slurm.drain && below(3) == 0;

	TRACE("the administrator asks for %s to be %s", node->name, power ? "powered down" : "rebooted");
	if (power)
		node->slurm.power_down = true;
	else
		model_request_reboot(&node->slurm);
	judge_admin(node, NULL);
}

static void admin_turns_fence_off(void)
{
	/* A process reads the configuration before it starts its round. */
	if (world.depth)
		return;
	TRACE("the administrator sets NodeAction=none");
	world.config.node_action = SF_NODE_ACTION_NONE;
}

static void slurmd_registers(void)
{
	struct node *node = some_node();

	if (node->slurm.reboot_issued || !node->slurm.drain)
		return;
	TRACE("%s misses a ping and registers again", node->name);
	model_append(&node->slurm, "Not responding");
	model_register(&node->slurm, world.return_to_service);
}

static void controller_changes(void)
{
	world.controller_silent ^= 1;
	TRACE("slurmctld %s", world.controller_silent ? "stops answering" : "answers again");
}

static void run_folder_changes(void)
{
	world.run_full ^= 1;
	world.must_recover = true;
	TRACE("/run %s", world.run_full ? "is full" : "has room again");
}

static void report_dir_changes(void)
{
	world.report_dir_fails ^= 1;
	TRACE("ReportDir %s", world.report_dir_fails ? "hangs" : "works again");
}

static void clock_is_set_back(void)
{
	TRACE("the clock is set back");
	world.clock_error -= 1000000 + below(1000000);
}

void host_reboots(void)
{
	TRACE("the host reboots");
	host_reboot();
}

void server_changes(void)
{
	world.server_silent ^= 1;
	TRACE("the file server %s", world.server_silent ? "falls silent" : "answers again");
	world.hang = world.server_silent && below(4) ? ++world.reasons : 0;
	EACH_NODE(node)
		node->hang_has_incident = false;
}

static void cluster_changes(void)
{
	world.others_fenced = below(2) ? 0 : below(10);
	TRACE("%d other nodes are fenced", (int)world.others_fenced);
}

/* Slurm waits for a reboot that it has issued: it comes, or it times out. */
static void reboot_goes_on(void)
{
	struct node *node = world.nodes;

	if (!node->slurm.reboot_issued)
		return;
	if (below(4) == 0)
		hook_runs_late();
	/* ResumeTimeout may be longer than our own patience. */
	if (below(4) == 0 && !world.depth) {
		pass_time(700);
		run_watcher();
		step_clears();
	}
	if (below(3) == 0) {
		TRACE("the reboot of %s times out", node->name);
		model_reboot_times_out(&node->slurm, world.timeout_undrains);
	}
	if (below(3))
		host_reboots();
}

/* Gives the driver the time to get to a reboot. */
static void job_stays_stuck(void)
{
	for (int round = 0; round < 8 && !world.depth && world.config.reboot_causes != SF_UNSET && some_stuck_step();
	     round++) {
		pass_time(round % 4 ? 2 : 10 + (double)world.config.reboot_after);
		run_watcher();
		if (below(2))
			reboot_goes_on();
	}
}

static void watcher_works(void)
{
	for (unsigned rounds = world.depth ? 1 : 1 + below(3); rounds--;) {
		pass_time(1 + below(4));
		run_watcher();
	}
}

static void time_goes_by(void)
{
	pass_time(below(world.depth ? 30 : below(8) ? 120 : 2 * (unsigned)world.config.recheck_interval));
}

static const struct {
	unsigned weight;
	void (*happen)(void);
} events[] = {
	{ 24, watcher_works },
	{ 6, time_goes_by },
	{ 6, job_starts },
	{ 3, job_is_requeued },
	{ 4, job_ends },
	{ 2, job_is_let_go },
	{ 2, job_is_suspended },
	{ 10, step_sticks },
	{ 2, all_jobs_stick },
	{ 2, hook_runs_late },
	{ 5, step_clears },
	{ 3, all_steps_clear },
	{ 1, step_changes_pace },
	{ 5, admin_resumes },
	{ 4, admin_drains },
	{ 2, admin_asks_for_reboot },
	{ 1, admin_turns_fence_off },
	{ 2, slurmd_registers },
	{ 3, controller_changes },
	{ 2, run_folder_changes },
	{ 1, report_dir_changes },
	{ 1, clock_is_set_back },
	{ 2, host_reboots },
	{ 3, job_sticks_and_clears },
	{ 4, server_changes },
	{ 1, cluster_changes },
	{ 3, reboot_goes_on },
	{ 8, job_stays_stuck },
};

void run_event(void)
{
	size_t i;

	do
		i = below(SF_LEN(events));
	while (events_left_out >> i & 1 || below(events[0].weight) >= events[i].weight);
	events[i].happen();
}

void run_overlapping_event(void)
{
	if (world.depth < DEEPEST)
		run_event();
}

/* Each history leaves out a third of the kinds of event, so that the rest come in long runs. */
void choose_events(void)
{
	events_left_out = 0;
	for (size_t i = 1; i < SF_LEN(events); i++)
		events_left_out |= (uint64_t)(below(3) == 0) << i;
}

void events_reset(void)
{
	last_job = 0;
}

/* What can happen in a history, and how often. */
#include "tests/sim/sim.h"

static uint64_t events_left_out;
static uint32_t last_job;

/* Most events go to one node, so that they meet. */
static int some_node(void)
{
	return world.site.shared_host && below(6) == 0;
}

static bool is_active(const struct job *job)
{
	return model_is_active(record_of_job(job));
}

/* A job whose steps slurmd still waits for. */
static bool has_steps(const struct job *job)
{
	return job->let_go == NEVER && (is_active(job) || world.time < epilog_start(job) - job->epilog_delay);
}

static bool is_completing(const struct job *job)
{
	return !is_active(job) && has_steps(job);
}

static struct job *some_job(int node, bool (*fits)(const struct job *))
{
	int count = world.slurm.job_count;

	for (int tried = 0, first = (int)below(MODEL_JOBS); tried < count; tried++)
		if (world.jobs[(first + tried) % count].node == node && fits(&world.jobs[(first + tried) % count]))
			return &world.jobs[(first + tried) % count];
	return NULL;
}

static struct step *some_stuck_step(void)
{
	for (int tried = 0, first = (int)below(MOST_STEPS); tried < world.step_count; tried++)
		if (world.steps[(first + tried) % world.step_count].pace != PACE_GONE)
			return &world.steps[(first + tried) % world.step_count];
	return NULL;
}

static struct job *start_some_job(int node, uint32_t id, uint32_t het_id)
{
	struct job *job = node != ELSEWHERE && model_count(&world.slurm, node, MODEL_RUNNING) > 3 ?
				  NULL :
				  start_job(node, id, het_id);

	if (!job)
		return NULL;
	job->has_other_step = below(3);
	job->epilog_delay = below(2) ? 0 : below(11);
	job->epilog_seconds = below(2) ? 0 : below(below(2) ? 10 : 200);
	job->epilog_fails = below(24) == 0;
	return job;
}

static void stick(struct job *job, bool cancelled)
{
	enum cause cause = below(5) == 0 ? CAUSE_TRACER + below(2) : below(3) ? CAUSE_NFS : CAUSE_DISK;
	struct step *step = job ? stick_step(job, cause, below(5) ? PACE_STUCK : below(2)) : NULL;

	if (!step)
		return;
	step->began = below(4) ? job->began : world.time;
	if (cancelled && is_active(job))
		end_job(job);
	if (below(4))
		run_hook(step);
}

/* The events. */

void job_starts(void)
{
	start_some_job(some_node(), ++last_job, 0);
}

/* Its other component is on another host. Sometimes both are. */
static void het_job_starts(void)
{
	uint32_t id = ++last_job;

	if (start_some_job(below(3) ? some_node() : ELSEWHERE, id, id))
		start_some_job(ELSEWHERE, ++last_job, id);
}

static void job_ends_elsewhere(void)
{
	struct job *job = some_job(ELSEWHERE, is_active);

	if (!job)
		return;
	end_job(job);
	if (below(3))
		return;
	TRACE("job %u has ended with NODE_FAIL", job->id);
	record_of_job(job)->state = MODEL_NODE_FAIL;
	judge_outside_failure();
}

static void job_is_requeued(void)
{
	const struct step *step = world.step_count ? &world.steps[below((unsigned)world.step_count)] : NULL;

	if (step)
		start_some_job(below(4) ? step->node : some_node(), step->job->id, 0);
}

static void job_ends(void)
{
	struct job *job = some_job(some_node(), is_active);

	if (job)
		end_job(job);
}

static void job_is_let_go(void)
{
	struct job *job = some_job(some_node(), is_completing);

	if (!job)
		return;
	TRACE("slurmd stops waiting for the stuck steps of job %u", job->id);
	job->let_go = world.time;
}

static void job_is_suspended(void)
{
	struct job *job = some_job(some_node(), is_active);

	if (!job)
		return;
	TRACE("job %u is suspended", job->id);
	record_of_job(job)->state = MODEL_SUSPENDED;
}

void step_sticks(void)
{
	stick(some_job(some_node(), has_steps), below(4));
}

static void all_jobs_stick(void)
{
	int node = some_node();

	EACH_JOB(job)
		if (job->node == node && has_steps(job))
			stick(job, true);
}

static void hook_runs_late(void)
{
	struct step *step = some_stuck_step();

	if (step && !step->hook_has_run)
		run_hook(step);
}

static void step_clears(void)
{
	struct step *step = some_stuck_step();

	if (step)
		clear_step(step, below(4) ? 0 : below(60));
}

void all_steps_clear(void)
{
	while (some_stuck_step())
		step_clears();
}

static void step_changes_pace(void)
{
	struct step *step = some_stuck_step();

	if (!step)
		return;
	step->pace = step->pace == PACE_STUCK ? PACE_SLOW : PACE_STUCK;
	TRACE("step %u.%d is now %s", step->job->id, step->number, step->pace == PACE_STUCK ? "stuck" : "slow");
}

/* One whole incident, so that a history can hold several in a row. */
static void job_sticks_and_clears(void)
{
	job_starts();
	step_sticks();
	for (int round = 0; round < 5 && !world.depth; round++) {
		if (round == 1)
			all_steps_clear();
		pass_time(round < 3 ? 10 : 40);
		run_watcher();
	}
}

/* Enough incidents to use up a day's resumes, and one more, which may come a day later. */
static void node_flaps(void)
{
	if (world.step_count > 2 || world.depth || !world.site.auto_resume || below(4))
		return;
	for (int i = 0; i < 3; i++)
		job_sticks_and_clears();
	pass_time(below(2) * 90000);
	job_sticks_and_clears();
}

static void admin_resumes(void)
{
	admin_resumes_node(some_node());
}

static void admin_drains(void)
{
	int node = some_node();
	bool down = below(6) == 0;

	admin_holds_node(node, down, below(4) ? 0 : 1 + below(3000));
	if (down)
		judge_outside_failure();
}

static void admin_asks_for_reboot(void)
{
	int node = some_node();

	admin_asks_for(node, world.slurm.nodes[node].drain && below(3) == 0);
}

static void admin_turns_fence_off(void)
{
	/* A process reads the configuration before it starts its round. */
	if (world.depth)
		return;
	TRACE("the administrator sets NodeAction=none");
	world.site.node_action = MAY_NOTHING;
	apply_site();
}

static void slurmd_registers(void)
{
	int node = some_node();
	const struct model_node *record = &world.slurm.nodes[node];

	if (record->reboot_issued || !record->drain || record->invalid)
		return;
	TRACE("%s misses a ping and registers again", node_names[node]);
	model_append(&world.slurm, node, "Not responding");
	model_register(&world.slurm, node, false);
}

static void toggle(bool *fault, const char *what)
{
	*fault ^= 1;
	TRACE("%s %s", what, *fault ? "fails" : "works again");
}

static void controller_changes(void)
{
	toggle(&world.controller_silent, "slurmctld");
}

static void run_folder_changes(void)
{
	toggle(&world.run_full, "writing to /run");
	world.must_recover = true;
}

static void report_dir_changes(void)
{
	toggle(&world.report_dir_fails, "ReportDir");
}

static void check_changes(void)
{
	toggle(&world.check_fails, "ResumeCheckProgram");
}

static void clock_is_set_back(void)
{
	TRACE("the clock is set back");
	set_clock_back(1000000 + below(1000000));
}

void reboot_comes(void)
{
	world.gpu_is_missing = below(8) == 0;
	host_reboots(below(8) == 0, 60 + below(600), below(2) ? 0 : below(20));
}

static void file_server_changes(void)
{
	server_changes(below(4));
}

static void cluster_changes(void)
{
	world.others_fenced = below(2) ? 0 : (int)below(10);
	TRACE("%d other nodes are fenced", world.others_fenced);
}

/* Slurm waits for a reboot that it has issued: it comes, or it times out. */
static void reboot_goes_on(void)
{
	if (!world.slurm.nodes[0].reboot_issued)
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
		TRACE("the reboot of n1 times out");
		model_reboot_times_out(&world.slurm, 0);
	}
	if (below(3))
		reboot_comes();
}

/* Gives the driver the time to get to a reboot. */
static void job_stays_stuck(void)
{
	for (int round = 0; round < 8 && !world.depth && world.site.reboot_causes && some_stuck_step(); round++) {
		pass_time(round % 4 ? 2 : 10 + world.site.reboot_after);
		run_watcher();
		if (below(2))
			reboot_goes_on();
		else if (below(8) == 0)
			run_event();
		else if (below(32) == 0)
			admin_asks_for_reboot();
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
	pass_time(below(world.depth ? 30 :
			below(8)    ? 120 :
			below(3)    ? 2 * (unsigned)world.site.recheck_interval :
				      200000));
}

static const struct {
	unsigned weight;
	void (*happen)(void);
} events[] = {
	{ 24, watcher_works },
	{ 6, time_goes_by },
	{ 6, job_starts },
	{ 2, het_job_starts },
	{ 2, job_ends_elsewhere },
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
	{ 2, check_changes },
	{ 1, clock_is_set_back },
	{ 2, reboot_comes },
	{ 3, job_sticks_and_clears },
	{ 2, node_flaps },
	{ 4, file_server_changes },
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
	events_left_out = last_job = 0;
	for (size_t i = 1; i < SF_LEN(events); i++)
		events_left_out |= (uint64_t)(below(3) == 0) << i;
}

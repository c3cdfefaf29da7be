/* A history: a site's settings, a random series of events, and then a quiet time in which all must come right. */
#include "tests/sim/sim.h"

#define MOST_EVENTS 60
#define QUIET_ROUNDS 150

static unsigned some_odds(unsigned high)
{
	return below(2) ? 0 : below(2) ? high : high / 5;
}

static void choose_reboots(struct site *site)
{
	site->reboot_causes =
		1U << CAUSE_DISK | (below(4) ? 1U << CAUSE_NFS : 0) | (below(2) ? 1U << CAUSE_USERS_MOUNT : 0);
	site->reboot_after = below(4) ? (int)below(30) : site->reboot_after;
	site->reboots_per_week = below(8) ? 1 + (int)below(2) : 0;
	site->reboot_percent = below(4) ? site->reboot_percent : 0;
	site->shared_host = below(8) == 0;
	TRACE("RebootCauses is set, RebootAfter=%d RebootMaxPerWeek=%d", site->reboot_after, site->reboots_per_week);
}

static void choose_site(struct site *site)
{
	static const char *const actions[] = { "auto", "drain", "none" };

	site->node_action = below(4) ? MAY_DOWN : below(4) ? MAY_DRAIN : MAY_NOTHING;
	site->auto_resume = below(3);
	site->recheck_interval = below(2) ? site->recheck_interval : 30;
	site->has_check = below(3) == 0;
	site->drains_for_hangs = below(3) == 0;
	site->has_cgroups = below(6);
	site->has_slurmd_log = below(4);
	site->power_saving = below(16) == 0;
	site->shared_host = true;
	world.slurm.return_to_service = below(3) == 0;
	/* ReturnToService=2 after a timeout that undrains looks just like a resume, as docs/incidents.md says. */
	world.slurm.timeout_undrains = !world.slurm.return_to_service && below(2);
	if (below(3) == 0)
		choose_reboots(site);
	apply_site();
	TRACE("NodeAction=%s AutoResume=%s RecheckInterval=%d%s%s%s", actions[site->node_action],
	      site->auto_resume ? "yes" : "no", site->recheck_interval, site->has_cgroups ? "" : " without cgroups",
	      site->power_saving ? " with power saving" : "",
	      world.slurm.return_to_service ? " ReturnToService=2" : "");
}

/* The watcher's rounds come ever further apart, which saves time and only makes its work harder. */
static void wait_until(const char *rule, const char *(*missing)(void), bool reboots_come)
{
	double pause = 1;

	for (int round = 0; round < QUIET_ROUNDS; round++) {
		pass_time(pause);
		if (reboots_come && world.slurm.nodes[0].reboot_issued && !world.slurm.nodes[0].invalid &&
		    world.registers_at[0] == 0)
			reboot_comes();
		if (reboots_come)
			model_reboot_times_out(&world.slurm, 1);
		run_watcher();
		/* A DOWN takes two rounds, and a try at a reboot three, which must follow closely on each other. */
		for (int more = 0; more < 2 && !reboots_come && world.site.reboot_causes; more++)
			run_watcher();
		if (!missing() && !store_has_steps() && !world.must_recover)
			return;
		pause = SF_MIN(pause * 3, world.site.recheck_interval);
	}
	violated(rule, "%s", missing() ? missing() : "a stuck step has no incident");
}

void begin_history(uint64_t seed, bool tracing)
{
	world = (struct world){ .seed = seed,
				.random = seed * 0xd1342543de82ef95U,
				.tracing = tracing,
				.through_json = seed % 128 == 0,
				.time = 1000,
				.site = { .recheck_interval = 300,
					  .reboot_after = 600,
					  .reboots_per_week = 2,
					  .reboot_percent = 5,
					  .has_cgroups = true,
					  .has_slurmd_log = true } };
	apply_site();
	host_reset();
	store_reset();
	outage_reset();
	judge_reset();
	pass_time(0);
}

void run_plain_incident(void)
{
	begin_history(0, true);

	struct job *job = start_job(0, 1, 0);
	struct step *step = stick_step(job, CAUSE_NFS, PACE_STUCK);

	end_job(job);
	run_hook(step);
	for (int second = 0; second < 12; second++) {
		if (second == 8)
			clear_step(step, 0);
		pass_time(1);
		run_watcher();
	}
	if (judge_returned())
		violated("6", "%s", judge_returned());
}

static void stop_faults(void)
{
	TRACE("the faults stop");
	memset(&world.odds, 0, sizeof(world.odds));
	world.controller_silent = world.run_full = world.report_dir_fails = world.check_fails = false;
}

void run_history(uint64_t seed, bool tracing)
{
	begin_history(seed, tracing);
	choose_site(&world.site);
	world.odds.call = some_odds(300);
	world.odds.read = some_odds(100);
	world.odds.write = some_odds(30);
	world.odds.crash = some_odds(8);
	world.odds.overlap = some_odds(25);
	choose_events();
	for (unsigned jobs = 1 + below(3); jobs--;)
		job_starts();
	for (unsigned count = 1 + below(MOST_EVENTS); count--;) {
		pass_time(0.01 * (1 + below(100)));
		if (world.step_count || below(4) == 0 || (world.site.drains_for_hangs && world.seed % 2))
			run_event();
		else
			step_sticks();
	}
	stop_faults();
	wait_until("6", judge_fenced, false);
	all_steps_clear();
	if (world.server_silent)
		server_changes(false);
	/* A reboot that has been asked for waits for the node's jobs. */
	EACH_JOB(job)
		if (job->ended == NEVER && model_is_active(record_of_job(job)) &&
		    (world.slurm.nodes[job->node].reboot_requested || below(2)))
			end_job(job);
	wait_until("9", judge_returned, true);
}

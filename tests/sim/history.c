/* A history: a site's settings, a random series of events, and then a quiet time in which all must come right. */
#include "tests/sim/sim.h"

#define MOST_EVENTS 60
#define QUIET_ROUNDS 120

static unsigned some_odds(unsigned high)
{
	return below(2) ? 0 : below(2) ? high : high / 5;
}

/* ReturnToService=2 after a timeout that undrains looks just like a resume, as docs/outage.md says. */
static void choose_outage_settings(void)
{
	world.config.hung_action = below(3) ? SF_HUNG_ACTION_REPORT : SF_HUNG_ACTION_DRAIN;
	world.timeout_undrains = !world.return_to_service && below(2);
	world.shared_host = true;
	if (below(3))
		return;
	sf_config_set(&world.config, "RebootCauses", below(4) ? "nfs,localfs" : "localfs", SF_FROM_FILE, NULL);
	world.config.reboot_after = below(4) ? below(30) : world.config.reboot_after;
	world.config.reboot_max_per_week = below(8) ? 1 + below(2) : 0;
	world.config.reboot_cluster_percent = below(4) ? world.config.reboot_cluster_percent : 0;
	world.shared_host = below(8) == 0;
	TRACE("RebootCauses is set, RebootAfter=%d RebootMaxPerWeek=%d", (int)world.config.reboot_after,
	      (int)world.config.reboot_max_per_week);
}

static void choose_site(void)
{
	sf_config_defaults(&world.config);
	world.config.node_action = below(4) ? SF_NODE_ACTION_AUTO :
				   below(4) ? SF_NODE_ACTION_DRAIN :
					      SF_NODE_ACTION_NONE;
	world.config.auto_resume = below(3);
	world.config.recheck_interval = below(2) ? world.config.recheck_interval : 30;
	world.config.resume_check_program[0] = below(3) ? '\0' : '/';
	world.contain = below(2);
	world.has_cgroups = below(6);
	world.return_to_service = below(3) == 0;
	choose_outage_settings();
	world.odds.call = some_odds(300);
	world.odds.read = some_odds(100);
	world.odds.write = some_odds(30);
	world.odds.crash = some_odds(8);
	world.odds.overlap = some_odds(25);
	choose_events();
	TRACE("NodeAction=%s AutoResume=%s RecheckInterval=%d%s%s",
	      world.config.node_action == SF_NODE_ACTION_AUTO  ? "auto" :
	      world.config.node_action == SF_NODE_ACTION_DRAIN ? "drain" :
								 "none",
	      world.config.auto_resume ? "yes" : "no", (int)world.config.recheck_interval,
	      world.contain ? " PrologFlags=Contain" : "", world.return_to_service ? " ReturnToService=2" : "");
}

/* The watcher's rounds come ever further apart, which saves time and only makes its work harder. */
static void wait_until(const char *(*missing)(void))
{
	double pause = 1;

	for (int round = 0; round < QUIET_ROUNDS; round++) {
		pass_time(pause);
		run_watcher();
		/* A try at a reboot takes three rounds, and must end within a minute. */
		for (int more = 0; more < 2 && world.config.reboot_causes != SF_UNSET; more++)
			run_watcher();
		if (!missing())
			return;
		pause = SF_MIN(pause * 3, (double)world.config.recheck_interval);
	}
	violated("6", "%s", missing());
}

static void begin_history(uint64_t seed, bool tracing)
{
	world = (struct world){ .seed = seed,
				.random = seed * 0xd1342543de82ef95U,
				.tracing = tracing,
				.through_json = seed % 128 == 0,
				.time = 1000,
				.nodes = { { "n1" }, { "n2" } } };
	events_reset();
	host_reset();
	store_reset();
	outage_reset();
	judge_reset();
	brakes_reset();
}

void run_plain_incident(void)
{
	struct node *node = world.nodes;

	begin_history(1, true);
	sf_config_defaults(&world.config);
	world.contain = world.has_cgroups = true;
	node->slurm.jobs[0] = (struct model_job){ 1, MODEL_COMPLETING };
	node->jobs[0].run = 1;
	world.steps[world.step_count++] = (struct step){ node, 1, 1, 1, sf_cause_named("nfs"), SF_PROGRESS_STUCK };
	run_hook(world.steps);
	for (int second = 0; second < 12; second++) {
		if (second == 8)
			all_steps_clear();
		pass_time(1);
		run_watcher();
	}
	if (judge_closed())
		violated("6", "%s", judge_closed());
}

void run_history(uint64_t seed, bool tracing)
{
	begin_history(seed, tracing);
	choose_site();
	for (unsigned jobs = 1 + below(3); jobs--;)
		job_starts();
	for (unsigned count = 1 + below(MOST_EVENTS); count--;) {
		pass_time(0.01 * (1 + below(100)));
		if (world.step_count || below(4) == 0 || (world.config.hung_action && world.seed % 2))
			run_event();
		else
			step_sticks();
	}
	TRACE("the faults stop");
	memset(&world.odds, 0, sizeof(world.odds));
	world.controller_silent = world.run_full = world.report_dir_fails = false;
	wait_until(judge_fenced);
	all_steps_clear();
	if (world.nodes->slurm.reboot_issued && below(2))
		host_reboots();
	if (world.server_silent)
		server_changes();
	wait_until(judge_closed);
}

#include "tests/unit/support.h"

#include "lib/base/child.h"
#include "watch/conditions.h"
#include "watch/records.h"
#include "watch/watch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static struct sf_config config;
static struct sf_job job = { .id = 812, .cpus = 224, .node = "n1", .limits.sessions_max = SF_UNSET };
static struct sf_finding words;

static struct sf_look look(void)
{
	sf_config_defaults(&config);
	return (struct sf_look){ .job = &job, .config = &config, .host_cpus = 224, .memory = { -1, -1, -1, -1, -1 } };
}

Test(finding, a_thousand_loaders_on_224_cores_are_fanout_and_a_full_mpi_job_is_not)
{
	struct sf_look loader = look(), mpi = look();

	loader.census = (struct sf_census){ .workers = 992, .blocked = 284 };
	cr_assert(sf_is_fanout(&loader, &words) && sf_is_stall(&loader, &words));
	mpi.census = (struct sf_census){ .workers = 232, .running = 224, .blocked = 8 };
	mpi.cores_used = 220;
	cr_assert_not(sf_is_fanout(&mpi, &words) || sf_is_stall(&mpi, &words));
}

Test(finding, a_quiet_job_is_not_walked)
{
	struct sf_look quiet = look();

	job.holds = 4000;
	cr_assert_not(sf_look_is_suspicious(&quiet, (struct sf_node_load){ 0.3, 1 }));
	cr_assert(sf_look_is_suspicious(&quiet, (struct sf_node_load){ 280, 1 }));
}

Test(finding, a_short_node_is_not_the_users_to_fix)
{
	struct sf_look victim = look();

	victim.faults_per_second = 500;
	cr_assert_not(sf_is_thrashing(&victim, &words));
	victim.node_memory = (struct sf_node_memory){ .total_kb = 1 << 20, .available_kb = 1000 };
	cr_assert_not(sf_is_thrashing(&victim, &words), "a job that reads its data once");
	victim.refaults_per_second = 400;
	cr_assert(sf_is_thrashing(&victim, &words));
	assert_has(words.evidence, "the node is short of memory");
	cr_assert_str_empty(words.message);
}

Test(finding, one_session_per_cpu_is_normal_use)
{
	struct sf_look sweep = look();

	job.sessions = 224;
	job.adopted = true;
	sweep.adopter.threads = 240;
	cr_assert_not(sf_is_adoption(&sweep, &words));
	job.sessions = 1;
	cr_assert(sf_is_adoption(&sweep, &words));
}

Test(finding, opens_after_its_hold_and_forgives_one_miss)
{
	struct sf_hold hold = { 0 };

	cr_assert_eq(sf_hold_update(&hold, true, 10, 120), SF_STAY);
	cr_assert_eq(sf_hold_update(&hold, false, 70, 120), SF_STAY);
	cr_assert_eq(sf_hold_update(&hold, true, 130, 120), SF_OPEN);
	cr_assert_eq(sf_hold_update(&hold, false, 135, 120), SF_STAY);
	cr_assert_eq(sf_hold_update(&hold, false, 140, 120), SF_SHUT);
	cr_assert_eq(sf_hold_update(&hold, true, 145, 120), SF_STAY);
}

Test(records, stay_within_their_size, .init = scratch_begin, .fini = scratch_end)
{
	SF_FREE struct sf_names names = { 0 };
	size_t bytes = 0;

	sf_config_defaults(&config);
	config.records_mb = 1;
	SF_SET(config.report_dir, "%s", scratch("reports"));
	for (int batch = 0; batch < 20; batch++) {
		put("run/records.moving", "%100000d\n", batch);
		cr_assert_eq(sf_records_move(&config, NULL), 0);
	}
	sf_dir_list(scratch("reports/jobs"), SF_FILES, &names);
	SF_EACH(name, names) {
		SF_FREE struct sf_buf text = { 0 };

		sf_file_load(scratch("reports/jobs"), name->text, 1 << 30, &text, NULL);
		bytes += text.length;
	}
	cr_assert(names.n == 2 && bytes > 1 << 19 && bytes <= 1 << 20);
}

/* Feeds the kernel's average for these samples, and returns after how many a wait was first thought possible. */
static int samples_until_wait(const char *samples)
{
	struct sf_load_trend trend = { 0 };
	double load = 0;

	for (int i = 0; samples[i]; i++) {
		load = load * 0.92 + (samples[i] - '0') * 0.08;
		if (sf_load_allows_wait(&trend, (int)(load * 100 + 0.5) / 100.0, 1000 + 5 * i))
			return i + 1;
	}
	return 0;
}

Test(conditions, a_burst_in_the_load_starts_no_scan_and_one_blocked_thread_does)
{
	cr_assert_eq(samples_until_wait("000900000044000000"), 0);
	cr_assert_eq(samples_until_wait("0001111"), 6);
	cr_assert_eq(samples_until_wait("09001111"), 7);
}

static int await_release(void *released, struct sf_err *err)
{
	(void)err;
	while (!*(volatile bool *)released)
		sf_sleep(0.01);
	return 0;
}

static bool publishes_topology(pid_t slurmd)
{
	unlink(scratch("run/topology"));
	sf_watch_topology(slurmd);
	while (wait(NULL) > 0)
		;
	return access(scratch("run/topology"), F_OK) == 0;
}

Test(topology, is_read_once_for_each_slurmd_even_if_the_first_try_finds_no_slot, .init = scratch_begin,
     .fini = scratch_end)
{
	bool *released = sf_shared_new(sizeof(*released));

	for (int i = 0; i < 3; i++)
		cr_assert_eq(sf_child_start(SF_POOL_DEVICE, 60, await_release, released, NULL), 0);
	sf_watch_topology(50);
	*released = true;
	while (wait(NULL) > 0)
		;
	cr_assert_neq(access(scratch("run/topology"), F_OK), 0);
	cr_assert(publishes_topology(50));
	cr_assert_not(publishes_topology(50));
	cr_assert(publishes_topology(51));
}

/* Like a helper that closed an inherited file, and ended just after the watcher had last looked for it. */
static void watch_with_a_zombie(volatile pid_t *zombie)
{
	siginfo_t ended;
	pid_t child = fork();

	if (child == 0)
		_exit(0);
	waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT);
	*zombie = child;
	_exit(sf_watch(false));
}

Test(watcher, leaves_no_zombie_while_its_worker_runs, .init = scratch_begin, .fini = scratch_end)
{
	volatile pid_t *zombie = sf_shared_new(sizeof(*zombie));
	bool reaped = false;

	put("stepfence.conf", "ReportDir=%s\n", scratch("reports"));
	cr_assert_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);

	pid_t watcher = fork();

	cr_assert_geq(watcher, 0);
	if (watcher == 0)
		watch_with_a_zombie(zombie);
	for (double deadline = sf_now() + 60; !reaped && sf_now() < deadline; sf_sleep(0.01))
		reaped = *zombie > 0 && kill(*zombie, 0) < 0;
	kill(watcher, SIGKILL);
	while (wait(NULL) > 0)
		;
	cr_assert(reaped);
}

#include "tests/unit/support.h"

#include "lib/base/child.h"
#include "watch/follower.h"
#include "watch/hung_mounts.h"
#include "watch/records.h"
#include "watch/watch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static struct sf_config config;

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

Test(hung_mounts, a_burst_in_the_load_starts_no_scan_and_one_blocked_thread_does)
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
		cr_assert_eq(sf_child_launch(SF_POOL_DEVICE, 60, await_release, released, NULL), 0);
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

static double end_at_once(const struct sf_config *settings)
{
	(void)settings;
	return 0;
}

Test(watcher, a_follower_that_has_been_reaped_no_longer_runs, .init = scratch_begin, .fini = scratch_end)
{
	struct sf_follower follower = { "follower", SF_POOL_SCAN, .round = end_at_once };
	siginfo_t ended;

	sf_config_defaults(&config);
	sf_follower_start(&follower, &config);
	cr_assert_eq(waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT), 0);
	sf_child_reap();
	/* A zombie answers kill(pid, 0) as another process with its id would, so this must not go by the id. */
	cr_assert_not(sf_follower_runs(&follower));
	sf_follower_start(&follower, &config);
	cr_assert_eq(waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT), 0);
	cr_assert_not(sf_follower_runs(&follower));
}

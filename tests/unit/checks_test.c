/* Each check, on readings that are made up. The checks of the node are in reserve_test.c and findings_test.c. */
#include "tests/unit/support.h"

#include "lib/evidence/hung_mount.h"
#include "watch/job_memory.h"

static struct sf_config config;
static struct sf_job job = { .id = 812, .cpus = 224, .node = "n1", .limits.sessions_max = SF_UNSET };
static struct sf_node_reading node = { &config, .host.cpus = 224 };
static struct sf_findings findings;
static struct sf_job_reading reading = { &node, &job, &config, &findings, .memory = { -1, -1, -1, -1, -1 } };
static struct sf_check_memory memory;
static struct sf_check_result result;

static void begin(void)
{
	scratch_begin();
	sf_config_defaults(&config);
}

TestSuite(checks, .init = begin, .fini = scratch_end);

static enum sf_tristate ask(const struct sf_check *check)
{
	static max_align_t own[1024];

	cr_assert_leq(check->own_size, sizeof(own));
	memory.own = own;
	result = (struct sf_check_result){ .kind = check->kind };
	return check->of_job(&reading, &memory, &result);
}

static enum sf_tristate ask_until_sure(const struct sf_check *check, enum sf_tristate wanted)
{
	enum sf_tristate answer = SF_UNKNOWN;

	for (double deadline = sf_now() + 60; sf_now() < deadline && (answer = ask(check)) != wanted;)
		sf_sleep(0.02);
	return answer;
}

#define ROW(value, word, ...) { SF_FINDING_##value, &sf_check_##word },

Test(checks, each_row_has_its_check_and_finds_nothing_in_a_quiet_job)
{
	const struct {
		enum sf_finding_kind kind;
		const struct sf_check *check;
	} rows[] = { SF_KINDS(ROW) };

	for (size_t i = 0; i < SF_LEN(rows); i++) {
		cr_assert(rows[i].check->kind == rows[i].kind && !rows[i].check->of_node == !sf_kinds[i].of_node);
		cr_assert_neq(ask(rows[i].check), SF_YES, "%s", sf_kinds[i].name);
	}
}

Test(checks, a_thousand_loaders_on_224_cores_are_fanout_and_a_stall_and_a_full_mpi_job_is_not)
{
	reading.census = (struct sf_census){ .workers = 992, .blocked = 284 };
	reading.counted = SF_UNKNOWN;
	cr_assert(ask(&sf_check_fanout) == SF_UNKNOWN && ask(&sf_check_stall) == SF_UNKNOWN);
	reading.counted = SF_YES;
	cr_assert(ask(&sf_check_fanout) == SF_YES && ask(&sf_check_stall) == SF_YES);
	reading.census = (struct sf_census){ .workers = 232, .running = 224, .blocked = 8 };
	reading.cores_used = 220;
	cr_assert(ask(&sf_check_fanout) == SF_NO && ask(&sf_check_stall) == SF_NO);
}

Test(checks, a_stall_that_has_lasted_waits_for_its_cause)
{
	config.finding_hold = 0;
	reading.counted = SF_YES;
	reading.census.blocked = 284;
	cr_assert_eq(ask(&sf_check_stall), SF_UNKNOWN);
	cr_assert_eq(ask_until_sure(&sf_check_stall, SF_YES), SF_YES);
	assert_has(result.text.evidence, "284 threads blocked");
	assert_has(result.text.evidence, "; node load");
}

Test(checks, the_threads_of_a_quiet_job_are_not_counted)
{
	struct sf_job_memory known = { .load.at = 1 };

	job.holds = 4000;
	node.load = (struct sf_node_load){ 0.3, 1 };
	sf_job_reading_take(&job, &known, &reading);
	cr_assert_eq(reading.counted, SF_NO);
	node.load.load = 280;
	sf_job_reading_take(&job, &known, &reading);
	cr_assert_eq(reading.counted, SF_YES);
	sf_job_reading_take(&job, &known, &reading);
	cr_assert_eq(reading.counted, SF_UNKNOWN);
}

Test(checks, a_node_that_is_short_of_memory_is_not_the_users_to_fix)
{
	reading.faults_per_second = 500;
	cr_assert_eq(ask(&sf_check_memory), SF_NO);
	reading.node_memory = (struct sf_node_memory){ .total_kb = 1 << 20, .available_kb = 1000 };
	cr_assert_eq(ask(&sf_check_memory), SF_NO, "a job that reads its data once");
	reading.refaults_per_second = 400;
	cr_assert_eq(ask(&sf_check_memory), SF_YES);
	assert_has(result.text.evidence, "the node is short of memory");
	cr_assert_str_empty(result.text.message);
}

Test(checks, a_wait_for_a_dead_device_is_no_shortage_of_memory)
{
	reading.memory = (struct sf_cgroup_memory){ .used = 13 << 20, .limit = 1 << 30, .pressure = 59 };
	reading.cores_used = 0.03;
	cr_assert_eq(ask(&sf_check_memory), SF_NO);
	reading.cores_used = -1;
	cr_assert_eq(ask(&sf_check_memory), SF_UNKNOWN, "a watcher's first reading has no rates");
	reading.cores_used = 0.4;
	cr_assert_eq(ask(&sf_check_memory), SF_YES, "a step that reclaims at a smaller limit of its own");
	reading.cores_used = 0;
	reading.memory.used = 1 << 30;
	cr_assert_eq(ask(&sf_check_memory), SF_YES);
}

Test(checks, one_session_per_cpu_is_normal_use_and_a_refused_login_needs_no_hold)
{
	job.sessions = 224;
	job.adopted = true;
	reading.adopter.threads = 240;
	cr_assert_eq(ask(&sf_check_adoption), SF_NO);
	job.sessions = 1;
	cr_assert(ask(&sf_check_adoption) == SF_YES && !result.certain);
	job.login_refusals = 1;
	job.refused_sessions = 960;
	cr_assert(ask(&sf_check_adoption) == SF_YES && result.certain);
	assert_has(result.text.evidence, "an ssh login was refused, with 960 ssh sessions");
}

Test(checks, accounting_is_judged_only_at_the_end_of_a_window)
{
	reading.poller.share = 0.25;
	cr_assert_eq(ask(&sf_check_accounting), SF_UNKNOWN);
	reading.poller.known = true;
	cr_assert_eq(ask(&sf_check_accounting), SF_YES);
	assert_has(result.text.evidence, "spends 25% of a core");
	reading.poller.share = 0.1;
	cr_assert_eq(ask(&sf_check_accounting), SF_NO);
}

Test(checks, a_new_peak_at_the_kernels_limit_is_not_blamed_on_the_cap)
{
	put("proc/loadavg", "0.00 0.00 0.00 1/3000 1\n");
	node.host.most = 6000;
	job.peak = 3000;
	cr_assert_eq(ask(&sf_check_limit), SF_NO);
	reading.peak_is_new = true;
	cr_assert_eq(ask(&sf_check_limit), SF_YES);
	assert_has(result.text.evidence, "forks fail at 6,000, and not at the cap");
	job.peak = 2000;
	cr_assert_eq(ask(&sf_check_limit), SF_NO);
}

Test(checks, a_stuck_step_is_described_once_and_then_stays)
{
	reading.trouble = (struct sf_step_trouble){ SF_STEP_TRACED, 3, 180, .tracer = { .pid = 9, .name = "strace" } };
	cr_assert_eq(ask(&sf_check_stuck), SF_YES);
	cr_assert_str_eq(result.text.evidence,
			 "step 3 was told to end 3m ago and cannot, because strace (pid 9) traces it");
	reading.trouble.hold = SF_STEP_REPORTED;
	cr_assert_eq(ask(&sf_check_stuck), SF_UNKNOWN);
}

Test(checks, a_pool_that_rests_for_idle_hold_is_idle_until_it_works)
{
	struct sf_step step = { 0 };
	char name[32];

	for (int pid = 8; pid <= 9; pid++) {
		SF_SET(name, "proc/%d/status", pid);
		put(name, "Name:\tpython3\nState:\tS\nTgid:\t%d\nPid:\t%d\nUid:\t0\nThreads:\t1\n", pid, pid);
		SF_SET(name, "proc/%d/stat", pid);
		put(name, "%d (python3) S 7 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 100 0\n", pid);
		SF_SET(name, "proc/%d/wchan", pid);
		put(name, "futex_wait");
	}
	put("job/step_0/user/cgroup.procs", "8\n9\n");
	job = (struct sf_job){ .id = 812, .holds = 2, .place.version = 2, .steps = { &step, 1, 1 } };
	SF_SET(job.place.job, "%s", scratch("job"));
	config.idle_hold = 1;
	cr_assert_eq(ask_until_sure(&sf_check_idle, SF_YES), SF_YES);
	assert_has(result.text.evidence, "2 python3; the workers wait: 2 in futex_wait");

	struct sf_hung_mount mount = { 0 };

	node.hung_mounts = &(struct sf_hung_mounts){ &mount, 1, 1 };
	cr_assert_neq(ask(&sf_check_idle), SF_NO, "another user's own mount excuses nothing");
	mount.blocked.where.public = true;
	cr_assert_eq(ask(&sf_check_idle), SF_NO);
	node.hung_mounts = NULL;
	reading.cores_used = 1;
	cr_assert_eq(ask(&sf_check_idle), SF_NO);
}

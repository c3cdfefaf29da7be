#include "tests/unit/support.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/evidence/sample.h"
#include "lib/jobs/census.h"

#include <errno.h>
#include <sys/stat.h>

static void begin(void)
{
	scratch_begin();
	sf_roots.proc = "/proc";
}

TestSuite(child, .init = begin, .fini = scratch_end);

static int answer(void *data, struct sf_err *err)
{
	return ++*(int *)data == 42 ? 0 : sf_fail(err, "wrong question");
}

static int hang(void *data, struct sf_err *err)
{
	(void)data;
	(void)err;
	return pause();
}

static int quit(void *data, struct sf_err *err)
{
	(void)data;
	(void)err;
	_exit(1);
}

Test(child, brings_back_its_result_or_its_error)
{
	struct sf_err err;
	int number = 41;

	cr_assert_eq(sf_child_run(SF_POOL_PROC, 60, answer, &number, sizeof(number), &err), 0);
	cr_assert_eq(number, 42);
	cr_assert_eq(sf_child_run(SF_POOL_PROC, 60, answer, &number, sizeof(number), &err), -1);
	cr_assert_str_eq(err.text, "wrong question");
	cr_assert_eq(sf_child_run(SF_POOL_SLURM, 60, quit, NULL, 0, &err), -1);
}

static int spin(void *data, struct sf_err *err)
{
	(void)data;
	(void)err;
	while (sf_own_cpu() < 0.2)
		;
	return 0;
}

Test(child, counts_in_the_cpu_time_by_which_the_watcher_paces_its_scans)
{
	const double before = sf_own_cpu();

	cr_assert_eq(sf_child_run(SF_POOL_PROC, 200, spin, NULL, 0, NULL), 0);
	cr_assert_geq(sf_own_cpu() - before, 0.19);
}

Test(child, is_abandoned_at_its_deadline)
{
	cr_assert_eq(sf_child_run(SF_POOL_PROC, 0.05, hang, NULL, 0, NULL), -1);
	cr_assert_eq(errno, ETIMEDOUT);
}

static int work_in_rounds(void *rounds, struct sf_err *err)
{
	for (int i = 0; i < 6; i++, ++*(volatile int *)rounds)
		if (!sf_child_pause(0.5))
			return 0;
	return hang(NULL, err);
}

Test(child, one_that_works_in_rounds_lives_until_it_stands_still)
{
	int *rounds = sf_shared_new(sizeof(*rounds));
	struct sf_child *child = sf_child_start(SF_POOL_FENCE, 2, work_in_rounds, rounds, 0, NULL);

	cr_assert_eq(sf_child_collect(&child, 0, NULL, NULL), SF_CHILD_RUNS);
	cr_assert_eq(sf_child_collect(&child, 60, NULL, NULL), SF_CHILD_FAILED);
	cr_assert(errno == ETIMEDOUT && *rounds == 6 && !child);
	cr_assert_eq(sf_child_collect(&child, 0, NULL, NULL), SF_CHILD_NONE);
}

Test(child, a_full_pool_refuses_and_spares_the_others)
{
	int number = 41;

	cr_assert_eq(sf_child_launch(SF_POOL_SYSRQ, 3, hang, NULL, NULL), 0);
	cr_assert_eq(sf_child_launch(SF_POOL_SYSRQ, 3, hang, NULL, NULL), -1);
	cr_assert_eq(errno, EBUSY);
	cr_assert_eq(sf_child_run(SF_POOL_SLURM, 60, answer, &number, sizeof(number), NULL), 0);
}

Test(child, locks_are_separate_and_end_with_their_descriptor)
{
	int lock = sf_lock(SF_LOCK_JOB, 7, 0, NULL);

	cr_assert(sf_lock_is_held(SF_LOCK_JOB, 7));
	cr_assert_not(sf_lock_is_held(SF_LOCK_JOB, 8) || sf_lock_is_held(SF_LOCK_INCIDENT, 7));
	cr_assert(sf_lock(SF_LOCK_JOB, 7, 0.01, NULL) < 0 && errno == EAGAIN);
	close(lock);
	cr_assert_not(sf_lock_is_held(SF_LOCK_JOB, 7));
}

/* FIFOs stand for the stack and the wchan of a process that is stuck inside exec. */
Test(child, a_stack_that_blocks_costs_only_its_own_process)
{
	struct sf_sample sample = { .deadline = sf_now() + 60 };

	for (pid_t pid = 1; pid <= 3; pid++) {
		char name[32];

		SF_SET(name, "proc/%d/status", pid);
		put(name, "Name:\tx\nState:\tD\nTgid:\t%d\nPid:\t%d\nThreads:\t1\n", pid, pid);
		SF_SET(name, "proc/%d/stack", pid);
		if (pid == 2)
			cr_assert(!mkfifo(scratch(name), 0600) && !mkfifo(scratch("proc/2/wchan"), 0600));
		else
			put(name, "[<0>] wait+0x1/0x2\n");
		sf_roots.proc = scratch("proc");
		sf_sample_process(&sample, pid, SF_ROLE_SUBJECT);
	}
	sf_sample_read(&sample, false);
	cr_assert_eq(sf_sample_find(&sample, 2)->read, SF_STACK_TIMED_OUT);
	assert_has(sf_sample_find(&sample, 1)->stack, "wait");
	assert_has(sf_sample_find(&sample, 3)->stack, "wait");
	sf_sample_free(&sample);
}

Test(child, a_wchan_that_blocks_is_not_waited_for_and_counts_as_a_wait)
{
	struct sf_step step = { 0 };
	struct sf_job job = { .place.version = 2, .steps = { &step, 1, 1 } };
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + 60 };
	struct sf_census census;

	SF_SET(job.place.job, "%s", scratch("job"));
	put("job/step_0/user/cgroup.threads", "8\n9\n");
	put("sys/fs/lustre/version", "2.15\n");
	put("proc/8/status", "Name:\tx\nState:\tS\nTgid:\t8\nPid:\t8\nThreads:\t1\n");
	put("proc/9/status", "Name:\tx\nState:\tS\nTgid:\t9\nPid:\t9\nThreads:\t1\n");
	put("proc/9/wchan", "do_wait");
	cr_assert_eq(mkfifo(scratch("proc/8/wchan"), 0600), 0);
	sf_roots.proc = strdupa(scratch("proc"));
	cr_assert(sf_job_may_wait_for_filesystem(&job, "S"));
	put("proc/9/wchan", "ptlrpc_set_wait");
	sf_census_take(&job, "S", &census);
	cr_assert_eq(census.blocked, 1);
	sf_sample_blocked(&sample, SF_ROLE_ELSEWHERE);
	cr_assert_eq(sample.threads.n, 1);
}

Test(util, retries_double_up_to_a_limit_and_are_not_in_step)
{
	const double expected[] = { 4, 8, 16, 32, 64, 128, 256, 300, 300 };
	double least = 1e9, most = 0;

	for (size_t i = 0; i < SF_LEN(expected); i++) {
		double pause = sf_back_off(4, (int64_t)i, 300);

		cr_assert(pause >= expected[i] && pause <= expected[i] * 1.25, "pause %zu is %f", i, pause);
	}
	for (int node = 0; node < 1000; node++) {
		double pause = sf_back_off(4, INT64_MAX, 300);

		least = SF_MIN(least, pause);
		most = SF_MAX(most, pause);
	}
	cr_assert(least < 315 && most > 360 && most <= 375);
}

static void count_read(size_t index, void *counts)
{
	((_Atomic int *)counts)[index]++;
}

Test(child, two_readers_leave_no_read_out)
{
	enum { READS = 50000 };
	_Atomic int *counts = sf_shared_new(READS * sizeof(*counts));
	int unread = 0;

	sf_child_read_each(SF_POOL_PROC,
			   &(struct sf_child_reads){ READS, sf_now() + 60, 30, count_read, NULL, counts });
	for (size_t i = 0; i < READS; i++)
		unread += !counts[i];
	cr_assert_eq(unread, 0);
	sf_shared_free(counts, READS * sizeof(*counts));
}

Test(child, one_users_requests_use_up_neither_another_users_children_nor_an_incidents)
{
	struct sf_child *children[64];
	int number = 41;
	size_t n = 0;

	sf_child_work_for(1000);
	while (n < SF_LEN(children) && (children[n] = sf_child_start(SF_POOL_PROC, 60, hang, NULL, 0, NULL)))
		n++;
	cr_expect(n == 16 && errno == EBUSY);
	cr_expect_not(sf_lock_is_held(SF_LOCK_SLOT, SF_POOL_PROC * 256));
	sf_child_work_for(1001);
	cr_expect_eq(sf_child_run(SF_POOL_PROC, 60, answer, &number, sizeof(number), NULL), 0);
	while (n)
		sf_child_abandon(&children[--n]);
}

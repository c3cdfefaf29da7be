#include "tests/unit/rounds.h"

#include "lib/base/lock.h"

#include <sys/wait.h>

#define SHORTAGE "the largest holders are job 7"

TestSuite(reserve, .init = rounds_begin, .fini = scratch_end);

static void refuse_now(struct sf_job *job)
{
	job->node_refusals++;
	job->node_refused_at = sf_now();
}

static void age_refusal(struct sf_job *job)
{
	job->node_refused_at = sf_now() - 21;
}

Test(reserve, a_shortage_is_announced_once_however_short_the_hold)
{
	put_job(7, 2900);
	run_rounds(10, 4500);
	cr_assert_eq(logged(SHORTAGE), 1);
	cr_assert(stored_finding(7, SF_FINDING_NODE).open);
	cr_assert_eq(logged("job 7 (uid"), 0);
}

Test(reserve, an_old_refusal_hides_no_later_shortage)
{
	put_job(7, 2900);
	run_rounds(3, 4100);
	cr_assert_eq(logged(SHORTAGE), 0);
	change_job(7, refuse_now);
	run_rounds(10, 4100);
	cr_assert_eq(logged(SHORTAGE), 1);
	change_job(7, age_refusal);
	run_rounds(2, 4100);
	cr_assert_not(stored_finding(7, SF_FINDING_NODE).open);
	run_rounds(3, 4500);
	cr_assert_eq(logged(SHORTAGE), 2);
}

Test(reserve, a_round_that_misses_a_jobs_lock_makes_no_old_refusal_new)
{
	put_job(7, 2900);
	change_job(7, refuse_now);
	change_job(7, age_refusal);

	int lock = sf_lock(SF_LOCK_JOB, 7, 1, NULL);

	run_rounds(1, 3000);
	sf_unlock(&lock);
	run_rounds(10, 4100);
	cr_assert_eq(logged(SHORTAGE), 0);
}

Test(reserve, a_worker_that_starts_in_a_shortage_does_not_announce_it_again)
{
	int status;

	put_job(7, 2900);
	if (fork() == 0) {
		run_rounds(3, 4500);
		_exit(logged(SHORTAGE));
	}
	cr_assert(wait(&status) > 0 && WEXITSTATUS(status) == 1);
	run_rounds(10, 4500);
	cr_assert_eq(logged(SHORTAGE), 0);
}

static void end_steps(struct sf_job *job)
{
	job->steps.n = 0;
}

Test(reserve, a_job_that_was_refused_outside_any_shortage_is_announced_when_it_ends)
{
	put_job(8, 10);
	change_job(8, refuse_now);
	run_rounds(3, 3000);
	cr_assert_eq(logged("on lab: node:"), 0);
	change_job(8, end_steps);
	run_rounds(2, 3000);
	cr_assert_eq(logged("job 8 (uid 1008) on lab: node:"), 1);
	cr_assert_not(sf_job_is_listed("8.lab"));
}

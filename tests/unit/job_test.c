/* The register of jobs. */
#include "tests/unit/support.h"

#include "lib/jobs/job.h"

#include <sys/stat.h>

#define HEAD 16576 /* bytes of layout 1 */

TestSuite(job, .init = scratch_begin, .fini = scratch_end);

/* Leaves the job with that many steps, numbered from 0, and removes it for -1. */
static int resize(struct sf_job *job, void *data, struct sf_err *err)
{
	int wanted = *(int *)data;

	(void)err;
	job->id = wanted < 0 ? 0 : 7;
	job->steps.n = SF_MIN(job->steps.n, (size_t)SF_MAX(wanted, 0));
	for (int id = (int)job->steps.n; id < wanted; id++) {
		struct sf_step *step = SF_PUSH(job->steps);

		cr_assert(step);
		*step = (struct sf_step){ .id = id, .stepd = 100 + id };
	}
	return 0;
}

static void set_steps(int count)
{
	struct sf_err err;

	cr_assert_eq(sf_job_update("7.n1", 1, resize, &count, &err), 0, "%s", err.text);
}

static void expect_steps(size_t count)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };

	cr_assert_eq(sf_job_read("7.n1", &job, NULL), 0);
	cr_assert_eq(job.steps.n, count);
	for (size_t i = 0; i < count; i++)
		cr_assert_eq(job.steps.at[i].stepd, 100 + (pid_t)i);
}

Test(job, steps_come_and_go_and_the_file_follows)
{
	struct stat about;

	for (int round = 0; round < 200; round++) {
		size_t count = pick(100);

		set_steps((int)count);
		expect_steps(count);
		cr_assert_eq(stat(scratch("run/jobs/7.n1"), &about), 0);
		cr_assert_eq((size_t)about.st_size, HEAD + count * sizeof(struct sf_step));
	}
	set_steps(-1);
	cr_assert_not(sf_file_exists(scratch("run/jobs/7.n1"), NULL));
}

Test(job, a_writer_that_died_before_it_cut_the_file_leaves_no_step_behind)
{
	set_steps(2);
	cr_assert_eq(truncate(scratch("run/jobs/7.n1"), HEAD + 4 * sizeof(struct sf_step) + 9), 0);
	expect_steps(2);
	set_steps(3);
	expect_steps(3);
}

Test(job, a_damaged_entry_is_refused_and_kept)
{
	struct sf_err err;

	put("run/jobs/7.n1", "damaged");
	cr_assert_eq(sf_job_update("7.n1", 1, resize, &(int){ 1 }, &err), -1);
	assert_has(err.text, "damaged, or from another release");
	cr_assert_str_eq(content("run/jobs/7.n1"), "damaged");
}

/* Steps that run through an upgrade keep the old plugin, and share their entries with the new watcher. */
Test(job, layout_1_stays_as_released)
{
	if (sizeof(long) != 8)
		cr_skip_test("the figures are for 64-bit machines");
	cr_assert_eq(SF_JOB_LAYOUT, 1);
	cr_assert_eq(offsetof(struct sf_step, asked), 16);
	cr_assert_eq(offsetof(struct sf_job, findings[SF_FINDING_HUNG]) + offsetof(struct sf_job, steps) -
			     offsetof(struct sf_job, own_refusals),
		     HEAD);
	cr_assert_eq(sizeof(struct sf_step), 56);
}

static int open_hung(struct sf_job *job, void *data, struct sf_err *err)
{
	(void)data, (void)err;
	job->findings[SF_FINDING_HUNG].open = true;
	return 0;
}

static bool is_hung(void)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };

	cr_assert_eq(sf_job_read("7.n1", &job, NULL), 0);
	return job.findings[SF_FINDING_HUNG].open;
}

Test(job, a_later_kind_of_finding_stays_with_its_own_run_of_the_job)
{
	set_steps(1);
	cr_assert_eq(sf_job_update("7.n1", 1, open_hung, NULL, NULL), 0);
	set_steps(2);
	cr_assert(is_hung());
	/* As a slurmstepd of 0.2.0 would, which knows of no second file. */
	sf_file_remove(scratch("run/jobs/7.n1"), NULL);
	set_steps(1);
	cr_assert_not(is_hung());
	set_steps(-1);
	sf_job_sweep();
	cr_assert_not(sf_file_exists(scratch("run/findings/7.n1"), NULL));
}

/* The register of jobs. */
#include "tests/unit/support.h"

#include "lib/jobs/pids.h"

#include <sys/stat.h>

#define HEAD offsetof(struct sf_job, steps)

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

Test(job, an_entry_that_makes_no_sense_cannot_be_read_and_is_replaced)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	struct sf_err err;

	put("run/jobs/7.n1", "%20000s", "damaged");
	cr_assert_eq(sf_job_read("7.n1", &job, &err), -1);
	assert_has(err.text, "damaged, or from another release");
	set_steps(2);
	expect_steps(2);
}

static void put_counter(const char *step, int holds, const char *limit)
{
	char name[64];

	SF_SET(name, "job_7/step_%s/user/pids.current", step);
	put(name, "%d\n", holds);
	SF_SET(name, "job_7/step_%s/user/pids.max", step);
	put(name, "%s\n", limit);
	SF_SET(name, "job_7/step_%s/user/pids.events", step);
	put(name, "max 3\n");
}

static int64_t cap_taken_over(void)
{
	struct sf_step steps[] = { { .id = SF_STEP_EXTERN }, { .id = SF_STEP_BATCH }, { .id = 0 } };
	struct sf_job job = { .id = 7, .place.version = 2, .limits.extern_max = SF_UNSET, .steps = { steps, 3, 3 } };

	SF_SET(job.place.job, "%s", scratch("job_7"));

	int64_t cap = sf_pids_take_over(&job);

	cr_assert(steps[2].counted && steps[2].refusals == 3);
	return cap;
}

Test(job, the_cap_follows_from_the_steps_limits_even_if_the_busy_steps_have_changed_since)
{
	/* With a cap of 500, the steps held 1, 40 and 300. */
	put_counter("extern", 1, "160");
	put_counter("batch", 7, "199");
	put_counter("0", 420, "459");
	cr_assert_eq(cap_taken_over(), 500);
	put_counter("extern", 1, "max");
	put_counter("batch", 7, "max");
	put_counter("0", 420, "max");
	cr_assert_eq(cap_taken_over(), SF_UNSET);
}

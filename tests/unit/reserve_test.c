#include "tests/unit/support.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "watch/reserve.h"

TestSuite(reserve, .init = scratch_begin, .fini = scratch_end);

static int announcements;

static void count_announcement(int priority, const char *line)
{
	announcements += priority == LOG_WARNING && strstr(line, "the largest holders are job 7");
}

struct holder {
	uint32_t id;
	int holds, refusals;
};

static int enter_holder(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct holder *holder = data;
	char name[64];

	(void)err;
	job->id = holder->id;
	job->started = 1;
	job->node_refusals = holder->refusals;
	job->place.version = 2;
	job->limits.mode = SF_CAP_OBSERVE;
	job->limits.base = 6000;
	SF_SET(job->node, "lab");
	SF_SET(name, "job_%u", holder->id);
	SF_SET(job->place.job, "%s", scratch(name));
	SF_SET(name, "job_%u/step_0/user/pids.current", holder->id);
	put(name, "%d\n", holder->holds);
	put("proc/50/status", "Name:\tslurmstepd\nState:\tS (sleeping)\nTgid:\t50\nPid:\t50\nThreads:\t1\n");
	if (!job->steps.n && SF_GROW(job->steps))
		SF_LAST(job->steps) = (struct sf_step){ .stepd = 50, .counted = true };
	return 0;
}

static void hold(uint32_t id, int holds, int refusals)
{
	cr_assert_eq(sf_job_update(sf_job_entry(id, "lab").text, 1, enter_holder,
				   &(struct holder){ id, holds, refusals }, NULL),
		     0);
}

/* The node has 6,000 PIDs, and the watcher has FindingHold=0. */
static void look_at_jobs(int times, int in_use)
{
	struct sf_slurm_site site = { 0 };
	struct sf_watcher watcher = { .config.watch_interval = 5, .host = { 8, 1, 3000, 6000 }, .site = &site };
	size_t jobs;

	put("proc/loadavg", "0.00 0.00 0.00 1/%d 1\n", in_use);
	sf_log_use(count_announcement);
	while (times--)
		sf_watch_jobs(&watcher, true, &jobs);
}

/* Job 7 holds nearly all of the PIDs that are in use. */
static void look(int times, int in_use, int refusals)
{
	hold(7, in_use - 200, refusals);
	look_at_jobs(times, in_use);
}

Test(reserve, a_shortage_is_announced_once_however_short_the_hold)
{
	look(10, 4500, 0);
	cr_assert_eq(announcements, 1);
}

Test(reserve, an_old_refusal_hides_no_later_shortage)
{
	look(3, 4100, 0);
	cr_assert_eq(announcements, 0);
	look(10, 4100, 1);
	cr_assert_eq(announcements, 1);
	cr_assert_not(sf_reserve_is_announced());
	look(3, 4500, 1);
	cr_assert_eq(announcements, 2);
}

static int end_job(struct sf_job *job, void *data, struct sf_err *err)
{
	(void)data;
	(void)err;
	job->id = 0;
	return 0;
}

Test(reserve, the_end_of_a_job_that_was_once_refused_is_no_new_refusal)
{
	hold(8, 10, 3);
	look(10, 3000, 2);
	sf_job_update("8.lab", 1, end_job, NULL, NULL);
	look(10, 4100, 2);
	cr_assert_eq(announcements, 0);
}

Test(reserve, the_end_of_one_job_hides_no_refusal_of_another)
{
	hold(8, 10, 3);
	look(10, 3000, 0);
	sf_job_update("8.lab", 1, end_job, NULL, NULL);
	look(10, 4100, 1);
	cr_assert_eq(announcements, 1);
}

Test(reserve, a_look_that_misses_a_jobs_lock_makes_no_old_refusal_new)
{
	look(10, 3000, 5);

	int lock = sf_lock(SF_LOCK_JOB, 7, 1, NULL);

	look_at_jobs(1, 3000);
	sf_unlock(&lock);
	look(10, 4100, 5);
	cr_assert_eq(announcements, 0);
}

#include "tests/unit/support.h"

#include "lib/base/log.h"
#include "watch/reserve.h"

TestSuite(reserve, .init = scratch_begin, .fini = scratch_end);

static int announcements;

static void count_announcement(int priority, const char *line)
{
	announcements += priority == LOG_WARNING && strstr(line, "the largest holders are job 7");
}

/* The node has 6,000 PIDs and one large job, and the watcher has FindingHold=0. */
static void look(int times, int64_t in_use, int64_t refusals)
{
	struct sf_watcher watcher = { .config.watch_interval = 5, .host = { .most = 6000, .in_use = in_use } };
	struct sf_holding job = { .entry = { "7.lab" }, .job = 7, .holds = in_use - 200, .refusals = refusals };

	sf_log_use(count_announcement);
	while (times--)
		sf_reserve_judge(&watcher, &(struct sf_holdings){ .at = &job, .n = 1 });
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

Test(reserve, the_end_of_a_job_that_was_once_refused_is_no_new_refusal)
{
	look(10, 3000, 5);
	look(10, 4100, 2);
	cr_assert_eq(announcements, 0);
}

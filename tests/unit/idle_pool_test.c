#include "tests/unit/support.h"

#include "lib/jobs/idle_pool.h"

static struct sf_pool_process processes[5];

/* A parent and four workers, of which the last started a minute late. */
static void make_pool(const char *name)
{
	for (int i = 0; i < 5; i++) {
		processes[i] = (struct sf_pool_process){ { .pid = 10 + i, .parent = i ? 10 : 1, .state = 'S' } };
		processes[i].task.started = i == 4 ? 6100 : 100;
		SF_SET(processes[i].task.name, "%s", name);
		SF_SET(processes[i].task.wchan, "%s", i == 1 ? "pipe_read" : "futex_wait");
	}
}

static struct sf_idle_pool look(void)
{
	struct sf_pool_process copy[SF_LEN(processes)];
	struct sf_idle_pool rest;

	memcpy(copy, processes, sizeof(copy));
	sf_idle_pool_sum_up(&(struct sf_pool_processes){ copy, SF_LEN(copy), SF_LEN(copy) }, &rest);
	return rest;
}

static bool has_rested_since(struct sf_idle_pool before)
{
	struct sf_idle_pool now = look();

	return sf_idle_pool_has_lasted(&before, &now, 60);
}

Test(idle_pool, a_pool_is_shown_with_its_waits_and_its_replaced_worker)
{
	make_pool("python3");

	struct sf_idle_pool rest = look();

	cr_assert_str_eq(rest.tree, "python3 (pid 10, in futex_wait) > 4 python3");
	cr_assert_str_eq(rest.waits, "3 in futex_wait, 1 in pipe_read");
	cr_assert(rest.latecomers == 1 && has_rested_since(rest));
	make_pool("bash");
	cr_assert_eq(look().workers, 0);
}

Test(idle_pool, one_member_that_works_sleeps_or_has_a_terminal_excuses_the_pool)
{
	for (int sign = 0; sign < 6; sign++) {
		make_pool("python3");

		struct sf_idle_pool before = look();
		struct sf_pool_process *one = &processes[2];

		one->task.cpu_ticks = sign == 0 ? 500 : 0;
		one->io_bytes = sign == 1;
		one->task.has_terminal = sign == 2;
		one->task.state = sign == 3 ? 'T' : 'S';
		one->task.pid += sign == 4 ? 100 : 0;
		if (sign == 5)
			SF_SET(one->task.wchan, "hrtimer_nanosleep");
		cr_assert_not(has_rested_since(before), "sign %d", sign);
	}
}

/* The rows that take a drained node to DOWN. */
#include "lib/fence/node_rows.h"

/* Lets slurmctld hear that a step has gone before we ask. */
#define REPORTING_DELAY 3

/* The conditions. */

static bool must_look(const turn *t)
{
	return !t->all.collecting && t->all.stuck && sf_rules_obstacle(t) == SF_OBSTACLE_UNDECIDED;
}

static bool obstacle_changed(const turn *t)
{
	enum sf_obstacle obstacle = sf_rules_obstacle(t);

	return obstacle && t->fence->calls.retry_at == 0 &&
	       (obstacle != t->fence->down.obstacle ||
		(t->neighbours && ((int64_t)t->neighbours->n != t->fence->down.neighbours ||
				   t->neighbours->own_steps != t->fence->down.own_steps)));
}

static bool may_ask(const turn *t)
{
	return down_is_wanted(t) && !t->jobs_allow_down && t->now >= t->fence->down.ask_at &&
	       may_call(t, 3, KEEP_FOR_RETURN);
}

static bool must_ask_jobs(const turn *t)
{
	return may_ask(t) && t->now - t->all.stuck->sampled_at <= FRESH_SECONDS;
}

static bool needs_sample(const turn *t)
{
	return may_ask(t) && t->fence->down.sample_wanted_at <= t->all.stuck->sampled_at;
}

static bool jobs_allow_down(const turn *t)
{
	return t->all.stuck && !sf_rules_jobs_objection(t).text[0];
}

static bool node_is_busy(const turn *t)
{
	/* The answer about one job is enough only while every other job would show among the neighbours. */
	bool too_narrow =
		t->one_job_read && t->neighbours && t->neighbours->only_stuck_job != t->fence->drain.ended_job;

	return t->jobs_allow_down && t->fresh && (!t->reading->empty || too_narrow);
}

static bool may_down(const turn *t)
{
	return t->jobs_allow_down && down_is_wanted(t) && may_change(t, KEEP_FOR_RETURN);
}

static bool was_downed(const turn *t)
{
	return t->fence->drain.downed;
}

/* With ReturnToService=2 Slurm lifts our DOWN, and we let it. Only a new incident asks for another. */
static bool needs_another_down(const turn *t)
{
	return t->fresh && !t->reading->down && t->all.newest_open && !t->all.newest_open->hung &&
	       t->all.newest_open->opened_at > t->fence->down.done_at;
}

/* The changes. */

static void note_not_downed(turn *t, const char *why)
{
	sf_note_set(&t->fence->drain.note, SF_ACTION_DRAINED, "Drained, not downed: %s.", why);
}

static void note_obstacle(turn *t)
{
	enum sf_obstacle obstacle = sf_rules_obstacle(t);

	t->fence->down.ask_at = t->now + (t->fence->down.obstacle >= SF_OBSTACLE_NEIGHBOURS ? REPORTING_DELAY : 0);
	t->fence->down.obstacle = obstacle;
	t->fence->down.neighbours = t->neighbours ? (int64_t)t->neighbours->n : 0;
	t->fence->down.own_steps = t->neighbours && t->neighbours->own_steps;
	if (obstacle != SF_OBSTACLE_NONE)
		note_not_downed(t, sf_rules_obstacle_text(t, obstacle).text);
}

static void want_sample(turn *t)
{
	t->fence->down.sample_wanted_at = t->now;
}

static void drop_sample_wish(turn *t)
{
	t->fence->down.sample_wanted_at = 0;
}

static void note_job_end(turn *t)
{
	t->jobs_allow_down = true;
	t->fence->drain.ended_job = t->all.stuck->job;
	t->fence->drain.ended_date = 0;
	for (const struct sf_slurm_job *job = t->jobs->at; job < t->jobs->at + t->jobs->n; job++)
		if (job->id == t->all.stuck->job && job->completing)
			t->fence->drain.ended_date = job->end_time;
}

/* A node that looks empty will need the jobs read again with its next reading, so that one waits twice as long. */
static void note_jobs(turn *t)
{
	t->fence->down.ask_at = 0;
	if (!t->fence->seen.busy)
		t->fence->calls.recheck_at = t->now + 2 * (double)t->config->recheck_interval * t->jitter;
	if (t->all.stuck)
		note_not_downed(t, sf_rules_jobs_objection(t).text);
}

static void note_busy(turn *t)
{
	t->jobs_allow_down = false;
	t->fence->down.ask_at = 0;
	note_not_downed(t, "another job may be on the node");
}

static void note_down(turn *t)
{
	sf_note_set(&t->fence->drain.note, SF_ACTION_DOWNED,
		    "Downed and drained: the job has ended, and no other runs here.");
}

static void allow_another_down(turn *t)
{
	t->fence->drain.downed = false;
	t->fence->down.obstacle = SF_OBSTACLE_UNDECIDED;
}

const struct sf_node_row sf_node_down_rows[] = {
	/* clang-format off */
	/*  from       event           when                to          change              effect */
	ROW(DRAINED,   TICK,           was_downed,         DOWNED,     note_down,          NO_EFFECT),
	ROW(DOWNED,    TICK,           needs_another_down, DRAINED,    allow_another_down, NO_EFFECT),
	ROW(DRAINED,   TICK,           must_look,          SAME,       NULL,               FIND_NEIGHBOURS),
	ROW(DRAINED,   TICK,           obstacle_changed,   SAME,       note_obstacle,      NO_EFFECT),
	ROW(DRAINED,   TICK,           must_ask_jobs,      SAME,       drop_sample_wish,   READ_JOBS),
	ROW(DRAINED,   TICK,           needs_sample,       SAME,       want_sample,        NO_EFFECT),
	ROW(DRAINED,   JOBS_WERE_READ, jobs_allow_down,    SAME,       note_job_end,       NO_EFFECT),
	ROW(DRAINED,   JOBS_WERE_READ, NULL,               SAME,       note_jobs,          NO_EFFECT),
	ROW(DRAINED,   TICK,           node_is_busy,       SAME,       note_busy,          NO_EFFECT),
	ROW(DRAINED,   TICK,           may_down,           SAME,       choose_reason,      SEND_DOWN),
	/* clang-format on */
	{ 0 },
};

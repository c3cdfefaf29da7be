/* A pool of workers that has probably deadlocked. Reading the pool can block, so a child does that. */
#include "watch/checks/check.h"

#include "lib/evidence/hung_mount.h"
#include "lib/jobs/idle_pool.h"

#define READINGS_PER_HOLD 6
#define READING_SECONDS 30
#define BUSY_CORES 0.2
#define LEAST_WORKERS 2

struct pool_reading {
	const struct sf_job *job; /* valid only in the child */
	struct sf_idle_pool pool;
	double at;
};

struct history {
	struct pool_reading last;
	double due, idle_since;
	int64_t most_workers; /* that this pool has had */
};

static int read_pool(void *data, struct sf_err *err)
{
	struct pool_reading *reading = data;

	(void)err;
	sf_idle_pool_take(reading->job, &reading->pool);
	reading->at = sf_now();
	return 0;
}

/* Appends what went wrong before. Returns whether a death or a refusal is certain, and not only inferred. */
static bool find_harm(const struct sf_job_reading *reading, const struct history *history, struct sf_buf *text)
{
	const struct sf_job *job = reading->job;
	const struct sf_idle_pool *pool = &history->last.pool;
	int64_t oom_kills = sf_cgroup_memory(sf_job_counters(job)).oom_kills,
		dead = SF_MAX(pool->zombies, history->most_workers - pool->workers);
	bool refused =
		job->refusals || job->node_refusals || sf_finding_of(reading->findings, SF_FINDING_LIMIT)->opened;

	if (dead > 0)
		sf_buf_printf(text, "; %s ended or died", sf_counted(dead, "worker").text);
	else if (pool->latecomers)
		sf_buf_printf(text, "; %s started after the others, so the same number have probably died",
			      sf_counted(pool->latecomers, "worker").text);
	if (oom_kills > 0)
		sf_buf_printf(text, "; the kernel killed %s for lack of memory", sf_counted(oom_kills, "process").text);
	if (job->refusals)
		sf_buf_printf(text, "; a fork was refused at the job's limit of %s", sf_count(job->cap).text);
	else if (refused)
		sf_buf_printf(text, "; a fork was refused");
	return pool->zombies || oom_kills > 0 || refused;
}

static bool may_wait_for_other_nodes(const struct sf_job *job, const struct sf_idle_pool *pool)
{
	bool has_own_step = false;

	SF_EACH(step, job->steps)
		has_own_step |= step->id < SF_STEP_INTERACTIVE;
	return job->node_count > 1 || (pool->launches && !has_own_step);
}

static enum sf_tristate judge(const struct sf_job_reading *reading, const struct history *history,
			      struct sf_finding_text *text)
{
	const struct sf_idle_pool *pool = &history->last.pool;
	double seconds = history->last.at - history->idle_since;
	SF_FREE struct sf_buf harms = { 0 };

	if (pool->workers + pool->zombies < LEAST_WORKERS || seconds < (double)reading->config->idle_hold)
		return SF_NO;
	/* Workers that wait for another node look just like ones that wait for each other. */
	if (!find_harm(reading, history, &harms) && may_wait_for_other_nodes(reading->job, pool))
		return SF_NO;

	const char *harm = harms.length ? harms.data + strlen("; ") : "";

	SF_SET(text->evidence, "no I/O and next to no CPU for %s in %s; the workers wait: %s%s%s",
	       sf_span(seconds).text, pool->tree, pool->waits, *harm ? "; before that, " : "", harm);
	SF_SET(text->advice,
	       "The pool has probably deadlocked, and the job will idle until its time limit. Ask the job's owner.");
	SF_SET(text->message,
	       "job %u has done nothing on %s for %s: %s.\n%s%s%sThe pool has probably deadlocked. Nothing was killed; if the job is not meant to wait, cancel it.",
	       reading->job->id, reading->job->node, sf_span(seconds).text, pool->tree, *harm ? "Before that, " : "",
	       harm, *harm ? ".\n" : "");
	return SF_YES;
}

static void take_in(const struct pool_reading *now, struct history *history)
{
	const struct pool_reading *last = &history->last;

	if (history->idle_since == 0 || !sf_idle_pool_has_lasted(&last->pool, &now->pool, now->at - last->at))
		history->idle_since = now->at;
	history->most_workers =
		SF_MAX(now->pool.parent == last->pool.parent ? history->most_workers : 0, now->pool.workers);
	history->last = *now;
}

/* The pool may be waiting for another job that waits for a mount of the site's. */
static bool may_wait_for_mount(const struct sf_job_reading *reading)
{
	if (reading->node->hung_mounts)
		SF_EACH(mount, *reading->node->hung_mounts)
			if (mount->blocked.where.public ||
			    sf_hung_mount_job(mount, reading->job->id, reading->job->node))
				return true;
	return false;
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	struct history *history = memory->own;
	struct pool_reading now = { .job = reading->job };
	double pause = (double)reading->config->idle_hold / READINGS_PER_HOLD;
	bool excused =
		reading->cores_used > BUSY_CORES || reading->job->holds < LEAST_WORKERS || may_wait_for_mount(reading);

	if (excused || history->due == 0) {
		sf_child_abandon(&memory->child);
		*history = (struct history){ .due = sf_now() + pause };
		return excused ? SF_NO : SF_UNKNOWN;
	}

	bool read = sf_child_collect(&memory->child, 0, &now, NULL) == SF_CHILD_DONE;

	if (read)
		take_in(&now, history);
	now.job = reading->job;
	if (!memory->child && sf_now() >= history->due &&
	    (memory->child = sf_child_start(SF_POOL_IDLE, READING_SECONDS, read_pool, &now, sizeof(now), NULL)))
		history->due = sf_now() + pause;
	return read ? judge(reading, history, &result->text) : SF_UNKNOWN;
}

const struct sf_check sf_check_idle = { SF_FINDING_IDLE, .of_job = check, .own_size = sizeof(struct history) };

#include "lib/jobs/cap.h"

/* Of the node's PIDs. The daemons' part is inside the reserve, and small jobs may use the rest of it. */
#define RESERVE_PERCENT 25
#define DAEMONS_PERCENT 10
#define FEWEST_SHARES 4
#define ALWAYS_ALLOWED 64

int64_t sf_cap_for(const struct sf_limits *limits, int64_t cpus, int64_t asked, int64_t ceiling)
{
	int64_t cap = limits->base + limits->per_cpu * cpus;

	if (asked > 0)
		cap = SF_MIN(asked, SF_MAX(cap, limits->user_max));
	return SF_MAX(SF_MIN(cap, ceiling), 1);
}

int64_t sf_cap_sessions(const struct sf_limits *limits, int64_t cpus)
{
	return limits->sessions_max == SF_UNSET ? 64 + 4 * cpus : limits->sessions_max;
}

void sf_limits_loosen(struct sf_limits *limits, const struct sf_limits *news, int64_t cpus)
{
	if (limits->mode == SF_CAP_ENFORCE || news->mode == SF_CAP_OFF)
		limits->mode = news->mode;
	if (news->base + news->per_cpu * cpus >= limits->base + limits->per_cpu * cpus) {
		limits->base = news->base;
		limits->per_cpu = news->per_cpu;
	}
	limits->user_max = SF_MAX(limits->user_max, news->user_max);
	if (limits->extern_max != SF_UNSET && (news->extern_max == SF_UNSET || news->extern_max > limits->extern_max))
		limits->extern_max = news->extern_max;
	if (sf_cap_sessions(news, cpus) >= sf_cap_sessions(limits, cpus))
		limits->sessions_max = news->sessions_max;
}

void sf_cap_share(int64_t cap, struct sf_share *steps, size_t n)
{
	int64_t total = 0;

	for (size_t i = 0; i < n; i++)
		total += steps[i].holds;
	for (struct sf_share *step = steps; step < steps + n; step++) {
		step->limit = total > cap ? step->holds * cap / total : step->holds + cap - total;
		if (step->own_max != SF_UNSET)
			step->limit = SF_MIN(step->limit, step->own_max);
	}
}

static int64_t reserve(const struct sf_host *host)
{
	return host->most * RESERVE_PERCENT / 100;
}

int64_t sf_node_room(const struct sf_host *host)
{
	return host->most - reserve(host) - host->in_use;
}

bool sf_node_is_short(const struct sf_host *host, bool has_refused)
{
	return sf_node_room(host) < host->most / (has_refused ? 10 : 50);
}

int64_t sf_node_fair_share(const struct sf_host *host)
{
	return (host->most - reserve(host)) / SF_MAX(host->jobs, FEWEST_SHARES);
}

/*
 * Outside the reserve, the jobs that are growing share what is left. Inside it, only jobs below a level may grow. That
 * level falls from a fair share to nothing as the reserve is used up, so the largest holders stop first.
 */
int64_t sf_node_allowance(const struct sf_host *host, int64_t holds)
{
	if (!host->most)
		return SF_PIDS_LIMIT;

	int64_t room = sf_node_room(host),
		for_small_jobs = SF_MAX(reserve(host) - host->most * DAEMONS_PERCENT / 100, 1);
	int64_t left = SF_MAX(for_small_jobs + SF_MIN(room, 0), 0),
		level = sf_node_fair_share(host) * left / for_small_jobs;
	/* The emptier the node, the less a job's burst has to wait for the others' shares. */
	int64_t as_any_job = holds + SF_MAX(SF_MAX(room, 0) / SF_MAX(host->growing_jobs, 1),
					    2 * room - (host->most - reserve(host)));
	int64_t as_small_job = SF_MIN(level, holds + left / SF_MAX(host->jobs, FEWEST_SHARES));

	return SF_MAX(SF_MAX(as_any_job, as_small_job), ALWAYS_ALLOWED);
}

bool sf_cap_was_full(int64_t cap, int64_t limit, int64_t others_hold)
{
	/* A shell in another step comes and goes by a process or two all the time. */
	return limit + others_hold >= cap - SF_MAX(cap / 50, 2);
}

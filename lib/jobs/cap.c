#include "lib/jobs/cap.h"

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

void sf_cap_share(int64_t cap, int64_t ceiling, struct sf_share *steps, size_t n)
{
	int64_t total = 0;
	size_t largest = 0;

	for (size_t i = 0; i < n; i++) {
		total += steps[i].holds;
		if (steps[i].holds > steps[largest].holds)
			largest = i;
	}
	for (size_t i = 0; i < n; i++) {
		struct sf_share *step = &steps[i];
		int64_t room = ceiling - total;
		int64_t safe = room / (int64_t)n + (i == largest ? room % (int64_t)n : 0);

		step->limit = total > cap ? step->holds * cap / total : step->holds + SF_MIN(cap - total, safe);
		if (step->own_max != SF_UNSET)
			step->limit = SF_MIN(step->limit, step->own_max);
	}
}

bool sf_cap_was_full(int64_t cap, int64_t limit, int64_t others_hold)
{
	/* A shell in another step comes and goes by a process or two all the time. */
	return limit + others_hold >= cap - SF_MAX(cap / 50, 2);
}

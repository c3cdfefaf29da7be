/* How many jobs had each size and peak, and the lowest cap that would have let them run. Reads nothing. */
#ifndef SF_NEEDS_H
#define SF_NEEDS_H

#include "cli/advise/past_jobs.h"
#include "lib/jobs/cap.h"

struct sf_need {
	uint32_t cpus, peak; /* peak is UINT32_MAX for a job that was capped */
	uint32_t jobs;
	uint16_t partition;
};

/* Starts zeroed. Past a quarter of a million different needs, the peaks are rounded up until they fit. */
struct sf_needs {
	struct SF_VEC(struct sf_need) list;
	unsigned dropped_bits;
};

/* Returns false without memory. */
bool sf_needs_add(struct sf_needs *needs, const struct sf_past_job *job, uint16_t partition, bool capped);
/* Call after the last addition. Leaves the list sorted by partition. */
void sf_needs_finish(struct sf_needs *needs);

/* A run of that list. */
struct sf_need_span {
	const struct sf_need *at;
	size_t n;
};

struct sf_pair {
	int64_t base, per_cpu;
};

int64_t sf_needs_refused(struct sf_need_span span, struct sf_pair pair);
double sf_needs_mean_cpus(struct sf_need_span span);
/* Of the pairs that refuse at most allowed jobs, the one with the smallest average cap. At most allowed may be capped.
 */
struct sf_pair sf_needs_lowest(struct sf_need_span span, int64_t allowed);

#endif

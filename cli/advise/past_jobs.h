/*
 * Any number of job records in a fixed amount of memory. A job has a record on each of its nodes, in no order, so past
 * half a million records they are sorted into temporary files by job id, and each file is then small enough to be
 * joined.
 */
#ifndef SF_PAST_JOBS_H
#define SF_PAST_JOBS_H

#include "lib/base/util.h"

#define SF_PAST_FILES 256

/* One job on one node. */
struct sf_past_job {
	uint32_t id, uid, cpus, peak;
	uint16_t partition; /* the caller's number for it; 0 if it is not known */
	bool capped;        /* the site's cap refused it, so it may have wanted any number more */
};

struct sf_past_jobs {
	struct SF_VEC(struct sf_past_job) held;
	FILE *files[SF_PAST_FILES];
	bool spilled;
};

void sf_past_jobs_free(struct sf_past_jobs *jobs);
int sf_past_jobs_add(struct sf_past_jobs *jobs, const struct sf_past_job *job, struct sf_err *err);

/* Gets the records of one job that could be its worst, fewest CPUs first. Most jobs have one. Fails without memory. */
typedef int sf_past_job_taker(const struct sf_past_job *worst, size_t n, void *data);
int sf_past_jobs_each(struct sf_past_jobs *jobs, sf_past_job_taker *take, void *data, struct sf_err *err);

#endif

/* What a blocked rank waits for, in words for the job's owner. */
#ifndef SF_RANK_BLOCKED_H
#define SF_RANK_BLOCKED_H

#include "lib/evidence/sample.h"
#include "lib/jobs/job.h"
#include "lib/ranks/rank.h"

/* A thread that was blocked at two readings, and has read and written nothing between them. */
struct sf_held_thread {
	pid_t tid;
	size_t rank;
	bool has_woken;
};

struct sf_held_threads SF_VEC(struct sf_held_thread);

/* Marks each one's rank as blocked, or as working if it only waits for a server that is at work. */
void sf_ranks_diagnose(const struct sf_job *job, bool read_kernel, const struct sf_held_threads *held,
		       struct sf_ranks *ranks);

#endif

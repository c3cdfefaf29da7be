/* A job's processes on this node, and which rank each belongs to. */
#ifndef SF_RANK_PROCESSES_H
#define SF_RANK_PROCESSES_H

#include "lib/jobs/job.h"
#include "lib/ranks/libraries.h"

struct sf_job_process {
	struct sf_task task;
	uint32_t step;
	bool below_slurmstepd; /* that is its parent */
	bool identified;       /* its environment has been read */
	struct sf_rank_identity identity;
	int64_t rank; /* an index into the ranks, or SF_NO_NUMBER */
};

/* By pid. */
struct sf_job_processes SF_VEC(struct sf_job_process);

/* Appends at most that many of the owner's processes, with their status. Never blocks. */
void sf_job_processes_list(const struct sf_job *job, size_t most, struct sf_job_processes *processes);
/* Has a child add each one's identity, CPU time and wchan. */
void sf_job_processes_read(const struct sf_job *job, struct sf_job_processes *processes);
/*
 * Appends the ranks, each with the pid of the process that does its work, and those that have ended. A process that no
 * launcher has numbered counts too, if its step has no ranks, or if it is stopped or blocked. Reads nothing.
 */
void sf_job_processes_rank(const struct sf_job *job, struct sf_job_processes *processes, struct sf_ranks *ranks);

#endif

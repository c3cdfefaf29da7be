/* Whether a job's pool of workers has come to rest, as a deadlocked one does. */
#ifndef SF_IDLE_POOL_H
#define SF_IDLE_POOL_H

#include "lib/jobs/census.h"

/* One process of the job. */
struct sf_pool_process {
	struct sf_task task; /* from stat */
	int64_t io_bytes;    /* read and written; send and recv do not count */
};

struct sf_pool_processes SF_VEC(struct sf_pool_process);

/* One reading of all of a job's processes. */
struct sf_idle_pool {
	uint64_t fingerprint; /* of which processes there are, and of their I/O */
	double cpu;           /* seconds */
	bool excused;         /* it is interactive, stopped or blocked, or it sleeps for a set time */
	bool launches;        /* it has an srun, ssh or mpirun, and so may wait for other nodes */
	int64_t workers;      /* in the largest pool: processes with one name and one parent */
	int64_t latecomers;   /* of those, how many started well after the rest */
	int64_t zombies;      /* children of the pool's parent */
	pid_t parent;
	char tree[2 * SF_NAME], waits[2 * SF_NAME];
};

/* Reads nothing. Reorders the list, and leaves zombies at 0. */
void sf_idle_pool_sum_up(struct sf_pool_processes *processes, struct sf_idle_pool *idle);
/* Can block on a process that is inside exec. */
void sf_idle_pool_take(const struct sf_job *job, struct sf_idle_pool *idle);
/* Whether the job did next to nothing in the seconds between the two readings. */
bool sf_idle_pool_has_lasted(const struct sf_idle_pool *before, const struct sf_idle_pool *now, double seconds);

#endif

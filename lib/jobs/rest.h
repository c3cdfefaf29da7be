/* Whether a job's pool of workers has come to rest, as a deadlocked one does. */
#ifndef SF_REST_H
#define SF_REST_H

#include "lib/jobs/census.h"

/* One process of the job. */
struct sf_resting {
	struct sf_task task; /* from stat */
	int64_t io_bytes;    /* read and written; send and recv do not count */
	char wchan[64];
};

struct sf_restings SF_VEC(struct sf_resting);

/* One look at all of a job's processes. */
struct sf_rest {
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
void sf_rest_sum_up(struct sf_restings *processes, struct sf_rest *rest);
/* Can block on a process that is inside exec. */
void sf_rest_take(const struct sf_job *job, struct sf_rest *rest);
/* Whether the job did next to nothing in the seconds between the two looks. */
bool sf_rest_has_lasted(const struct sf_rest *before, const struct sf_rest *now, double seconds);

#endif

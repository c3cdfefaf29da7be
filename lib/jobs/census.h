/* Who holds a job's PIDs, and what they are doing. */
#ifndef SF_CENSUS_H
#define SF_CENSUS_H

#include "lib/jobs/job.h"

/* The processes that share a name and a parent's name. */
struct sf_workers {
	char name[SF_COMM], parent_name[SF_COMM];
	int64_t processes, threads, parents, active;
};

struct sf_census {
	int64_t processes, threads, running, blocked, dying, killed;
	struct sf_workers largest, busiest;
	int64_t workers; /* threads that run or are blocked, and the processes that take turns with them in a pool */
	char wchan[64];  /* where most of the blocked wait */
	int64_t wchan_count;
	int64_t zombies; /* of the parent that has most; they hold PIDs, and are in no cgroup's list */
	struct sf_task zombie_parent;
};

/* Counts a list with one entry per thread, which it reorders. Reads nothing. */
void sf_census_count(struct sf_tasks *threads, struct sf_census *census);
/* Has a child read the wchan of the threads in those states, which may be "". */
void sf_census_take(const struct sf_job *job, const char *wchan_states, struct sf_census *census);
/* Whether zombies, and not workers, hold most of that many PIDs. */
bool sf_census_is_zombies(const struct sf_census *census, int64_t pids);
/* Sets the job's shape, unless most of its peak has gone. */
void sf_census_note_shape(const struct sf_census *census, struct sf_job *job);
/* Whether a thread of the job is blocked, or sleeps where it may be waiting for a filesystem. */
bool sf_job_may_wait_for_filesystem(const struct sf_job *job, const char *wchan_states);

/* Rounded, and 0 without holders. */
int64_t sf_mean(int64_t count, int64_t holders);
/* "8 python3 x 124 pt_data_worker", "149 sleep" or "1 java with 900 threads". */
struct sf_name sf_workers_shape(const struct sf_workers *workers);

#endif

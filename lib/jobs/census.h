/* Who holds a job's PIDs, and what they are doing. Made from reads that cannot block. */
#ifndef SF_CENSUS_H
#define SF_CENSUS_H

#include "lib/jobs/job.h"
#include "lib/kernel/procfs.h"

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
	bool on_filesystem; /* some task may be waiting for one, or one hangs on this node */
};

struct sf_tasks SF_VEC(struct sf_task);

/* Counts a list with one entry per thread, which it reorders. Leaves wchan and on_filesystem empty. */
void sf_census_count(struct sf_tasks *threads, struct sf_census *census);
void sf_census_take(const struct sf_job *job, struct sf_census *census);

/* "8 python3 x 124 pt_data_worker", "149 sleep" or "1 java with 900 threads". */
struct sf_name sf_workers_shape(const struct sf_workers *workers);
/* One sentence on how to size them, which says so if they were sized from the host. */
struct sf_name sf_workers_advice(const struct sf_workers *workers, int64_t host_cpus, int64_t job_cpus);

#endif

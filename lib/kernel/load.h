/* How hard a job and its node are pressed, from counters alone. A figure that the kernel lacks is negative. */
#ifndef SF_LOAD_H
#define SF_LOAD_H

#include "lib/jobs/job.h"

/* The share of the last ten seconds, in percent, in which some task waited for "cpu", "io" or "memory". */
double sf_pressure(const char *cgroup, const char *resource);
double sf_node_pressure(const char *resource);

struct sf_node_load {
	double load;
	int64_t running;
};

struct sf_node_load sf_node_load(void);

struct sf_node_memory {
	int64_t total_kb, available_kb, swap_used_kb, oom_kills;
};

struct sf_node_memory sf_node_memory(void);

/* What is read at every look. */
struct sf_job_load {
	double at;
	double cpu, throttled; /* seconds so far, slurmstepd's included on v2 */
	int64_t major_faults;
	int64_t refaults; /* pages that were dropped and needed again */
};

struct sf_job_load sf_job_load(const struct sf_job *job);

/* What is read once major faults give reason to. */
struct sf_job_memory {
	double pressure;
	int64_t used, limit, swap, oom_kills;
};

struct sf_job_memory sf_job_memory(const struct sf_job *job);

/* Appends a line for each counter that this job lacks, and what serves in its place. */
void sf_job_load_gaps(const struct sf_job *job, struct sf_names *gaps);

#endif

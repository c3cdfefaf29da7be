/* How hard a cgroup and its node are pressed, from counters alone. A figure that the kernel lacks is negative. */
#ifndef SF_LOAD_H
#define SF_LOAD_H

#include "lib/kernel/cgroup.h"

/* The share of the last ten seconds, in percent, in which some task waited for "cpu", "io" or "memory". */
double sf_pressure(const char *cgroup, const char *resource);
double sf_node_pressure(const char *resource);

struct sf_node_load {
	double load;
	int64_t running;
};

struct sf_node_load sf_node_load(void);

struct sf_node_memory {
	int64_t total_kb, available_kb, oom_kills;
};

struct sf_node_memory sf_node_memory(void);

/* Where a cgroup's counters are. On v1 each controller has a folder of its own, which is empty if there is none. */
struct sf_counters {
	const struct sf_place *place;
	const char *memory_dir, *cpu_dir;
};

/* The folder that holds memory.stat, or "". */
const char *sf_counters_memory_dir(struct sf_counters counters);

/* In bytes, or negative if they are not known. */
struct sf_memory_held {
	int64_t anonymous; /* still shows what a dying process is freeing */
	int64_t unwritten; /* dirty, or under writeback */
};

struct sf_memory_held sf_memory_held(const char *memory_dir);

/* What is read at every look. */
struct sf_cgroup_load {
	double at;
	double cpu, throttled; /* seconds so far */
	bool with_daemons;     /* cpu includes slurmstepd's */
	int64_t major_faults;
	int64_t refaults; /* pages that were dropped and needed again */
};

struct sf_cgroup_load sf_cgroup_load(struct sf_counters counters);

/* What is read once major faults give reason to. */
struct sf_cgroup_memory {
	double pressure;
	int64_t used, limit, swap, oom_kills;
};

struct sf_cgroup_memory sf_cgroup_memory(struct sf_counters counters);

#endif

/*
 * Work that can block runs in a child that can be abandoned. A child holds one of its pool's slots
 * until it is really gone, which bounds the stuck children on a node, and keeps one hung resource
 * from starving the others.
 */
#ifndef SF_CHILD_H
#define SF_CHILD_H

#include "lib/base/util.h"

enum sf_pool {
	SF_POOL_PROC,   /* reads of other processes */
	SF_POOL_SLURM,  /* libslurm */
	SF_POOL_CONFIG, /* the configuration file */
	SF_POOL_STORE,  /* ReportDir */
	SF_POOL_METRICS,
	SF_POOL_ERRAND, /* children that only wait for children of the other pools */
	SF_POOL_SITE,   /* the site's programs */
	SF_POOL_DOCTOR,
	SF_POOL_SYSRQ,
	SF_POOL_DEVICE, /* hwloc, NVML and drivers' own files */
	SF_POOL_WAITS,  /* the kernel's structures and counters, which must not keep stacks from being read */
	SF_POOL_HUNG,   /* the same counters, for hung findings, which read them for as long as a hang lasts */
	SF_POOL_NAMES,  /* the name service */
	SF_POOL_IDLE,   /* looks at jobs that use no CPU */
	SF_POOL_FINISH, /* finishing Slurm's kill */
};

/* Runs in the child, with no descriptors but 0 to 2. Returns 0, or -1 with err filled. */
typedef int sf_child_work(void *data, struct sf_err *err);

/*
 * Runs work on a copy of the size bytes at data, and copies them back if it ends in time.
 * On failure errno is ETIMEDOUT if the child was abandoned, ECHILD if it exited, and EBUSY if the pool is used up.
 */
int sf_child_run(enum sf_pool pool, double seconds, sf_child_work *work, void *data, size_t size, struct sf_err *err);

/* The same, but abandons the child as well when *pulse, in shared memory, stands still for patience seconds. */
int sf_child_run_watched(enum sf_pool pool, double seconds, const volatile size_t *pulse, double patience,
			 sf_child_work *work, void *data, struct sf_err *err);

/* Starts work and does not wait. The child logs its own failure, and is killed after seconds. */
int sf_child_start(enum sf_pool pool, unsigned seconds, sf_child_work *work, void *data, struct sf_err *err);

/* Closes every descriptor above 2 but those two, so that a child does not keep its parent's locks. */
void sf_child_close_all(int kept, int also_kept);
/* Collects the children that have ended. */
void sf_child_reap(void);

/* Zeroed memory that children share with their parent. Pages cost nothing until they are used. */
void *sf_shared_new(size_t size);
void sf_shared_free(void *memory, size_t size);

#endif

/*
 * The one way to do background work, and work that can block. A child has a deadline, and is abandoned when that
 * passes. It holds one of its pool's slots until it is really gone, which bounds the stuck children on a node, and
 * keeps one hung resource from starving the others.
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
	SF_POOL_WCHAN,
	SF_POOL_REPORT, /* "stepfence report", which must not keep reports from being written */
	SF_POOL_WORKER, /* the watcher's three processes */
	SF_POOL_FENCE,
	SF_POOL_SCAN,
	SF_POOL_LISTENER,  /* the process that takes the questions of "stepfence why" */
	SF_POOL_ANSWERS,   /* its children */
	SF_POOL_WAITING,   /* the same work, for the finding "waiting" */
	SF_POOL_UNWIND,    /* stepfence-unwind */
	SF_POOL_RANKS,     /* all reads for either of those */
	SF_POOL_PUBLISHER, /* the process that writes comments */
	SF_POOL_SETTINGS,
	SF_POOL_COMMENTS, /* its calls, which must not keep the fence from making its own */
};

/* Runs in the child, with no descriptors but 0 to 2. Returns 0, or -1 with err filled. */
typedef int sf_child_work(void *data, struct sf_err *err);

struct sf_child;
enum sf_child_state { SF_CHILD_NONE, SF_CHILD_RUNS, SF_CHILD_DONE, SF_CHILD_FAILED };

/* Starts work on a copy of the size bytes at data. Returns NULL on failure, with errno EBUSY if the pool is used up. */
struct sf_child *sf_child_start(enum sf_pool pool, double seconds, sf_child_work *work, void *data, size_t size,
				struct sf_err *err);
/*
 * Waits for at most that many seconds. Once the child has ended or is past its deadline, this sets *child to NULL. If
 * the work has returned, it copies the bytes back. errno is ETIMEDOUT for an abandoned child, and ECHILD after an exit.
 */
enum sf_child_state sf_child_collect(struct sf_child **child, double wait, void *data, struct sf_err *err);
/* Kills the child, if there is one. */
void sf_child_abandon(struct sf_child **child);

/* Starts a child and collects it. */
int sf_child_run(enum sf_pool pool, double seconds, sf_child_work *work, void *data, size_t size, struct sf_err *err);
/* Starts a child that nobody waits for. It logs its own failure. */
int sf_child_launch(enum sf_pool pool, double seconds, sf_child_work *work, void *data, struct sf_err *err);
/* The same, for a child that has that descriptor as its standard input. */
int sf_child_launch_on(int input, enum sf_pool pool, double seconds, sf_child_work *work, void *data,
		       struct sf_err *err);

/* Reads of which any one may block. Their results belong in shared memory. Of many, two can run at once. */
struct sf_child_reads {
	size_t count;
	double deadline, patience; /* for all, and for each */
	void (*read)(size_t index, void *data);
	void (*stalled)(size_t index, void *data); /* called in the parent; or NULL */
	void *data;
};
/* Abandons a child that stalls, and has another go on with the next read, a few times at most. */
void sf_child_read_each(enum sf_pool pool, const struct sf_child_reads *reads);

/*
 * From now on this process works at a user's request. Its children count against her part of a pool, and those that
 * only read use SF_POOL_RANKS. So no user can use up a pool that another user or an incident needs.
 */
void sf_child_work_for(uid_t user);

/* In a child: moves its deadline to that many seconds from now. */
void sf_child_allow(double seconds);
/*
 * In a child that works in rounds: sleeps, and then has its full time again. Waits for its own children do not count
 * against that time. Returns false once the parent has gone.
 */
bool sf_child_pause(double seconds);
/* The same, but wakes as soon as that descriptor can be read. */
bool sf_child_await(int fd, double seconds);

/* Collects the exit status of every child that has ended, with or without a handle. */
void sf_child_reap(void);

/* Zeroed memory that children share with their parent. Pages cost nothing until they are used. */
void *sf_shared_new(size_t size);
void sf_shared_free(void *memory, size_t size);

#endif

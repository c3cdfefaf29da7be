/* Facts about this node that one of our programs learns and publishes for the others. */
#ifndef SF_HOST_H
#define SF_HOST_H

#include "lib/base/text.h"

#define SF_PIDS_LIMIT 4194304 /* the kernel's PID_MAX_LIMIT */

struct sf_host {
	int64_t cpus, threads_per_core;
	int64_t ceiling; /* half of most */
	int64_t most;    /* the smaller of pid_max and threads-max */
	int64_t in_use;  /* processes and threads on the whole node */
	/* The watcher knows these two, and the plugin leaves them at 0. */
	int64_t jobs, growing_jobs;
};

/* Until the topology is published, a core counts as one CPU. */
void sf_host_read(struct sf_host *host);
/* Reads only in_use. */
int64_t sf_host_threads(void);
/* Changes when a thread starts or ends anywhere on the node, or a cgroup refuses a fork. */
uint64_t sf_host_fork_mark(void);
int sf_host_publish(int64_t cpus, int64_t threads_per_core, struct sf_err *err);

struct sf_word sf_boot_id(void);

#endif

/* Facts about this node that one of our programs learns and publishes for the others. */
#ifndef SF_HOST_H
#define SF_HOST_H

#include "lib/base/util.h"

struct sf_host {
	int64_t cpus, threads_per_core;
	int64_t ceiling; /* half of the smaller of pid_max and threads-max */
};

/* Until the topology is published, a core counts as one CPU. */
void sf_host_read(struct sf_host *host);
int sf_host_publish(int64_t cpus, int64_t threads_per_core, struct sf_err *err);

/* Writes a file that everyone may read in the run folder, unless it holds that text already. */
int sf_publish(const char *name, const char *text, struct sf_err *err);

/* The slurmd that last loaded the plugin, if it still runs; else 0. */
pid_t sf_host_slurmd(void);

#endif

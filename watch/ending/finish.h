/* Finishing what Slurm's kill has begun. The caller has made sure that Slurm's own SIGKILL is due for these steps. */
#ifndef SF_FINISH_H
#define SF_FINISH_H

#include "lib/jobs/job.h"
#include "lib/kernel/host.h"

struct sf_overdue {
	struct sf_job job; /* a copy, with only those steps */
	bool is_recent;    /* the job has only just ended, so no later run of it can be on the node */
};

struct sf_finishing {
	const struct sf_config *config;
	const struct sf_host *host;
	struct SF_VEC(struct sf_overdue) jobs;
};

/*
 * Stops the steps' forks, kills their processes, and aborts the FUSE connections that only they served, each as far as
 * the settings allow. Leaves a step alone while it dumps core. It is the work of a child, and can block.
 */
int sf_finish_steps(void *finishing, struct sf_err *err);

/* The last part of that, in abort.c. Prints the command for a connection whose servers cannot be told. */
void sf_finish_free_mounts(const struct sf_finishing *finishing);

#endif

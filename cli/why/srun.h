/* Runs srun as a job's owner. The owner can trace it, so it gets a session of its own, a clean environment and only
 * pipes. */
#ifndef SF_WHY_SRUN_H
#define SF_WHY_SRUN_H

#include "lib/slurm/job_parts.h"

struct sf_carrying_step {
	pid_t pid;
	int output, errors; /* -1 once they have been closed */
};

/* Starts the carrier on each of those nodes. */
int sf_carrying_step_start(const struct sf_srun *srun, const struct sf_job_part *job, const struct sf_names *nodes,
			   struct sf_carrying_step *step, struct sf_err *err);
/* Waits until the deadline for srun to end, and then has it cancel the step. */
void sf_carrying_step_end(const struct sf_carrying_step *step, double deadline);

#endif

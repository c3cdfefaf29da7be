/*
 * With namespace/linux, Slurm can start the hook in the job's own PID or user namespace, and there is no way out of
 * those. From there it cannot see the node's processes or read a stack, so it leaves the work to the watcher.
 */
#ifndef SF_CONFINED_H
#define SF_CONFINED_H

#include "lib/incident/incident.h"

bool sf_is_confined(void);

/* Queues the step, and keeps Slurm from overwriting the node's reason until the watcher has taken the step up. */
int sf_hand_over(struct sf_stuck_step *stuck, double deadline, struct sf_err *err);

#endif

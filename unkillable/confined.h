/*
 * With namespace/linux, Slurm can start the hook in the job's own PID or user namespace, and there is no way out of
 * those. From there it cannot see the node's processes or read a stack, so it leaves the work to the watcher.
 */
#ifndef SF_CONFINED_H
#define SF_CONFINED_H

#include "lib/base/util.h"

bool sf_is_confined(void);

/*
 * Opens the incident, and keeps Slurm from overwriting the node's reason until the watcher has read it.
 * parent is slurmstepd as it is seen from here, or 0.
 */
int sf_hand_over(uint32_t job, uint32_t step, pid_t parent, double deadline, struct sf_err *err);

#endif

/*
 * The driver of the three machines. For each it locks, loads, steps, saves, performs the effect, and feeds the result
 * back as the next event. An effect is performed only once the state that goes with it has been saved.
 */
#ifndef SF_DRIVER_H
#define SF_DRIVER_H

#include "lib/evidence/hung_mount.h"
#include "lib/incident/incident.h"

/* For the hook: queues the step, and then drains, captures and decides before the deadline. */
void sf_drive_from_hook(const struct sf_stuck_step *step, const struct sf_config *config, double deadline);

/* For the watcher: opens an incident for the hang on the node of that job, unless it has one. The next call drives it.
 */
int sf_drive_open_hang(const struct sf_hung_mount *mount, const struct sf_hung_job *first,
		       const struct sf_config *config);

/* For the watcher: does what is due on the host's nodes, unless someone else is at it. Returns whether any is left. */
bool sf_drive_from_watcher(const struct sf_config *config);

/* Returns a lock that tells the node's machine, while it is held, that Slurm is about to overwrite the reason. */
int sf_hook_lock(const char *node);
/* Returns a lock that asks for the hook's last reading of the node, from whichever process runs the node's machine. */
int sf_hook_end_lock(const char *node);

#endif

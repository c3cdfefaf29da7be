/*
 * Prologs and epilogs that have failed, as slurmd's log shows them. slurmctld drains a node for such a failure, and
 * keeps no trace of it if the node was drained already.
 */
#ifndef SF_SLURMD_LOG_H
#define SF_SLURMD_LOG_H

#include "lib/slurm/slurm.h"

/* Whether one has failed on the node since that date. SF_NO also where slurmd keeps no log that has dates. */
enum sf_tristate sf_slurmd_script_failed(const struct sf_slurm *slurm, int64_t since, struct sf_err *err);
/* The same for that log, and the one that was rotated out last. Can block. */
enum sf_tristate sf_slurmd_log_has_failure(const char *path, int64_t since, struct sf_err *err);

#endif

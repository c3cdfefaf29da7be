/*
 * Prologs and epilogs that have failed, as slurmd's log shows them. slurmctld drains a node for such a failure, and
 * keeps no trace of it if the node was drained already.
 */
#ifndef SF_SLURMD_LOG_H
#define SF_SLURMD_LOG_H

#include "lib/slurm/slurm.h"

/*
 * Whether one has failed on the node since that date. SF_NO also where slurmd keeps no log that has dates. If the log
 * has been rotated away since, it is SF_UNKNOWN, unless the site's ResumeCheckProgram has passed.
 */
enum sf_tristate sf_slurmd_script_failed(const struct sf_slurm *slurm, int64_t since, bool check_has_passed,
					 struct sf_err *err);

enum sf_log_search { SF_LOG_UNREADABLE, SF_LOG_BEGINS_LATER, SF_LOG_IS_CLEAN, SF_LOG_HAS_FAILURE };

/* Searches that log, and if need be the one that was rotated out last. Can block. */
enum sf_log_search sf_slurmd_log_search(const char *path, int64_t since, struct sf_err *err);

#endif

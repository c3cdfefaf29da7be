/* The limit finding: forks fail at a limit that is not ours. The watcher and the plugin share it, as they do the cap's.
 */
#ifndef SF_OTHER_LIMITS_H
#define SF_OTHER_LIMITS_H

#include "lib/jobs/census.h"

/*
 * If the job has reached a new peak, looks whether that has met ulimit -u, the limit of a cgroup above the job, or the
 * kernel's own, and if so opens the finding. The kernel counts no refusals at the first and the last, so this goes by
 * the counts of threads. Reads nothing that can block.
 */
void sf_other_limits_check(struct sf_job *job, const struct sf_host *host);

#endif

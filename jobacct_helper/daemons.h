/* Finding the node's slurmstepds without root, and timing their polls without disturbing them. */
#ifndef SF_DAEMONS_H
#define SF_DAEMONS_H

#include "lib/slurm/stepd.h"

struct sf_daemon {
	pid_t pid;
	uint32_t job, step;
};

struct sf_daemons {
	size_t n;
	struct sf_daemon at[4096];
};

/* Reads "slurmstepd: [812.batch]". */
bool sf_daemon_parse_title(const char *title, struct sf_daemon *daemon);
int sf_daemons_find(struct sf_daemons *daemons, struct sf_err *err);

/* Waits for the next whole poll, and gives its CPU time. Fails if none starts within patience seconds. */
int sf_poll_time(pid_t stepd, pid_t poller, double patience, double *milliseconds, struct sf_err *err);

#endif

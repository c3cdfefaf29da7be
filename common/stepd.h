/* What Slurm's own processes on this node show of themselves. Nothing here talks to them. */
#ifndef SF_STEPD_H
#define SF_STEPD_H

#include "common/text.h"

struct sf_stepd_identity {
	char node[SF_NAME];
	uint32_t job, step;
};

/* Reads a socket's path, SPOOL/NODE_JOB.STEP. */
bool sf_stepd_parse_socket(const char *path, struct sf_stepd_identity *identity);
/* From the socket that the process itself holds, which no user can forge. */
bool sf_stepd_identify(pid_t stepd, struct sf_stepd_identity *identity);

struct sf_epilog {
	pid_t pid;
	uint32_t job;
	char node[SF_NAME];
};

struct sf_epilogs {
	size_t n;
	struct sf_epilog at[256];
};

/* Appends the children of one slurmd, or of every slurmd for 0. Never blocks. */
void sf_slurmd_children(pid_t slurmd, struct sf_pids *children);
/* Finds the epilogs among them. Reads their environment, which is Slurm's, in a child with a deadline. */
int sf_epilogs_find(const struct sf_pids *children, double seconds, struct sf_epilogs *epilogs, struct sf_err *err);

#endif

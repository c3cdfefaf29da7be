/* What the slurmstepds on this node show of themselves. Nothing here talks to them. */
#ifndef SF_STEPD_H
#define SF_STEPD_H

#include "lib/base/text.h"

struct sf_stepd_identity {
	char node[SF_NAME];
	uint32_t job, step;
};

/* Reads a socket's path, SPOOL/NODE_JOB.STEP. */
bool sf_stepd_parse_socket(const char *path, struct sf_stepd_identity *identity);
/* From the socket that the process itself listens on, which no user can forge. */
bool sf_stepd_identify(pid_t stepd, struct sf_stepd_identity *identity);
/* Whether a client is connected to that socket, as slurmd is while it waits for an answer. Any user can connect. */
bool sf_stepd_is_awaited(pid_t stepd);

/* Whether we are in a job's own PID namespace, where namespace/linux starts all its steps but the extern one. */
bool sf_stepd_is_init(void);

/* What a slurmstepd has used so far. */
struct sf_stepd_usage {
	char state;
	int64_t threads;
	double cpu, polling; /* seconds; polling is the periodic accounting thread's share */
	pid_t poller;        /* that thread, or 0. Keep it between calls to save the search. */
};

bool sf_stepd_usage(pid_t stepd, struct sf_stepd_usage *usage);
/* The CPU seconds of one thread, or -1. */
double sf_thread_cpu(pid_t pid, pid_t tid);

#endif

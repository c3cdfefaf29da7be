/* What Slurm's own processes on this node show of themselves. Nothing here talks to them. */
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

struct sf_epilog {
	pid_t pid;
	uid_t uid;
	uint32_t job;
	char node[SF_NAME];
};

struct sf_epilogs {
	size_t n;
	struct sf_epilog at[256];
};

/* The slurmd that last loaded the plugin, if it still runs; else 0. */
pid_t sf_slurmd_pid(void);
void sf_slurmd_list(struct sf_pids *slurmds);
/* Appends the children of one slurmd, or of every slurmd for 0. Never blocks. */
void sf_slurmd_children(pid_t slurmd, struct sf_pids *children);
/* Finds the epilogs among them. Reads their environment, which is Slurm's, in a child with a deadline. */
int sf_epilogs_find(const struct sf_pids *children, double seconds, struct sf_epilogs *epilogs, struct sf_err *err);

#endif

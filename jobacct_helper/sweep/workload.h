/* The tasks that a probe holds. All of them end with it, however it ends. */
#ifndef SF_WORKLOAD_H
#define SF_WORKLOAD_H

#include "jobacct_helper/jobacct.h"

struct sf_workload {
	enum sf_shape shape;
	int64_t count;
	struct sf_pids children;
};

/* Adds processes, threads or ssh sessions until there are count. */
int sf_workload_grow(struct sf_workload *workload, int64_t count, struct sf_err *err);
/* Ends the processes and sessions. */
void sf_workload_end(struct sf_workload *workload);

/* Starts a program in a process group of its own, which gets signal when we die. *output is a pipe from its stdout. */
pid_t sf_start_piped(char *const *arguments, int input, int signal, int *output);

#endif

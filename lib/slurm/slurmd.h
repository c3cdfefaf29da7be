/* What slurmd and its epilogs show of themselves in /proc. Nothing here talks to them. */
#ifndef SF_SLURMD_H
#define SF_SLURMD_H

#include "lib/base/text.h"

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

/* A running slurmd that has loaded the plugin, or 0. */
pid_t sf_slurmd_pid(void);
/*
 * Moves this process to the mounts that slurmd sees, or to those of process 1 if no slurmd runs. With
 * job_container/tmpfs, Slurm starts the hook among the job's private mounts.
 */
void sf_slurmd_join_mounts(void);
/* Appends the children of one slurmd, or of every slurmd for 0. Never blocks. */
void sf_slurmd_children(pid_t slurmd, struct sf_pids *children);
/* Finds the epilogs among them. Reads their environment, which is Slurm's, in a child with a deadline. */
int sf_epilogs_find(const struct sf_pids *children, double seconds, struct sf_epilogs *epilogs, struct sf_err *err);

#endif

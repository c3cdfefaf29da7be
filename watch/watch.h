/*
 * The watcher is up to four processes. A parent holds the node's lock and restarts the worker. The worker looks after
 * the jobs, and leaves whatever may wait to children. While there are incidents, a third follows them up, and while
 * threads may be blocked, a fourth looks for hung mounts.
 */
#ifndef SF_WATCH_H
#define SF_WATCH_H

#include "lib/jobs/job.h"
#include "lib/kernel/host.h"
#include "lib/kernel/load.h"
#include "lib/slurm/slurm.h"
#include "lib/slurm/stepd.h"

/* Runs the watcher. A detached one ends when it has no slurmd, job or incident. Returns an exit status. */
int sf_watch(bool detached);

/* The worker. It writes to pulse while it is well. Returns only when it should end for good. */
void sf_watch_work(int pulse, bool detached);

/* Starts the process that follows up incidents, if there are any and it is not running. Returns whether there are. */
bool sf_watch_incidents(const struct sf_config *config);

/* What the worker knows of the node. */
struct sf_watcher {
	struct sf_config config;
	struct sf_host host;
	struct sf_node_load load;
	const struct sf_slurm_site *site; /* filled in by a child; zero until then */
	pid_t slurmd;
};

/* Seconds until the next round. */
struct sf_pace {
	double pause;
	double glance; /* how often to read the node's count of threads meanwhile, and begin early if it has jumped */
};

/* Looks after every job; with full, does more than keep the caps. */
struct sf_pace sf_watch_jobs(struct sf_watcher *watcher, bool full, size_t *jobs);
/* After a full look at the jobs: starts the process that finds hung mounts, if the node's counters give reason to. */
void sf_watch_hangs(const struct sf_watcher *watcher, size_t jobs);
/* Has a child publish the CPU topology, once for each slurmd, since Slurm learns of a change of SMT in the same way. */
void sf_watch_topology(pid_t slurmd);
/* Finds epilogs that run long. */
void sf_watch_epilogs(const struct sf_watcher *watcher);

/* Seconds from a job's end until we take a step that is still there to be stuck. 0 while slurm.conf is unread. */
double sf_watch_patience(const struct sf_watcher *watcher);

/* Call with the job's lock held, when its stall finding has just opened. */
void sf_watch_explain_stall(const struct sf_config *config, struct sf_job *job);

/* Whether the time has come to send the finding's message to the job's owner. */
bool sf_watch_owes(const struct sf_finding *finding);
/* Tells the administrator, and the job's owner, what they have not been told. */
void sf_watch_announce(const struct sf_watcher *watcher, struct sf_job *job, bool may_tell);

#endif

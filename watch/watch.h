/*
 * The watcher is three processes. A parent holds the node's lock and restarts the worker. The worker looks after
 * the jobs, and never waits for anything. While there are incidents, a third follows them up, which may take time.
 */
#ifndef SF_WATCH_H
#define SF_WATCH_H

#include "common/host.h"
#include "common/job.h"

/* Runs the watcher. A detached one ends when it has no slurmd, job or incident. Returns an exit status. */
int sf_watch(bool detached);

/* The worker. It writes to pulse while it is well. Returns only when it should end for good. */
void sf_watch_work(int pulse, bool detached);

/* Starts the process that follows up incidents, if there are any and it is not running. Returns whether there are. */
bool sf_watch_incidents(const struct sf_config *config);

struct sf_watcher {
	struct sf_config config;
	struct sf_host host;
};

/* Looks after every job; with full, does more than keep the caps. Returns how soon it wants to be called again. */
double sf_watch_jobs(struct sf_watcher *watcher, bool full, size_t *jobs);

/* Tells the administrator, and the job's owner, what they have not been told. */
void sf_watch_announce(const struct sf_watcher *watcher, struct sf_job *job, bool may_tell);

#endif

/*
 * The watcher is up to six processes. A parent holds the node's lock and restarts the worker. The worker keeps the
 * caps and makes the rounds of checks, and leaves whatever may wait to children. A third process takes the questions of
 * "stepfence why". While there are incidents, a fourth follows them up, and while threads may be blocked, a fifth looks
 * for hung mounts. A sixth publishes what those two have found.
 */
#ifndef SF_WATCH_H
#define SF_WATCH_H

#include "lib/findings/announce.h"
#include "lib/slurm/slurm.h"
#include "watch/checks/check.h"

/* For how long any of those processes may stand still before it is replaced. */
#define SF_STILL_SECONDS 120

/* parent.c: runs the watcher. A detached one ends when it has no slurmd, job or incident. Returns an exit status. */
int sf_watch(bool detached);
/* worker.c: returns when the watcher should end for good. detached points to a bool. */
sf_child_work sf_work;

/* What the worker knows of the node. */
struct sf_watcher {
	struct sf_config config;
	struct sf_slurm_site site; /* zero until slurm.conf has been read */
	struct sf_audience audience;
	struct sf_node_reading node;
	pid_t slurmd;
	bool entry_was_lost; /* an entry of the register made no sense */
};

/* caps.c: the seconds until its next call. */
struct sf_pace {
	double pause;
	double glance; /* how often to read the node's count of threads meanwhile, and begin early if it has jumped */
};

/* Brings every job's limits up to date, and lists the jobs in node.holdings. */
struct sf_pace sf_caps_keep(struct sf_watcher *watcher);

/* A looser cap is never taken back, so an edit counts only if the settings are still the same after this time. */
#define SF_SETTLE_SECONDS 5

/* round.c: checks the node, and every job in node.holdings. */
void sf_round(struct sf_watcher *watcher);
/* Checks only the limits of the jobs that have news, and ends those that are over. */
void sf_round_for_news(struct sf_watcher *watcher);

/* Starts the process that follows up incidents, if there are any and it is not running. Returns whether there are. */
bool sf_watch_incidents(const struct sf_config *config);
/* Starts the process that writes comments, if there is news for it or the last one has died. */
void sf_watch_publishing(const struct sf_config *config, bool has_news);
/* Starts the process that takes questions, if it is not running. */
void sf_watch_questions(void);
/* Has a child publish the CPU topology, once for each slurmd, since Slurm learns of a change of SMT in the same way. */
void sf_watch_topology(pid_t slurmd);
/*
 * Has a child enter the running steps that the register lacks: once for each worker, and after an entry was lost.
 * Returns whether that is still worth waiting for.
 */
bool sf_watch_unlisted_steps(struct sf_watcher *watcher);

#endif

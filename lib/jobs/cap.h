/* The arithmetic of the cap. Nothing here reads or writes anything. */
#ifndef SF_CAP_H
#define SF_CAP_H

#include "lib/config/config.h"

/* The lowest PidsBase that is advised. A shell script with a few pipelines and one threaded library fits in this. */
#define SF_LEAST_BASE 256

/* asked is --max-pids, or 0. ceiling is half of what the node can hold. */
int64_t sf_cap_for(const struct sf_limits *limits, int64_t cpus, int64_t asked, int64_t ceiling);
int64_t sf_cap_sessions(const struct sf_limits *limits, int64_t cpus);
/* Takes those of the new limits that allow a job of that size at least as much, and keeps the others. */
void sf_limits_loosen(struct sf_limits *limits, const struct sf_limits *news, int64_t cpus);

struct sf_share {
	int64_t holds;
	int64_t own_max; /* a limit for this step alone, or SF_UNSET */
	int64_t limit;   /* the result */
};

/*
 * Gives each step a limit, where no one cgroup holds them all. Any one step may take all that the job has left, so
 * that a job under its cap is never refused. A job that is over its cap can only shrink.
 */
void sf_cap_share(int64_t cap, struct sf_share *steps, size_t n);

/* What is left of the node's PIDs before its reserve begins. Negative once some of the reserve is in use. */
int64_t sf_node_room(const struct sf_host *host);
/*
 * The node is short a little before the reserve, since the growing jobs each stop at their part of the room. A job
 * that was refused there may not try again, so after a refusal the node is short with more room left.
 */
bool sf_node_is_short(const struct sf_host *host, bool has_refused);
/* The most that a job which holds that many may hold, as far as the node goes. Never below what it holds. */
int64_t sf_node_allowance(const struct sf_host *host, int64_t holds);
/* An equal part of all that is outside the reserve. */
int64_t sf_node_fair_share(const struct sf_host *host);

/* Whether a step that was refused at limit had filled the job, given what the other steps hold now. */
bool sf_cap_was_full(int64_t cap, int64_t limit, int64_t others_hold);

#endif

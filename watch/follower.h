/* A process of the watcher's that lives only while it has work, so that its waits do not hold up the caps. */
#ifndef SF_FOLLOWER_H
#define SF_FOLLOWER_H

#include "watch/watch.h"

struct sf_follower {
	const char *name; /* of the process */
	enum sf_pool pool;
	/* Runs in that process. Returns the seconds until the next round, or 0 when no work is left. */
	double (*round)(const struct sf_config *config);
	struct sf_child *child;
	const struct sf_config *config;
	bool has_failed; /* the last one died, or was killed, before its work was done */
};

/* One that has stood still for too long is killed, and so no longer runs. */
bool sf_follower_runs(struct sf_follower *follower);
void sf_follower_start(struct sf_follower *follower, const struct sf_config *config);

#endif

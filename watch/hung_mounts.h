/* Finding hung mounts and devices while their jobs still run. watch/checks/hung.c makes the findings from them. */
#ifndef SF_HUNG_MOUNTS_H
#define SF_HUNG_MOUNTS_H

#include "watch/watch.h"

/* After a round: starts the process that does so, if the node's counters give reason to. */
void sf_watch_hung_mounts(const struct sf_watcher *watcher);

/* Starts zeroed. */
struct sf_load_trend {
	double load, read_at;
	int raised; /* readings in a row */
};

/* Takes in the first figure of /proc/loadavg. False if no thread of the node can be in a lasting wait. */
bool sf_load_allows_wait(struct sf_load_trend *trend, double load, double now);

#endif

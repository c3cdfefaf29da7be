/* The node finding: the jobs together have come to the reserve of PIDs. lib/jobs/cap.c has the arithmetic. */
#ifndef SF_RESERVE_H
#define SF_RESERVE_H

#include "watch/watch.h"

struct sf_holding {
	struct sf_name entry;
	uint32_t job;
	int64_t holds, refusals;
	bool newly_refused; /* since the last look that could read the job */
	bool enforced;
	bool named; /* its node finding is open */
};

struct sf_holdings SF_VEC(struct sf_holding);

/* After a full look at all the jobs: opens and closes their node findings, and announces one for the node. */
void sf_reserve_judge(const struct sf_watcher *watcher, struct sf_holdings *holdings);
/* Whether the present shortage has been announced for the node, so that its jobs need no announcement. */
bool sf_reserve_is_announced(void);

#endif

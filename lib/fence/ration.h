/* The limit on a node's calls to slurmctld: SF_RATION_CALLS for each drain, and one more for each RecheckInterval. */
#ifndef SF_RATION_H
#define SF_RATION_H

#include "lib/base/util.h"

#define SF_RATION_CALLS 20

struct sf_ration {
	int64_t used;     /* of SF_RATION_CALLS */
	double earned_at; /* the intervals before this time have been spent */
};

/* Whether that many calls can be made and still leave kept of SF_RATION_CALLS for more important ones. */
bool sf_ration_allows(const struct sf_ration *ration, int calls, int kept, double now, double interval);
void sf_ration_spend(struct sf_ration *ration, double now, double interval);

#endif

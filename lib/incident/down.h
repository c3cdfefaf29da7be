/* Whether a drained node may be downed: asking only as much as the answer needs, and then doing it. */
#ifndef SF_DOWN_H
#define SF_DOWN_H

#include "lib/incident/neighbours.h"

struct sf_review {
	struct sf_neighbours *neighbours; /* those that the node shows; the controller may add to them */
	bool decide;       /* down the node, or note why not. The controller is asked only if DOWN is still possible. */
	bool check_reason; /* read the node in any case, and put our reason back */
	bool found_stock;  /* the result: Slurm had overwritten it */
};

int sf_down_consider(struct sf_incident *incident, const struct sf_config *config, struct sf_review *review,
		     double deadline, struct sf_err *err);

#endif

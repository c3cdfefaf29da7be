/* The other jobs of a stuck job's node, as far as the node itself shows them, and the node's other incidents. */
#ifndef SF_NEIGHBOURS_H
#define SF_NEIGHBOURS_H

#include "lib/incident/incident.h"

struct sf_neighbours {
	struct SF_VEC(uint32_t) jobs;
	bool unknown;   /* there may be more */
	bool own_steps; /* the stuck job has steps here that are not stuck */
};

void sf_neighbours_add(struct sf_neighbours *neighbours, uint32_t job);
/* Jobs with a live step or epilog here and no incident of their own. */
void sf_neighbours_find(const struct sf_incident *incident, struct sf_neighbours *neighbours);
/* "job 801 runs here" or "jobs 801, 805 and 809 run here". */
struct sf_name sf_neighbours_text(const struct sf_neighbours *neighbours);

/* What the node's other live incidents mean for this one. */
struct sf_siblings {
	bool any_open;
	bool newer_acting;              /* one that is newer than this is open and in the same spell */
	char heir[SF_REASON_LIMIT + 1]; /* the reason of the newest that is open and in the same spell */
};

void sf_siblings_read(const struct sf_incident *incident, struct sf_siblings *siblings);

#endif

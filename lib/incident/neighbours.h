/* What else runs on a fenced node, as far as the node itself shows them. */
#ifndef SF_NEIGHBOURS_H
#define SF_NEIGHBOURS_H

#include "lib/fence/node_turn.h"

/* Finds the jobs that have a live step or epilog here and no open incident. */
void sf_neighbours_find(const char *node, struct sf_neighbours *neighbours);
/* Looks for the slurmstepds and the epilogs of the jobs that have an incident here. */
void sf_leftovers_find(const char *node, struct sf_leftovers *leftovers);

#endif

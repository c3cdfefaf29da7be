/* The other jobs of a fenced node, as far as the node itself shows them. */
#ifndef SF_NEIGHBOURS_H
#define SF_NEIGHBOURS_H

#include "lib/fence/node_machine.h"

/* Finds the jobs that have a live step or epilog here and no open incident. */
void sf_neighbours_find(const char *node, struct sf_neighbours *neighbours);

#endif

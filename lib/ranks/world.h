/* Sorting the ranks of all nodes into worlds, and accounting for the ranks that no node has shown. It reads nothing. */
#ifndef SF_RANK_WORLD_H
#define SF_RANK_WORLD_H

#include "lib/ranks/rank.h"

#define SF_MOST_WORLDS 1000

/* Sorts by world and number. Drops Slurm's tasks where they are only another launcher's daemons. */
void sf_worlds_sort(struct sf_ranks *ranks);
/* How many of the sorted ranks are in the first one's world. */
size_t sf_world_length(const struct sf_rank *ranks, size_t count);
/*
 * For the sorted ranks of one world. Adds a rank for each silent node, and those that have ended unseen. Gives them
 * their numbers and nodes where only one answer is possible.
 */
void sf_world_fill_gaps(struct sf_ranks *world);

#endif

/* Compares the ranks, and names those that the rest wait for. It reads nothing. */
#ifndef SF_RANK_COMPARE_H
#define SF_RANK_COMPARE_H

#include "lib/ranks/rank.h"

#define SF_ANY_STEP (-1)

/* In rising order of interest, for a job that has several steps. */
enum sf_outcome { SF_OUTCOME_NO_RANKS, SF_OUTCOME_ALL_WAIT, SF_OUTCOME_BUSY, SF_OUTCOME_PROGRESS, SF_OUTCOME_HELD_UP };

/* Likeliest first. */
enum sf_suspicion { SF_SUSPECT_BLOCKED, SF_SUSPECT_STOPPED, SF_SUSPECT_SILENT, SF_SUSPECT_ENDED, SF_SUSPECT_DIFFERS };

struct sf_suspect {
	enum sf_suspicion suspicion;
	const struct sf_rank *rank;
};

/* It is about one world, or about the processes of one step. */
struct sf_comparison {
	enum sf_outcome outcome;
	struct sf_rank *ranks; /* by number; those of silent nodes, and those that have ended, included */
	size_t count;
	size_t waiting, busy; /* how many wait for other ranks, and how many compute */
	struct SF_VEC(struct sf_suspect) suspects;
	size_t other_worlds;
};

void sf_comparison_free(struct sf_comparison *comparison);
/* Reorders the ranks. Chooses the most interesting world of those that have a rank in that step. */
void sf_ranks_compare(struct sf_ranks *ranks, int64_t step, struct sf_comparison *comparison);
/* The same for one node, which does not know of other nodes' ranks. */
void sf_ranks_compare_on_node(struct sf_ranks *ranks, struct sf_comparison *comparison);

#endif

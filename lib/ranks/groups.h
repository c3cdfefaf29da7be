/* Ranks that are in the same state and place, counted together. It reads nothing. */
#ifndef SF_RANK_GROUPS_H
#define SF_RANK_GROUPS_H

#include "lib/ranks/compare.h"

struct sf_grouped_rank {
	uint64_t key;
	size_t suspect; /* its place among the suspects, or SIZE_MAX */
	const struct sf_rank *rank;
};

struct sf_rank_group {
	const struct sf_grouped_rank *members; /* by number */
	size_t count, suspect;
	const char *frames; /* those that all members have */
	const char *call;   /* within frames: from the call into the library on */
};

struct sf_rank_groups {
	struct SF_VEC(struct sf_rank_group) list; /* those of the suspects, and then the smallest first */
	struct sf_grouped_rank *members;
};

void sf_rank_groups_free(struct sf_rank_groups *groups);
void sf_rank_groups_of(const struct sf_comparison *comparison, struct sf_rank_groups *groups);
/* Appends "0-36,38-511", or the pids of members without a number. */
void sf_rank_group_numbers(const struct sf_rank_group *group, struct sf_buf *text);

#endif

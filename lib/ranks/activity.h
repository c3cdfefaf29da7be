/* From a few seconds of readings to a rank's state. It reads nothing. */
#ifndef SF_RANK_ACTIVITY_H
#define SF_RANK_ACTIVITY_H

#include "lib/ranks/stacks.h"

/* What the kernel shows of a rank between two readings. The thread is the one whose stack is followed. */
struct sf_rank_activity {
	bool gone;            /* the thread has ended meanwhile */
	bool stopped, traced; /* one of its processes, throughout */
	bool runs;            /* the thread, at both readings */
	bool has_woken;
	char wchan[64];
	int64_t own_bytes, all_bytes; /* that the thread, and all of the rank's threads, have read and written */
	double all_share;             /* of a CPU, used by all of them */
};

/* Sets the state, and what the rank waits for. Whether it is blocked is decided later. */
void sf_rank_judge(const struct sf_rank_activity *activity, const struct sf_followed_stack *stack,
		   struct sf_rank *rank);

#endif

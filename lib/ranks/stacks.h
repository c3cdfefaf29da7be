/* Follows the ranks' stacks for a few seconds: where each rank is, and whether it gets anywhere. */
#ifndef SF_RANK_STACKS_H
#define SF_RANK_STACKS_H

#include "lib/ranks/libraries.h"

#define SF_WATCH_SECONDS 3.0

struct sf_followed_stack {
	/* From the caller: */
	pid_t pid;    /* 0 to leave it out */
	bool blocked; /* so reading it may block too, and is left for last */
	/* The rest starts zeroed. */
	pid_t tid;
	int samples, running;   /* how many were taken, and in how many it ran */
	bool whole;             /* a sample could be unwound far enough to show any call into the library */
	bool maps_library;      /* one through which ranks wait for each other; read only if none could */
	enum sf_call_kind kind; /* of the call into that library, in any sample */
	bool moved;             /* it has entered or left a call that waits */
	bool watched;           /* it would have been seen to leave that call */
	int64_t call, place;    /* as in struct sf_rank */
	char frames[8192];      /* those that all samples have */
};

/*
 * Takes a little over SF_WATCH_SECONDS. A child that can be abandoned does the work, so stacks must be shared memory.
 * Fails, with the reason, if some stacks are missing.
 */
int sf_stacks_follow(uid_t owner, bool read_kernel, struct sf_followed_stack *stacks, size_t count, struct sf_err *err);

#endif

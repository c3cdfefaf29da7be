/* The jobs' threads that are blocked from one scan to the next, and what each waits for. */
#ifndef SF_WAITERS_H
#define SF_WAITERS_H

#include "lib/config/config.h"
#include "lib/evidence/hung_mount.h"

struct sf_waiter {
	pid_t tid, pid;
	uint32_t job;
	uid_t owner; /* of the job */
	char node[SF_NAME];
	int64_t switches;
	double seen_at, waiting_at, moved_at; /* as in sf_hung_reading */
	int64_t io_bytes;
	bool placed;  /* the next two are up to date */
	uint64_t key; /* of its mount or device, or 0 */
	bool direct, excused;
	bool may_stall_server;        /* with a request that its user can make a healthy server keep */
	char own_place[256];          /* as in sf_hung_job */
	const struct sf_cause *cause; /* at the last reading of its stack */
	int64_t failures;             /* to find its place */
	double place_at;
};

struct sf_waiters SF_VEC(struct sf_waiter);

/* Replaces the list with the threads that are blocked now. */
void sf_waiters_scan(struct sf_waiters *waiters);
/* Finds out what they wait for, and adds each new place to mounts. Unless all, passes over those that were seen only
 * once. */
void sf_waiters_place(struct sf_waiters *waiters, bool all, const struct sf_config *config,
		      struct sf_hung_mounts *mounts);
/* Fills the rest of a reading that has its server, and withdraws a proof that one user may have brought about. */
void sf_waiters_sum_up(const struct sf_waiters *waiters, const struct sf_hung_mount *mount,
		       struct sf_hung_reading *reading);

#endif

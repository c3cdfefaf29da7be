/* Node-wide locks. They are bytes of one file that only root can open, and go with their holder. */
#ifndef SF_LOCK_H
#define SF_LOCK_H

#include "lib/base/util.h"

/* An older release may still run beside this one, so the values never change. */
enum sf_lock_kind {
	SF_LOCK_WATCHER,
	SF_LOCK_NODE, /* reading and then changing a node in Slurm */
	SF_LOCK_SYSRQ,
	SF_LOCK_JOB,          /* a job's entry and limits; numbered by job id */
	SF_LOCK_INCIDENT = 5, /* working on a job's incidents; by job id */
	SF_LOCK_RECORDS,
	SF_LOCK_SLOT,      /* held by a child for as long as it exists */
	SF_LOCK_HOOK,      /* shared by the hooks that run for a node; by a hash of its name */
	SF_LOCK_HANGS,     /* following the node's hung mounts; and with the number 1, publishing them */
	SF_LOCK_SERVER,    /* reading one hung mount's counters; by its key */
	SF_LOCK_SLURMD,    /* shared by the slurmds that have loaded the plugin */
	SF_LOCK_HOOK_ENDS, /* shared by the hooks that wait only for a last reading of their node; as SF_LOCK_HOOK */
	SF_LOCK_FINDINGS,  /* by job id, and 0 for the node's */
	SF_LOCK_SHARE,     /* a user's part of a pool; this and the following values, one for each pool */
};

/*
 * Returns a descriptor that holds the lock until it is closed, or -1.
 * errno is then EAGAIN if another holder kept it for all of wait seconds.
 */
int sf_lock(enum sf_lock_kind kind, uint32_t number, double wait, struct sf_err *err);
/* Takes a lock that others may hold at the same time. Does not wait. */
int sf_lock_shared(enum sf_lock_kind kind, uint32_t number);
void sf_unlock(int *lock);
#define SF_UNLOCK SF_AUTO(sf_unlock)
/* From now on, sf_lock fails if nothing else has made the file. */
void sf_lock_create_nothing(void);
bool sf_lock_is_held(enum sf_lock_kind kind, uint32_t number);

#endif

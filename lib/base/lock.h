/* Node-wide locks. They are bytes of one file that only root can open, and go with their holder. */
#ifndef SF_LOCK_H
#define SF_LOCK_H

#include "lib/base/util.h"

enum sf_lock_kind {
	SF_LOCK_WATCHER,
	SF_LOCK_NODE, /* reading and then changing a node in Slurm */
	SF_LOCK_SYSRQ,
	SF_LOCK_JOB,      /* a job's entry and limits; numbered by job id */
	SF_LOCK_OPENING,  /* finding or creating a job's incident; by job id */
	SF_LOCK_INCIDENT, /* working on it; by job id */
	SF_LOCK_RECORDS,
	SF_LOCK_SLOT, /* held by a child for as long as it exists */
};

/*
 * Returns a descriptor that holds the lock until it is closed, or -1.
 * errno is then EAGAIN if another holder kept it for all of wait seconds.
 */
int sf_lock(enum sf_lock_kind kind, uint32_t number, double wait, struct sf_err *err);
/* From now on, sf_lock fails if nothing else has made the file. */
void sf_lock_create_nothing(void);
bool sf_lock_is_held(enum sf_lock_kind kind, uint32_t number);

#endif

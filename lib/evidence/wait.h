/* What one thread waits for: a place, and perhaps a lock, whose holder waits for something in its turn. */
#ifndef SF_WAIT_H
#define SF_WAIT_H

#include "lib/evidence/where.h"

#define SF_MOST_HOLDERS 6

struct sf_holder {
	char lock[16];
	bool probably;
	int64_t pid, job_id; /* job_id is -1 outside any job */
	char name[SF_COMM];
	char waits_in[200]; /* "folio_wait_writeback < nfs_wb_all", or empty if the holder is not blocked */
	struct sf_diagnosis diagnosis;
	struct sf_where where;
};

struct sf_wait {
	struct sf_where where;
	bool deadlock; /* the last holder waits for an earlier thread of the chain */
	size_t n;
	struct sf_holder holders[SF_MOST_HOLDERS];
};

/* Leaves out the unused holders, so a copy may be freed but never added to. NULL gives NULL. */
struct sf_wait *sf_wait_copy(const struct sf_wait *wait);
size_t sf_wait_size(const struct sf_wait *wait);

/* The last holder whose stack names a cause, or NULL. */
const struct sf_holder *sf_wait_culprit(const struct sf_wait *wait);
/* Whether every holder is of that job, so that the job's owner may learn where the last one waits. */
bool sf_wait_stays_in_job(const struct sf_wait *wait, uint32_t job);
/* The place at the end of the chain; all empty if it is not known. */
const struct sf_where *sf_wait_place(const struct sf_wait *wait);
/* Corrects what a stack alone suggests: by its place, and then by the holder at the end of the chain. */
void sf_wait_correct(const struct sf_wait *wait, struct sf_diagnosis *diagnosis);

#endif

/* What ssh has put into a job's extern step. */
#ifndef SF_SESSIONS_H
#define SF_SESSIONS_H

#include "lib/jobs/job.h"

struct sf_sessions {
	int64_t live;
	int64_t orphans; /* processes that sessions have left behind */
};

/* Reads nothing that can block. */
struct sf_sessions sf_sessions_count(const struct sf_job *job);

#endif

/* Finds out what a job's ranks on this node are doing. It stops no thread, and leaves whatever can block to children.
 */
#ifndef SF_RANK_SURVEY_H
#define SF_RANK_SURVEY_H

#include "lib/ranks/processes.h"

#define SF_SURVEY_SECONDS 60

/* Finds the ranks, and makes this node the first of the nodes. */
void sf_survey_begin(const struct sf_job *job, struct sf_job_processes *processes, struct sf_ranks *ranks);
/* Watches them for a few seconds, and sets their states and frames. */
void sf_survey_watch(const struct sf_job *job, bool read_kernel, const struct sf_job_processes *processes,
		     struct sf_ranks *ranks);

#endif

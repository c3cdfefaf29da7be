/*
 * Keeps each troubled job's verdict in slurmdbd. All the job's nodes may have the same news. So each waits for a time
 * that grows with its place in the job, then reads the verdict, and writes only if the news is not there yet.
 */
#ifndef SF_VERDICTS_H
#define SF_VERDICTS_H

#include "lib/config/config.h"
#include "lib/publish/publication.h"

struct sf_job_troubles SF_VEC(struct sf_job_trouble);

/* Takes in all of the node's troubles as they are now. The hang of one that is missing has ended. Makes no call. */
void sf_verdicts_follow(struct sf_publication *publication, const struct sf_job_troubles *troubles,
			bool (*job_is_here)(int64_t job, const char *node), const struct sf_config *config);
/* Sends at most one verdict, which limits the node's load on slurmdbd, and forgets the verdicts that are done. */
void sf_verdicts_send(struct sf_publication *publication, const struct sf_config *config);

#endif

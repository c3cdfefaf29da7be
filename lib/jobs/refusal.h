/* The cap finding. The watcher and the plugin share it, since a job can hit its cap and end within a second. */
#ifndef SF_REFUSAL_H
#define SF_REFUSAL_H

#include "lib/jobs/census.h"

/* Whether the job has met its cap, and no finding says so yet. */
bool sf_refusal_is_new(const struct sf_job *job);
/* Opens the finding and words the message to the user. */
void sf_refusal_open(struct sf_job *job, const struct sf_census *census, int64_t host_cpus);

#endif

/* Jobs and their findings as JSON, the same in "stepfence status", in job records and for NotifyProgram. */
#ifndef SF_FINDING_H
#define SF_FINDING_H

#include "lib/base/json.h"
#include "lib/jobs/job.h"

/* Adds the job's identity and its figures. */
void sf_job_store(const struct sf_job *job, json_object *object);
void sf_finding_store(const struct sf_job *job, enum sf_finding_kind kind, json_object *object);

#endif

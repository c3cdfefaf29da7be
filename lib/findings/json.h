/* Jobs and their findings as JSON, the same in "stepfence status", in job records and for NotifyProgram. */
#ifndef SF_FINDINGS_JSON_H
#define SF_FINDINGS_JSON_H

#include "lib/base/json.h"
#include "lib/findings/finding.h"

/* These add fields to the object. */
void sf_job_to_json(const struct sf_job *job, json_object *object);
void sf_finding_to_json(const struct sf_finding *finding, json_object *object);

#endif

/* One line of JSON for each job that has ended: ReportDir/jobs/HOST.jsonl, with HOST.1.jsonl before it. */
#ifndef SF_RECORDS_H
#define SF_RECORDS_H

#include "lib/findings/finding.h"

/* Notes the record in the run folder, which cannot hang. */
void sf_records_add(const struct sf_job *job, const struct sf_findings *findings);
/* Has a child move the noted records to ReportDir. */
void sf_records_flush(const struct sf_config *config);
/* What that child does. */
int sf_records_move(const struct sf_config *config, struct sf_err *err);

#endif

/* From a site's job records to the lines of stepfence.conf that set its cap. */
#ifndef SF_CAP_ADVICE_H
#define SF_CAP_ADVICE_H

#include "cli/history.h"

/*
 * Adds "jobs", and "cap": the lowest that would have refused at most percent of the jobs, with "partitions" for those
 * that need a higher one. "cap" is null, with "cap_note", if the records do not say.
 */
int sf_advise_cap(struct sf_history *history, double percent, json_object *advice, struct sf_err *err);

#endif

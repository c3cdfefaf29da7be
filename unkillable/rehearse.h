/* For "stepfence selftest": the hook's own work on a healthy step, up to the point where it would change something. */
#ifndef SF_REHEARSE_H
#define SF_REHEARSE_H

#include "lib/incident/incident.h"

/* Needs the step's job, id and process. Says in one line what it did, or why it failed. */
int sf_rehearse(struct sf_stuck_step *step, double deadline, struct sf_err *said);

#endif

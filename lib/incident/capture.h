/* Taking an incident's evidence. */
#ifndef SF_CAPTURE_H
#define SF_CAPTURE_H

#include "lib/incident/incident.h"

/* Takes every thread of the job, the kernel log and sysrq-w, in about seconds, and logs the verdict. */
enum sf_progress sf_capture(struct sf_incident *incident, const struct sf_config *config, double seconds);

/* The same for an incident about a hung mount. It sends no sysrq, since the jobs still run. */
enum sf_progress sf_capture_hang(struct sf_incident *incident, const struct sf_config *config, double seconds);

#endif

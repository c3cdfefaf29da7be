/* The site's own programs: NotifyProgram and ResumeCheckProgram. */
#ifndef SF_NOTIFY_H
#define SF_NOTIFY_H

#include "lib/incident/incident.h"

/* Does not wait, and the program's failure is logged. */
int sf_notify_incident(const struct sf_config *config, const char *event, const struct sf_incident *incident);

/* Runs ResumeCheckProgram, and fails unless it exits 0 in time. */
int sf_resume_check(const struct sf_config *config, const struct sf_incident *incident, struct sf_err *err);

#endif

/* Incidents and evidence in words. Everything comes out as plain text. */
#ifndef SF_REPORT_H
#define SF_REPORT_H

#include "lib/incident/incident.h"

/* The first screen, and with stacks the whole of every group's stack after it. */
void sf_report_incident(const struct sf_incident *incident, bool stacks, struct sf_buf *out);
void sf_report_evidence(const struct sf_evidence *evidence, bool stacks, struct sf_buf *out);

/* These send the verdict, or each row of the first screen, to syslog, without the names that users choose. */
void sf_report_log_verdict(const struct sf_incident *incident);
void sf_report_log(const struct sf_incident *incident);

#endif

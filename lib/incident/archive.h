/* ReportDir: where incidents are kept for people. It may be full, read-only, hung, or shared with other nodes. */
#ifndef SF_ARCHIVE_H
#define SF_ARCHIVE_H

#include "lib/incident/incident.h"

/* Copies the incident and its report there within the deadline, and then frees the raw evidence in the run folder. */
int sf_archive_publish(struct sf_incident *incident, const struct sf_config *config, double seconds,
		       struct sf_err *err);

/* Brings this host's unfinished incidents back into the run folder, as after a reboot. Does not wait. */
void sf_archive_recover(const struct sf_config *config);

/* Removes old incidents, if there are too many. Does not wait. */
void sf_archive_prune(const struct sf_config *config);

#endif

/* ReportDir: where incidents are kept for people. It may be full, read-only, hung, or shared with other nodes. */
#ifndef SF_ARCHIVE_H
#define SF_ARCHIVE_H

#include "lib/incident/incident.h"

/* Copies the incident and its report there in time, and then frees the raw evidence in the run folder. Logs a failure.
 */
int sf_archive_publish(const struct sf_incident *incident, const struct sf_config *config, double seconds);

/* Brings this host's unfinished incidents back into the run folder, as after a reboot. With 0 seconds, does not wait.
 */
void sf_archive_recover(const struct sf_config *config, double seconds);

/* Removes old incidents, if there are too many. Does not wait. */
void sf_archive_prune(const struct sf_config *config);

#endif

/* Keeping an incident about a hung mount in step with the watcher's finding, and linking it with stuck jobs. */
#ifndef SF_HUNG_INCIDENT_H
#define SF_HUNG_INCIDENT_H

#include "lib/evidence/hung_mount.h"
#include "lib/incident/incident.h"

/* Loads the node's findings, and returns the incident's. NULL if it has ended, or cannot be read. */
const struct sf_hung_mount *sf_hung_incident_finding(const struct sf_incident *incident, struct sf_hung_mounts *mounts);
/* Takes the place, the server's state and the node's jobs from the finding. */
void sf_hung_incident_update(struct sf_incident *incident, const struct sf_hung_mount *mount);
/* Does both. */
enum sf_progress sf_hung_incident_sample(struct sf_incident *incident);
/* Says no only if the findings were read, and the incident's is not among them. */
enum sf_tristate sf_hung_incident_remains(const struct sf_incident *incident);

/* Notes the hang that a stuck job was part of, or the stuck jobs that a hang has led to. */
void sf_hung_incident_relate(struct sf_incident *incident);

#endif

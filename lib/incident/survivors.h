/* Taking an incident's evidence, and keeping track of its survivors afterwards. */
#ifndef SF_GATHER_H
#define SF_GATHER_H

#include "lib/incident/incident.h"

/* Every thread of the job, the kernel log and sysrq-w, in about seconds. Ends the incident's being partial. */
void sf_gather_evidence(struct sf_incident *incident, const struct sf_config *config, double seconds);

/* Whether any survivor may still be there. Cheap, and can be fooled by a reused id until the next sampling. */
bool sf_gather_any_survivor(const struct sf_incident *incident);
/* Samples the survivors twice, forgets those that have gone, and updates the incident's progress. */
void sf_gather_progress(struct sf_incident *incident);

#endif

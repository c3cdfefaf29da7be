/* What happens to the node once an incident has cleared. */
#ifndef SF_SETTLE_H
#define SF_SETTLE_H

#include "lib/incident/incident.h"

/* Hands the reason to another open incident, puts an earlier reason back, or marks ours OK. */
int sf_settle(struct sf_incident *incident, const struct sf_config *config, struct sf_err *err);

#endif

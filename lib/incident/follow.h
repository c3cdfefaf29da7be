/* An incident's course from opening to clearing. The hook and the watcher both move it on, by the same steps. */
#ifndef SF_FOLLOW_H
#define SF_FOLLOW_H

#include "lib/incident/incident.h"

/* Hooks that come within this time of a reading of the node are one burst, and share it. */
#define SF_BURST_SECONDS 10.0

/* For the hook: opens the incident, then drains, captures and decides before the deadline. */
void sf_follow_from_hook(const struct sf_trigger *trigger, const struct sf_config *config, double deadline);

/* For the watcher: does whatever is due for a live incident, unless someone else is at it.
 * Returns false if the outcome could not be stored, so that the next call would do the same again. */
bool sf_follow_up(const char *name, const struct sf_config *config);

#endif

/* The grammar of a node's reason. */
#ifndef SF_REASON_H
#define SF_REASON_H

#include "lib/fence/state.h"

/* Whether Slurm itself wrote this reason for a step that would not end. */
bool sf_reason_is_stock(const char *reason);
/* Whether the node's reason is that text, apart from what slurmctld appends, such as " : reboot issued". */
bool sf_reason_is(const char *reason, const char *text);

/* One ASCII line of at most 255 bytes. The description gives way first, and then the earlier reason. */
void sf_reason_compose(const struct sf_incident_state *incident, const struct sf_node_drain *drain,
		       const struct sf_config *config, char reason[SF_REASON_SIZE]);

#endif

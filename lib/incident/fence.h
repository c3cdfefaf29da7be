/* Changing the node in Slurm for an incident. The node is read before each change, and the administrator wins. */
#ifndef SF_FENCE_H
#define SF_FENCE_H

#include "lib/incident/neighbours.h"
#include "lib/incident/spell.h"

/* One look at the node, under the node's lock. */
struct sf_visit {
	struct sf_incident *incident;
	struct sf_slurm slurm;
	int lock;
	struct sf_slurm_node node;
	struct sf_spell spell;
	struct sf_siblings siblings;
	bool stock; /* the reason is Slurm's own */
};

/* Reads the node. Afterwards incident->fence.released says whether someone else has taken over. */
int sf_visit_begin(struct sf_visit *visit, struct sf_err *err);
void sf_visit_end(struct sf_visit *visit);
#define SF_VISIT(name, for_incident, config, deadline)                                \
	SF_AUTO(sf_visit_end)                                                         \
	struct sf_visit name = { .incident = (for_incident),                          \
				 .slurm = { config, (for_incident)->node, deadline }, \
				 .lock = -1 }

/* Sends a reason of ours, which later visits will know for ours. */
int sf_visit_send(struct sf_visit *visit, enum sf_slurm_change change, const char *reason, struct sf_err *err);
/* Sends the change with the reason that fits the incident as it now stands. */
int sf_visit_change(struct sf_visit *visit, enum sf_slurm_change change, struct sf_err *err);
/* Writes our reason over Slurm's, or over an outdated one of ours. */
int sf_visit_refresh_reason(struct sf_visit *visit, struct sf_err *err);

/* Records what was done, for the report and syslog. */
void sf_fence_note(struct sf_incident *incident, const char *action, const char *format, ...) SF_PRINTF(3, 4);

/* Drains the node, or only reads it if we have drained it already. */
int sf_fence_drain(struct sf_incident *incident, const struct sf_config *config, double deadline, struct sf_err *err);

#endif

/* The ACTION and REBOOT rows of a report: what the fence has decided, in words. */
#ifndef SF_ACTION_TEXT_H
#define SF_ACTION_TEXT_H

#include "lib/incident/incident.h"

/* Empty while there is nothing to say of a reboot. */
struct sf_line sf_reboot_text(const struct sf_node_drain *drain, const struct sf_config *config);
/* Why a node whose incidents have cleared is not resumed. */
struct sf_line sf_refusal_text(const struct sf_node_drain *drain, const struct sf_config *config);

/* These set the incident's action and its texts. */
void sf_describe_inaction(struct sf_incident *incident);
/* From its copy of the drain. */
void sf_describe_drain(struct sf_incident *incident, const struct sf_config *config);
void sf_describe_end(struct sf_incident *incident, const struct sf_drain_end *end, const struct sf_config *config);

#endif

/* incident.json, and a stuck step that waits for its incident, as JSON and back. */
#ifndef SF_INCIDENT_JSON_H
#define SF_INCIDENT_JSON_H

#include "lib/base/json.h"
#include "lib/incident/incident.h"

extern const char *const sf_action_names[], *const sf_node_phase_names[], *const sf_reboot_names[];

json_object *sf_incident_to_json(const struct sf_incident *incident);
void sf_incident_from_json(json_object *document, struct sf_incident *incident);
/* Loads incident.json from that folder. errno is ENOENT if there is none. */
int sf_incident_load(const char *dir, struct sf_incident *incident, struct sf_err *err);

json_object *sf_stuck_step_to_json(const struct sf_stuck_step *step);
void sf_stuck_step_from_json(json_object *document, struct sf_stuck_step *step);

#endif

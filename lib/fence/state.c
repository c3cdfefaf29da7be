#include "lib/fence/state.h"

bool sf_incident_is_open(const struct sf_incident_state *state)
{
	return state->phase == SF_INCIDENT_OPENED || state->phase == SF_INCIDENT_CAPTURED;
}

bool sf_incident_is_done(const struct sf_incident_state *state, const struct sf_node_fence *node)
{
	return state->phase == SF_INCIDENT_CLOSED ||
	       (state->phase == SF_INCIDENT_TASKS_GONE && state->gone_at <= node->closing.through);
}

bool sf_incident_is_taken_over(const struct sf_incident_state *state, const struct sf_node_fence *node)
{
	return state->admin_took_over ||
	       (state->opened_at < node->takeover.through && !sf_incident_is_done(state, node));
}

bool sf_node_is_held(enum sf_node_phase phase)
{
	return phase != SF_NODE_FREE && phase != SF_NODE_GIVING_BACK;
}

/* What the incidents and the node's record have against a reboot. */
#include "lib/fence/node_rules.h"

static struct sf_objection brake_of(const turn *t, const struct sf_incident_state *one)
{
	if (sf_incident_is_taken_over(one, t->fence))
		return sf_objection_quoting(SF_OBJECTION_TAKEN_OVER, one->id);
	if (one->users_place)
		return SF_OBJECTION(USERS_MOUNT, .number = one->job);
	if (!one->hung && !sf_config_reboots_for(t->config, one->cause->name))
		return sf_objection_quoting(SF_OBJECTION_CAUSE_NOT_LISTED, one->cause->name);
	if (one->servers == SF_SERVER_SILENT)
		return SF_OBJECTION(SERVER_SILENT);
	if (one->servers == SF_SERVER_UNKNOWN)
		return SF_OBJECTION(SERVER_UNKNOWN);
	if (one->servers != SF_SERVER_CLIENT_AT_FAULT)
		return SF_OBJECTION(SERVER_BEHIND);
	if (one->progress != SF_PROGRESS_STUCK)
		return SF_OBJECTION(NOT_STUCK, .number = one->job);
	return SF_OBJECTION(NONE);
}

struct sf_objection sf_brakes_of_incidents(const turn *t)
{
	const struct sf_node_drain *drain = &t->fence->drain;

	if (t->config->reboot_causes == SF_UNSET)
		return SF_OBJECTION(NO_REBOOT_CAUSES);
	if (!drain->downed || t->all.newest_open->hung || t->config->node_action != SF_NODE_ACTION_AUTO)
		return SF_OBJECTION(NOT_DOWNED);
	if (drain->earlier[0] || !drain->earlier_known)
		return SF_OBJECTION(OTHERS_DRAIN);
	EACH_INCIDENT(one, t)
		if (sf_incident_is_open(one) && brake_of(t, one).kind)
			return brake_of(t, one);
	if (t->now - t->all.newest_open->opened_at < (double)t->config->reboot_after)
		return SF_OBJECTION(TOO_EARLY);
	return SF_OBJECTION(NONE);
}

struct sf_objection sf_brakes_of_reading(const turn *t)
{
	if (t->fence->seen.reason != SF_SEEN_OURS)
		return SF_OBJECTION(INCIDENTS_CHANGED);
	return sf_down_reading_objection(t->answers.node);
}

#include "lib/incident/incident.h"

void sf_incident_free(struct sf_incident *incident)
{
	free(incident->steps.at);
	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++)
		free(incident->survivors[kind].at);
	sf_evidence_free(&incident->evidence);
	memset(incident, 0, offsetof(struct sf_incident, drain.earlier) + 1);
}

void sf_incident_begin(struct sf_incident *incident, const struct sf_stuck_step *step, int64_t id_date)
{
	struct sf_incident_state *state = &incident->state;

	sf_incident_free(incident);
	*state = (struct sf_incident_state){ .job = step->job,
					     .opened = step->found,
					     .killed = step->killed,
					     .opened_at = step->found_at,
					     .cause = sf_causes,
					     .brief = "taking evidence",
					     .note = { SF_ACTION_PENDING, "Nothing yet." } };
	SF_SET(state->id, "%s-%lld", sf_utc(id_date, "%Y%m%dT%H%M%S").text, (long long)step->job);
	SF_SET(state->step, "%s",
	       step->trigger == SF_TRIGGER_EPILOG ? "epilog" : sf_step_name((uint32_t)step->id).text);
	SF_SET(incident->node, "%s", step->node);
	SF_SET(incident->boot, "%s", sf_boot_id().text);
	gethostname(incident->host, sizeof(incident->host) - 1);
	incident->trigger = step->trigger;
	incident->place = step->place;
	incident->uid = -1;
}

bool sf_incident_add_step(struct sf_incident *incident, const struct sf_stuck_step *step)
{
	if (sf_incident_has_process(incident, step->process))
		return true;

	struct sf_incident_step *added = SF_PUSH(incident->steps);

	if (added)
		*added = (struct sf_incident_step){ step->trigger, step->id, step->process };
	incident->last_step_at = SF_MAX(incident->last_step_at, step->found_at);
	incident->state.steps = (int64_t)incident->steps.n;
	return added;
}

bool sf_incident_has_process(const struct sf_incident *incident, int64_t process)
{
	SF_EACH(step, incident->steps)
		if (step->process == process)
			return true;
	return false;
}

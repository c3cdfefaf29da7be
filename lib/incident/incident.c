#include "lib/incident/incident.h"

#include "lib/evidence/verdict.h"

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
					     .cause = &sf_cause_other,
					     .brief = "taking evidence" };
	SF_SET(incident->action_text, "Nothing yet.");
	SF_SET(state->id, "%s-%lld", sf_utc(id_date, "%Y%m%dT%H%M%S").text, (long long)step->job);
	SF_SET(state->step, "%s",
	       step->trigger == SF_TRIGGER_HUNG   ? "" :
	       step->trigger == SF_TRIGGER_EPILOG ? "epilog" :
						    sf_step_name((uint32_t)step->id).text);
	SF_SET(incident->node, "%s", step->node);
	SF_SET(incident->boot, "%s", sf_boot_id().text);
	gethostname(incident->host, sizeof(incident->host) - 1);
	incident->trigger = step->trigger;
	incident->place = step->place;
	incident->uid = -1;
}

static bool may_be_users(const struct sf_where *where, const struct sf_cause *cause)
{
	return !where->public && (where->mount[0] || cause->users_mount);
}

void sf_incident_sum_up(struct sf_incident *incident)
{
	const struct sf_evidence *evidence = &incident->evidence;
	struct sf_incident_state *state = &incident->state;
	struct sf_line keys = sf_verdict_keys(evidence);

	state->hung = incident->trigger == SF_TRIGGER_HUNG;
	state->cause = sf_evidence_cause(evidence);
	state->hung_since = incident->hung_mount.since;
	SF_SET(state->keys, "%s", keys.text);
	state->servers = sf_evidence_servers(evidence);
	state->awaits_server = sf_progress_awaits_server(&evidence->blocked_places);
	state->users_place = may_be_users(&evidence->where, state->cause);
	SF_EACH(blocked, evidence->blocked_places)
		state->users_place |= may_be_users(&blocked->where, blocked->diagnosis.cause);
	if (!state->hung) {
		SF_SET(state->brief, "%s", sf_verdict_brief(evidence).text);
		return;
	}
	if (sf_cause_is_remote(state->cause))
		state->servers = SF_SERVER_SILENT;

	/* The last job's id must not be cut in half. */
	char *comma = SF_SET(state->brief, "%s jobs=%s", keys.text + (keys.text[0] == ' '), incident->hung_mount.jobs) ?
			      NULL :
			      strrchr(state->brief, ',');

	if (comma)
		*comma = '\0';
}

struct sf_line sf_incident_owner_text(const struct sf_incident *incident)
{
	const char *blame = sf_cause_blame(incident->state.cause, incident->evidence.where.public);
	struct sf_line line;

	if (incident->state.hung)
		SF_SET(line.text, "Job%s %s hung on node %s. %s", strchr(incident->hung_mount.jobs, ',') ? "s" : "",
		       incident->hung_mount.jobs, incident->node, blame);
	else
		SF_SET(line.text, "Job %lld could not be ended on node %s. %s", (long long)incident->state.job,
		       incident->node, blame);
	return line;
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

#include "lib/incident/incident_json.h"

#include "lib/evidence/evidence_json.h"
#include "lib/evidence/verdict.h"

const char *const sf_action_names[] = {
	"pending", "none", "drained", "downed", "released", "restored", "resumed", NULL
};
const char *const sf_node_phase_names[] = { "in_service", "draining",    "drained", "returning",
					    "waiting",    "giving_back", NULL };
/* The phases before a plan all read as "none". */
const char *const sf_reboot_names[] = { "none", "planned", "sent", "accepted", "failed",
					"done", "none",    "none", "done",     NULL };
static const char *const trigger_names[] = { "hook", "watcher", "epilog", "hung", NULL };
static const char *const survivor_names[] = { "tasks", "slurmstepd", "unreadable" };

#define FIELD(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_incident, member)
#define ENUM(key, names, member) SF_JSON_ENUM(key, names, struct sf_incident, member)

static const struct sf_json_field public_fields[] = {
	FIELD("id", TEXT, state.id),
	FIELD("node", TEXT, node),
	FIELD("host", TEXT, host),
	FIELD("boot_id", TEXT, boot),
	FIELD("job_id", INT, state.job),
	FIELD("step", TEXT, state.step),
	FIELD("uid", INT, uid),
	ENUM("trigger", trigger_names, trigger),
	FIELD("opened", INT, state.opened),
	FIELD("killed", INT, state.killed),
	FIELD("cleared", INT, state.cleared),
	FIELD("lasted_seconds", INT, state.lasted),
	FIELD("rebooted", BOOL, state.rebooted),
	FIELD("partial", BOOL, state.partial),
	ENUM("progress", sf_progress_names, state.progress),
	ENUM("action", sf_action_names, state.action),
	FIELD("action_text", TEXT, action_text),
	ENUM("reboot", sf_reboot_names, drain.reboot),
	FIELD("reboot_text", TEXT, reboot_text),
	FIELD("hung_since", INT, hung_mount.since),
	FIELD("hung_jobs", TEXT, hung_mount.jobs),
	FIELD("related", TEXT, hung_mount.related),
	FIELD("reason", TEXT, state.reason),
	FIELD("earlier_reason", BYTES, drain.earlier),
	FIELD("earlier_reason_known", BOOL, drain.earlier_known),
	{ 0 },
};

static const struct sf_json_field working_fields[] = {
	FIELD("opened_uptime", REAL, state.opened_at),
	FIELD("cgroup_version", INT, place.version),
	FIELD("cgroup", BYTES, place.job),
	FIELD("memory_cgroup", BYTES, memory_dir),
	FIELD("drained", BOOL, drain.drained),
	FIELD("downed", BOOL, drain.downed),
	FIELD("released", BOOL, state.admin_took_over),
	FIELD("sample_at", REAL, state.sample_at),
	FIELD("captured_at", REAL, captured_at),
	FIELD("sampled_at", REAL, state.sampled_at),
	FIELD("publish_at", REAL, state.publish_at),
	FIELD("captures", INT, state.captures),
	FIELD("retakes", INT, state.retakes),
	FIELD("told_opened", BOOL, state.told_opened),
	FIELD("told_cleared", BOOL, state.told_cleared),
	FIELD("unpublished", BOOL, state.unpublished),
	FIELD("survivors_complete", BOOL, survivors_complete),
	FIELD("last_step_at", REAL, last_step_at),
	FIELD("hook_at", REAL, state.hook_at),
	FIELD("gone_at", REAL, state.gone_at),
	FIELD("notify_at", REAL, state.notify_at),
	ENUM("node_state", sf_node_phase_names, drain.phase),
	FIELD("node_revision", INT, drain.revision),
	FIELD("node_reason", TEXT, drain.reason),
	FIELD("node_previous_reason", TEXT, drain.previous),
	FIELD("lifts_itself", BOOL, drain.found_in_service),
	FIELD("in_service_date", INT, drain.in_service_date),
	FIELD("resume_date", INT, drain.resume_date),
	FIELD("hung_number", INT, hung_mount.number),
	FIELD("logged", BOOL, state.logged),
	FIELD("told_reboot_failed", BOOL, state.told_reboot_failed),
	{ 0 },
};

static const struct sf_json_field step_fields[] = {
	SF_JSON_FIELD("step_id", INT, struct sf_incident_step, id),
	SF_JSON_FIELD("process", INT, struct sf_incident_step, process),
	SF_JSON_ENUM("trigger", trigger_names, struct sf_incident_step, trigger),
	{ 0 },
};

static const struct sf_json_field stuck_step_fields[] = {
	SF_JSON_ENUM("trigger", trigger_names, struct sf_stuck_step, trigger),
	SF_JSON_FIELD("node", TEXT, struct sf_stuck_step, node),
	SF_JSON_FIELD("job_id", INT, struct sf_stuck_step, job),
	SF_JSON_FIELD("step_id", INT, struct sf_stuck_step, id),
	SF_JSON_FIELD("process", INT, struct sf_stuck_step, process),
	SF_JSON_FIELD("cgroup_version", INT, struct sf_stuck_step, place.version),
	SF_JSON_FIELD("cgroup", BYTES, struct sf_stuck_step, place.job),
	SF_JSON_FIELD("killed", INT, struct sf_stuck_step, killed),
	SF_JSON_FIELD("found", INT, struct sf_stuck_step, found),
	SF_JSON_FIELD("found_at", REAL, struct sf_stuck_step, found_at),
	{ 0 },
};

json_object *sf_incident_to_json(const struct sf_incident *incident)
{
	json_object *document = sf_json_document();

	sf_json_store(document, public_fields, incident);
	sf_json_add_text(document, "state", "%s", incident->state.cleared ? "cleared" : "open");
	sf_json_add_text(document, "cause", "%s", sf_evidence_cause(&incident->evidence)->name);
	sf_json_add_text(document, "verdict", "%s", sf_verdict(&incident->evidence).text);
	sf_json_add_text(document, "owner_text", "%s", sf_incident_owner_text(incident).text);

	json_object *working = sf_json_add_object(document, "working"), *steps = sf_json_add_array(document, "steps");

	sf_json_store(working, working_fields, incident);
	sf_json_add_bool(working, "settled", incident->state.phase == SF_INCIDENT_CLOSED);
	SF_EACH(step, incident->steps)
		sf_json_store(sf_json_add(steps, NULL, sf_json_document()), step_fields, step);
	if (!incident->evidence.taken)
		return document;

	json_object *survivors = sf_json_add_object(document, "survivors");

	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++) {
		json_object *list = sf_json_add_array(survivors, survivor_names[kind]);

		SF_EACH(pid, incident->survivors[kind])
			sf_json_add_int(list, NULL, *pid);
	}
	sf_evidence_to_json(&incident->evidence, sf_json_add_object(document, "evidence"));
	return document;
}

/* Works out what 0.2.0 did not store. */
static void migrate_from_0_2(struct sf_incident *incident)
{
	struct sf_incident_state *state = &incident->state;

	SF_SET(incident->drain.reason, "%s", state->reason);
	if (!state->cleared)
		return;
	state->lasted = SF_MAX(state->cleared - (state->killed ? state->killed : state->opened), 0);
	state->gone_at = SF_MAX(state->opened_at, 1);
}

/* Up to 0.3.0 a drain had other phases, and did not say when it had found the node in service. */
static void migrate_from_0_3(struct sf_incident *incident)
{
	incident->drain.phase = incident->drain.drained ? SF_NODE_DRAINED : SF_NODE_FREE;
	incident->drain.in_service_date = incident->state.opened;
}

void sf_incident_from_json(json_object *document, struct sf_incident *incident)
{
	json_object *working = sf_json_get(document, "working");
	struct sf_incident_state *state = &incident->state;
	struct sf_incident_step *added;

	sf_incident_free(incident);
	sf_json_restore(document, public_fields, incident);
	sf_json_restore(working, working_fields, incident);
	if (!sf_json_get(working, "node_state"))
		migrate_from_0_2(incident);
	if (!sf_json_get(working, "in_service_date"))
		migrate_from_0_3(incident);
	state->drain_revision = incident->drain.revision;
	if (state->cleared)
		state->phase = sf_json_bool(working, "settled") ? SF_INCIDENT_CLOSED : SF_INCIDENT_TASKS_GONE;
	else
		state->phase = state->partial ? SF_INCIDENT_OPENED : SF_INCIDENT_CAPTURED;
	SF_JSON_EACH(step, sf_json_get(document, "steps"))
		if ((added = SF_PUSH(incident->steps)))
			sf_json_restore(step, step_fields, added);
	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++)
		SF_JSON_EACH(pid, sf_json_get(sf_json_get(document, "survivors"), survivor_names[kind]))
			sf_pids_add(&incident->survivors[kind], (pid_t)sf_json_int(pid, NULL));
	sf_evidence_from_json(sf_json_get(document, "evidence"), &incident->evidence);
	state->steps = (int64_t)incident->steps.n;
	sf_incident_sum_up(incident);
}

int sf_incident_load(const char *dir, struct sf_incident *incident, struct sf_err *err)
{
	SF_JSON document = sf_json_load(dir, "incident.json", err);

	if (!document)
		return -1;
	sf_incident_from_json(document, incident);
	return 0;
}

json_object *sf_stuck_step_to_json(const struct sf_stuck_step *step)
{
	json_object *document = sf_json_document();

	sf_json_store(document, stuck_step_fields, step);
	return document;
}

void sf_stuck_step_from_json(json_object *document, struct sf_stuck_step *step)
{
	sf_json_restore(document, stuck_step_fields, step);
}

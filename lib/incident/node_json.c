#include "lib/incident/node_json.h"

#include "lib/incident/incident_json.h"

static const char *const seen_names[] = { "nothing", "in_service", "others", "slurms", "outdated", "ours", NULL };
static const char *const obstacle_names[] = { "undecided", "hung",       "setting", "cause",
					      "not_stuck", "neighbours", "none",    NULL };
static const char *const effect_names[] = { "",       "find_neighbours", "run_check",    "check_host", "record_reboot",
					    "read",   "read_jobs",       "read_cluster", "drain",      "down",
					    "reason", "reboot",          "ok",           "earlier",    "resume",
					    NULL };

#define FIELD(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_node_fence, member)
#define ENUM(key, names, member) SF_JSON_ENUM(key, names, struct sf_node_fence, member)

/* The keys down to "previous" are those of 0.2.0, whose watcher runs on until slurmd is restarted. */
static const struct sf_json_field fields[] = {
	FIELD("id", TEXT, drain.id),
	FIELD("read_at", REAL, seen.at),
	FIELD("earlier_known", BOOL, drain.earlier_known),
	FIELD("earlier", BYTES, drain.earlier),
	FIELD("reason", TEXT, drain.reason),
	FIELD("previous", TEXT, drain.previous),
	ENUM("state", sf_node_phase_names, drain.phase),
	FIELD("revision", INT, drain.revision),
	FIELD("drained", BOOL, drain.drained),
	FIELD("downed", BOOL, drain.downed),
	FIELD("missed_at", REAL, drain.missed_at),
	FIELD("ended_job", INT, drain.ended_job),
	FIELD("ended_date", INT, drain.ended_date),
	ENUM("action", sf_action_names, drain.note.action),
	FIELD("action_text", TEXT, drain.note.text),
	FIELD("lifts_itself", BOOL, drain.lifts_itself),
	FIELD("resume_refused", BOOL, drain.resume_refused),
	ENUM("reboot", sf_reboot_names, drain.reboot),
	FIELD("reboot_text", TEXT, drain.reboot_note),
	FIELD("reboot_obstructed", BOOL, reboot.obstructed),
	FIELD("reboot_tries", INT, reboot.tries),
	FIELD("reboot_looks", INT, reboot.looks),
	FIELD("reboot_try_at", REAL, reboot.try_at),
	FIELD("reboot_began_at", REAL, reboot.began_at),
	FIELD("reboot_expires_at", REAL, reboot.expires_at),
	FIELD("reboot_sent_at", REAL, reboot.sent_at),
	FIELD("reboot_look_at", REAL, reboot.look_at),
	FIELD("from_copy", BOOL, from_copy),
	FIELD("asked_at", REAL, seen.asked_at),
	ENUM("seen_reason", seen_names, seen.reason),
	FIELD("seen_drain", BOOL, seen.drain),
	FIELD("seen_busy", BOOL, seen.busy),
	FIELD("calls_used", INT, calls.ration.used),
	FIELD("calls_earned_at", REAL, calls.ration.earned_at),
	ENUM("unanswered", effect_names, calls.unanswered),
	FIELD("failures", INT, calls.failures),
	FIELD("retry_at", REAL, calls.retry_at),
	FIELD("recheck_at", REAL, calls.recheck_at),
	ENUM("down_obstacle", obstacle_names, down.obstacle),
	FIELD("down_neighbours", INT, down.neighbours),
	FIELD("down_own_steps", BOOL, down.own_steps),
	FIELD("down_ask_at", REAL, down.ask_at),
	FIELD("down_sample_wanted_at", REAL, down.sample_wanted_at),
	FIELD("down_done_at", REAL, down.done_at),
	FIELD("overwrite_hook_at", REAL, overwrite.hook_at),
	FIELD("overwrite_check_at", REAL, overwrite.check_at),
	FIELD("overwrite_checks_left", INT, overwrite.checks_left),
	FIELD("takeover_through", REAL, takeover.through),
	ENUM("takeover_action", sf_action_names, takeover.note.action),
	FIELD("takeover_text", TEXT, takeover.note.text),
	FIELD("closing_through", REAL, closing.through),
	FIELD("closing_except", TEXT, closing.except),
	ENUM("closing_action", sf_action_names, closing.note.action),
	FIELD("closing_text", TEXT, closing.note.text),
	FIELD("third_last_resume_at", REAL, resumed_at[0]),
	FIELD("second_last_resume_at", REAL, resumed_at[1]),
	FIELD("last_resume_at", REAL, resumed_at[2]),
	{ 0 },
};

json_object *sf_node_fence_to_json(const struct sf_node_fence *fence)
{
	json_object *document = sf_json_document();

	sf_json_store(document, fields, fence);
	return document;
}

bool sf_node_fence_from_json(json_object *document, struct sf_node_fence *fence)
{
	sf_json_restore(document, fields, fence);
	return sf_json_get(document, "state");
}

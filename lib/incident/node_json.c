#include "lib/incident/node_json.h"

#include "lib/incident/incident_json.h"

#define NAME_OF(name, class) #name,

static const char *const objection_names[] = { SF_OBJECTIONS(NAME_OF) NULL };
static const char *const seen_names[] = { "nothing", "in_service", "others", "slurms", "outdated", "ours", NULL };
static const char *const change_names[] = { "none", "drain", "down", "reason", "ok", "earlier", "resume", NULL };
static const char *const reboot_names[] = { "none", "planned",   "sent",     "accepted",  "failed",
					    "done", "scheduled", "checking", "done_late", NULL };
static const char *const ending_names[] = {
	"undrained",     "marked_ok",        "restored",    "resumed", "resumed_after_hang",
	"admin_resumed", "admin_relabelled", "reason_lost", "invalid", NULL
};

/* Each key is its member's name. */
#define FIELD(kind, member) SF_JSON_FIELD(#member, kind, struct sf_node_fence, member)
#define ENUM(names, member) SF_JSON_ENUM(#member, names, struct sf_node_fence, member)
#define OBJECTION(member)                                                                        \
	ENUM(objection_names, member.kind), FIELD(INT, member.number), FIELD(INT, member.total), \
		FIELD(TEXT, member.detail)
#define END(member)                                                                                         \
	FIELD(REAL, member.through), ENUM(ending_names, member.ending), ENUM(sf_action_names, member.done), \
		OBJECTION(member.objection)

static const struct sf_json_field fields[] = {
	FIELD(REAL, seen.at),
	FIELD(INT, seen.date),
	ENUM(seen_names, seen.reason),
	FIELD(BOOL, seen.drain),
	FIELD(BOOL, seen.down),
	FIELD(BOOL, seen.forbids_down),
	FIELD(INT, calls.ration.used),
	FIELD(REAL, calls.ration.earned_at),
	ENUM(change_names, calls.unanswered),
	FIELD(INT, calls.failures),
	FIELD(REAL, calls.retry_at),
	FIELD(REAL, calls.recheck_at),
	FIELD(INT, resume.tries),
	FIELD(REAL, resume.try_at),
	FIELD(REAL, resume.quiet_since),
	FIELD(INT, reboot.tries),
	FIELD(REAL, reboot.try_at),
	FIELD(REAL, reboot.since),
	FIELD(REAL, down.ask_at),
	FIELD(BOOL, down.own_steps),
	FIELD(REAL, down.sent_at),
	FIELD(REAL, sample_wanted_at),
	FIELD(REAL, overwrite.hook_seen_at),
	FIELD(BOOL, overwrite.awaited),
	END(takeover),
	END(closing),
	FIELD(REAL, resumed_at[0]),
	FIELD(REAL, resumed_at[1]),
	FIELD(REAL, resumed_at[2]),
	FIELD(BOOL, from_copy),
	FIELD(INT, drain.revision),
	ENUM(sf_node_phase_names, drain.phase),
	ENUM(reboot_names, drain.reboot),
	FIELD(BOOL, drain.drained),
	FIELD(BOOL, drain.downed),
	FIELD(BOOL, drain.earlier_known),
	FIELD(BOOL, drain.found_in_service),
	FIELD(INT, drain.in_service_date),
	FIELD(INT, drain.resume_date),
	FIELD(INT, drain.ended_job),
	FIELD(INT, drain.ended_date),
	OBJECTION(drain.objection),
	OBJECTION(drain.reboot_objection),
	FIELD(TEXT, drain.reason),
	FIELD(TEXT, drain.previous),
	FIELD(BYTES, drain.earlier),
	{ 0 },
};

json_object *sf_node_fence_to_json(const struct sf_node_fence *fence)
{
	json_object *document = sf_json_document();

	sf_json_store(document, fields, fence);
	return document;
}

void sf_node_fence_from_json(json_object *document, struct sf_node_fence *fence)
{
	sf_json_restore(document, fields, fence);
}

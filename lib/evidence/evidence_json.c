#include "lib/evidence/evidence_json.h"

static const char *const activity_names[] = { "", "writeback", "freeze", "fault", "mounting", NULL };
static const char *const held_by_names[] = { "tasks", "slurmstepd", "epilog", NULL };
static const char *const answer_names[] = { "unknown", "silent",          "recovering", "answering",
					    "working", "client_at_fault", NULL };
static const char *const role_names[] = { "subject", "slurmstepd", "bystander", "elsewhere", NULL };

#define FIELD(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_evidence, member)

static const struct sf_json_field evidence_fields[] = {
	SF_JSON_ENUM("held_by", held_by_names, struct sf_evidence, held_by),
	FIELD("stopped", BOOL, stopped),
	FIELD("wchan", TEXT, wchan),
	FIELD("waiting", INT, waiting),
	FIELD("elsewhere", INT, elsewhere),
	FIELD("threads", INT, threads),
	FIELD("ungrouped", INT, ungrouped),
	FIELD("log_advice", TEXT, advice.text),
	FIELD("requeued_job", INT, requeued_job),
	FIELD("xid", INT, xid),
	{ 0 },
};

static const struct sf_json_field process_fields[] = { FIELD("processes", KNOWN, processes), { 0 } };

static const struct sf_json_field progress_fields[] = {
	SF_JSON_ENUM("progress", sf_progress_names, struct sf_evidence, progress.result),
	FIELD("progress_sign", TEXT, progress.sign),
	FIELD("sample_seconds", REAL, progress.seconds),
	FIELD("unwritten_bytes", INT, progress.unwritten),
	FIELD("unwritten_uptime", REAL, progress.unwritten_at),
	{ 0 },
};

static const struct sf_json_field tracer_fields[] = {
	FIELD("pid", INT, tracer.pid),
	FIELD("name", TEXT, tracer.name),
	{ 0 },
};

static const struct sf_json_field job_fields[] = {
	FIELD("cpus", INT, job.cpus),
	FIELD("pids_peak", INT, job.pids_peak),
	FIELD("shape", TEXT, job.shape),
	FIELD("oom_kills", KNOWN, job.oom_kills),
	{ 0 },
};

static const struct sf_json_field node_fields[] = {
	FIELD("load", REAL, node.load),
	FIELD("cpu_pressure", KNOWN, node.cpu_pressure),
	FIELD("io_pressure", KNOWN, node.io_pressure),
	FIELD("memory_pressure", KNOWN, node.memory_pressure),
	FIELD("memory_available_mb", KNOWN, node.memory_available_mb),
	FIELD("oom_kills", KNOWN, node.oom_kills),
	{ 0 },
};

static const struct sf_json_field where_fields[] = {
	SF_JSON_FIELD("mount", TEXT, struct sf_where, mount),
	SF_JSON_FIELD("source", TEXT, struct sf_where, source),
	SF_JSON_FIELD("type", TEXT, struct sf_where, type),
	SF_JSON_FIELD("server", TEXT, struct sf_where, server),
	SF_JSON_FIELD("device", TEXT, struct sf_where, device),
	SF_JSON_FIELD("device_number", TEXT, struct sf_where, number),
	SF_JSON_FIELD("file", TEXT, struct sf_where, file),
	SF_JSON_FIELD("suspended", BOOL, struct sf_where, suspended),
	SF_JSON_FIELD("public", BOOL, struct sf_where, public),
	{ 0 },
};

static const struct sf_json_field diagnosis_fields[] = {
	SF_JSON_FIELD("frame", TEXT, struct sf_diagnosis, frame),
	SF_JSON_ENUM("activity", activity_names, struct sf_diagnosis, activity),
	SF_JSON_FIELD("module", TEXT, struct sf_diagnosis, module),
	{ 0 },
};

static const struct sf_json_field group_fields[] = {
	SF_JSON_FIELD("count", INT, struct sf_group, count),
	SF_JSON_ENUM("role", role_names, struct sf_group, role),
	SF_JSON_FIELD("name", TEXT, struct sf_group, name),
	SF_JSON_FIELD("spins", BOOL, struct sf_group, spins),
	{ 0 },
};

static const struct sf_json_field holder_fields[] = {
	SF_JSON_FIELD("pid", INT, struct sf_holder, pid),
	SF_JSON_FIELD("name", TEXT, struct sf_holder, name),
	SF_JSON_FIELD("job_id", KNOWN, struct sf_holder, job_id),
	SF_JSON_FIELD("lock", TEXT, struct sf_holder, lock),
	SF_JSON_FIELD("probably", BOOL, struct sf_holder, probably),
	SF_JSON_FIELD("waits_in", TEXT, struct sf_holder, waits_in),
	{ 0 },
};

static const struct sf_json_field server_fields[] = {
	SF_JSON_ENUM("answer", answer_names, struct sf_server, answer),
	SF_JSON_FIELD("name", TEXT, struct sf_server, name),
	SF_JSON_FIELD("text", TEXT, struct sf_server, text),
	SF_JSON_FIELD("waiting", INT, struct sf_server, waiting),
	SF_JSON_FIELD("advice", TEXT, struct sf_server, advice),
	SF_JSON_FIELD("certain", BOOL, struct sf_server, certain),
	SF_JSON_FIELD("undecided", BOOL, struct sf_server, undecided),
	SF_JSON_FIELD("target", INT, struct sf_server, named.id),
	SF_JSON_FIELD("answered", INT, struct sf_server, named.work),
	SF_JSON_FIELD("answered_uptime", REAL, struct sf_server, named.since),
	SF_JSON_FIELD("worked_uptime", REAL, struct sf_server, named.worked_at),
	SF_JSON_FIELD("read_uptime", REAL, struct sf_server, read_at),
	{ 0 },
};

static void store_diagnosis(const struct sf_diagnosis *diagnosis, json_object *object)
{
	sf_json_add_text(object, "cause", "%s", diagnosis->cause->name);
	sf_json_add_text(object, "outer_cause", "%s", diagnosis->outer ? diagnosis->outer->name : "");
	sf_json_store(object, diagnosis_fields, diagnosis);
	if (diagnosis->excuse)
		sf_json_add_text(object, "excuse", "%s", diagnosis->excuse->name);
}

static void restore_diagnosis(json_object *object, struct sf_diagnosis *diagnosis)
{
	const char *outer = sf_json_text(object, "outer_cause");

	diagnosis->cause = sf_cause_named(sf_json_text(object, "cause"));
	diagnosis->weight = diagnosis->cause->weight;
	diagnosis->outer = *outer ? sf_cause_named(outer) : NULL;
	sf_json_restore(object, diagnosis_fields, diagnosis);
	diagnosis->excuse = NULL;
	for (const struct sf_excuse *one = diagnosis->cause->excuses; one && one->name; one++)
		diagnosis->excuse = sf_json_is(object, "excuse", one->name) ? one : diagnosis->excuse;
}

static void store_where(const struct sf_where *where, json_object *parent)
{
	if (sf_where_is_known(where))
		sf_json_store(sf_json_add_object(parent, "where"), where_fields, where);
}

/* Each holder holds the next as its own "holder". */
static void store_wait(const struct sf_wait *wait, json_object *object)
{
	store_where(&wait->where, object);
	if (wait->deadlock)
		sf_json_add_bool(object, "deadlock", true);
	for (const struct sf_holder *holder = wait->holders; holder < wait->holders + wait->n; holder++) {
		object = sf_json_add_object(object, "holder");
		sf_json_store(object, holder_fields, holder);
		store_diagnosis(&holder->diagnosis, object);
		store_where(&holder->where, object);
	}
}

static struct sf_wait *restore_wait(json_object *object)
{
	struct sf_wait wait;

	if (!sf_json_get(object, "where") && !sf_json_get(object, "holder"))
		return NULL;
	sf_json_restore(sf_json_get(object, "where"), where_fields, &wait.where);
	wait.deadlock = sf_json_bool(object, "deadlock");
	for (wait.n = 0; wait.n < SF_MOST_HOLDERS && (object = sf_json_get(object, "holder")); wait.n++) {
		struct sf_holder *holder = &wait.holders[wait.n];

		sf_json_restore(object, holder_fields, holder);
		restore_diagnosis(object, &holder->diagnosis);
		sf_json_restore(sf_json_get(object, "where"), where_fields, &holder->where);
	}
	return sf_wait_copy(&wait);
}

static void store_server(const struct sf_server *server, json_object *object)
{
	sf_json_add_text(object, "state", "%s",
			 server->answer <= SF_SERVER_SILENT ? answer_names[server->answer] : "answers");
	sf_json_store(object, server_fields, server);
}

/* An incident of 0.3.0 has only the state. */
static void restore_server(json_object *object, struct sf_server *server)
{
	sf_json_restore(object, server_fields, server);
	if (sf_json_get(object, "answer"))
		return;
	server->answer = sf_json_is(object, "state", "silent") ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
	if (!sf_json_is(object, "state", "answers"))
		return;
	server->answer = SF_SERVER_ANSWERING;
	SF_SET(server->advice,
	       "The server answers, so this client may be what is stuck. Check the server's threads and disks before rebooting.");
}

void sf_blocked_place_to_json(const struct sf_blocked_place *blocked, json_object *object)
{
	store_diagnosis(&blocked->diagnosis, object);
	sf_json_add_int(object, "threads", blocked->threads);
	store_where(&blocked->where, object);
	if (blocked->server.name[0])
		store_server(&blocked->server, sf_json_add_object(object, "server"));
}

void sf_blocked_place_from_json(json_object *object, struct sf_blocked_place *blocked)
{
	restore_diagnosis(object, &blocked->diagnosis);
	blocked->threads = sf_json_int(object, "threads");
	sf_json_restore(sf_json_get(object, "where"), where_fields, &blocked->where);
	restore_server(sf_json_get(object, "server"), &blocked->server);
}

static void store_group(const struct sf_group *group, json_object *object)
{
	sf_json_store(object, group_fields, group);
	sf_json_add_text(object, "state", "%c", group->state);
	sf_json_add_text(object, "wchan", "%s", sf_group_wait(group).text);
	store_diagnosis(&group->diagnosis, object);
	sf_json_add_known(object, "example", group->example ? group->example : -1);
	if (group->wait)
		store_wait(group->wait, object);

	json_object *frames = sf_json_add_array(object, "frames");

	for (const char *frame = group->frames; *frame; frame = strchr(frame, '\n') + 1)
		sf_json_add_text(frames, NULL, "%.*s", (int)strcspn(frame, "\n"), frame);
}

static void restore_group(json_object *object, struct sf_group_list *groups)
{
	struct sf_buf frames = { 0 };
	char line[256];

	sf_buf_add(&frames, "", 0);
	SF_JSON_EACH(frame, sf_json_get(object, "frames")) {
		SF_SET(line, "%s", sf_json_text(frame, NULL));
		sf_buf_printf(&frames, "%s\n", sf_plain(line));
	}

	struct sf_group *group = frames.failed ? NULL : SF_PUSH(*groups);

	if (!group) {
		free(frames.data);
		return;
	}
	group->frames = frames.data;
	group->state = *sf_json_text(object, "state");
	group->example = sf_json_int(object, "example");
	SF_SET(group->wchan, "%s", sf_json_text(object, "wchan"));
	sf_json_restore(object, group_fields, group);
	restore_diagnosis(object, &group->diagnosis);
	group->wait = restore_wait(object);
}

static void store_lines(const struct sf_lines *lines, json_object *array)
{
	SF_EACH(line, *lines)
		sf_json_add_text(array, NULL, "%s", line->text);
}

static void restore_lines(json_object *array, struct sf_lines *lines)
{
	SF_JSON_EACH(line, array)
		sf_lines_add(lines, "%s", sf_json_text(line, NULL));
}

void sf_evidence_to_json(const struct sf_evidence *evidence, json_object *object)
{
	store_diagnosis(&evidence->diagnosis, object);
	sf_json_store(object, evidence_fields, evidence);
	if (evidence->processes >= 0) {
		sf_json_store(object, process_fields, evidence);
		store_lines(&evidence->missing, sf_json_add_array(object, "missing"));
	}
	if (evidence->progress.known)
		sf_json_store(object, progress_fields, evidence);
	store_where(&evidence->where, object);
	if (evidence->tracer.pid)
		sf_json_store(sf_json_add_object(object, "tracer"), tracer_fields, evidence);
	if (evidence->job.known)
		sf_json_store(sf_json_add_object(object, "job"), job_fields, evidence);
	if (evidence->node.known) {
		sf_json_store(sf_json_add_object(object, "node"), node_fields, evidence);
		store_lines(&evidence->kernel_log, sf_json_add_array(object, "kernel_log"));
	}
	store_lines(&evidence->notes, sf_json_add_array(object, "notes"));

	json_object *blocked_places = sf_json_add_array(object, "hangs"), *groups = sf_json_add_array(object, "groups");

	SF_EACH(blocked, evidence->blocked_places)
		sf_blocked_place_to_json(blocked, sf_json_add_object(blocked_places, NULL));
	SF_EACH(group, evidence->groups)
		store_group(group, sf_json_add_object(groups, NULL));
}

void sf_evidence_from_json(json_object *object, struct sf_evidence *evidence)
{
	if (!object)
		return;
	evidence->taken = true;
	evidence->progress.known = sf_json_get(object, "progress");
	evidence->job.known = sf_json_get(object, "job");
	evidence->node.known = sf_json_get(object, "node");
	restore_diagnosis(object, &evidence->diagnosis);
	sf_json_restore(object, evidence_fields, evidence);
	sf_json_restore(object, process_fields, evidence);
	sf_json_restore(object, progress_fields, evidence);
	sf_json_restore(sf_json_get(object, "where"), where_fields, &evidence->where);
	sf_json_restore(sf_json_get(object, "tracer"), tracer_fields, evidence);
	sf_json_restore(sf_json_get(object, "job"), job_fields, evidence);
	sf_json_restore(sf_json_get(object, "node"), node_fields, evidence);
	restore_lines(sf_json_get(object, "missing"), &evidence->missing);
	restore_lines(sf_json_get(object, "kernel_log"), &evidence->kernel_log);
	restore_lines(sf_json_get(object, "notes"), &evidence->notes);
	SF_JSON_EACH(blocked, sf_json_get(object, "hangs"))
		if (evidence->blocked_places.n < SF_MOST_BLOCKED_PLACES && SF_GROW(evidence->blocked_places))
			sf_blocked_place_from_json(blocked, &SF_LAST(evidence->blocked_places));
	SF_JSON_EACH(group, sf_json_get(object, "groups"))
		restore_group(group, &evidence->groups);
}

/* The node's hung findings as JSON: in the run folder, in "stepfence status" and for NotifyProgram. */
#include "lib/evidence/hung_mount.h"

#include "lib/evidence/evidence_json.h"
#include "lib/evidence/verdict.h"
#include "lib/kernel/host.h"

#include <errno.h>

#define UNSAVED_BYTES (4 << 20)
#define FIELD(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_hung_mount, member)

static const struct sf_json_field public_fields[] = {
	FIELD("since", INT, since),
	FIELD("opened", INT, opened),
	FIELD("proven", BOOL, proven),
	{ 0 },
};

static const struct sf_json_field working_fields[] = {
	FIELD("number", INT, number),
	FIELD("holds_two_users", BOOL, holds_two_users),
	FIELD("since_at", REAL, since_at),
	FIELD("opened_at", REAL, opened_at),
	{ 0 },
};

static const struct sf_json_field job_fields[] = {
	SF_JSON_FIELD("job_id", INT, struct sf_hung_job, id),
	SF_JSON_FIELD("node", TEXT, struct sf_hung_job, node),
	SF_JSON_FIELD("place", TEXT, struct sf_hung_job, place),
	SF_JSON_FIELD("since", INT, struct sf_hung_job, since),
	SF_JSON_FIELD("seen", INT, struct sf_hung_job, seen),
	SF_JSON_FIELD("has_stopped_waiting", BOOL, struct sf_hung_job, has_stopped_waiting),
	{ 0 },
};

void sf_hung_mount_to_json(const struct sf_hung_mount *mount, json_object *object)
{
	sf_json_add_text(object, "kind", "hung");
	sf_blocked_place_to_json(&mount->blocked, object);
	sf_json_store(object, public_fields, mount);
	sf_json_add_text(object, "evidence", "%s", sf_hung_mount_evidence(mount).text);
	sf_json_add_text(object, "advice", "%s", sf_verdict_blocked_advice(&mount->blocked).text);

	json_object *jobs = sf_json_add_array(object, "jobs");

	SF_EACH(job, mount->jobs)
		sf_json_add_int(jobs, NULL, job->id);
}

static void store(const struct sf_hung_mount *mount, json_object *object)
{
	sf_hung_mount_to_json(mount, object);

	json_object *working = sf_json_add_object(object, "working");
	json_object *jobs = sf_json_add_array(working, "jobs"), *processes = sf_json_add_array(working, "processes"),
		    *drained = sf_json_add_array(working, "drained");

	sf_json_store(working, working_fields, mount);
	SF_EACH(job, mount->jobs)
		sf_json_store(sf_json_add_object(jobs, NULL), job_fields, job);
	SF_EACH(pid, mount->processes)
		sf_json_add_int(processes, NULL, *pid);
	SF_EACH(node, mount->drained)
		sf_json_add_text(drained, NULL, "%s", node->text);
}

static void restore(json_object *object, struct sf_hung_mount *mount)
{
	json_object *working = sf_json_get(object, "working");

	sf_blocked_place_from_json(object, &mount->blocked);
	sf_json_restore(object, public_fields, mount);
	sf_json_restore(working, working_fields, mount);
	SF_JSON_EACH(job, sf_json_get(working, "jobs"))
		if (SF_GROW(mount->jobs))
			sf_json_restore(job, job_fields, &SF_LAST(mount->jobs));
	SF_JSON_EACH(pid, sf_json_get(working, "processes"))
		sf_pids_add(&mount->processes, (pid_t)sf_json_int(pid, NULL));
	SF_JSON_EACH(node, sf_json_get(working, "drained"))
		if (SF_GROW(mount->drained))
			SF_SET(SF_LAST(mount->drained).text, "%s", sf_json_text(node, NULL));
}

/* A reader that meets the writer gets no valid JSON, and so no answer. */
static char *unsaved;

void sf_hung_mounts_share(void)
{
	unsaved = sf_shared_new(UNSAVED_BYTES);
}

static bool is_unsaved(void)
{
	return unsaved && unsaved[0];
}

bool sf_hung_mounts_exist(void)
{
	return is_unsaved() || sf_file_exists(sf_roots.run, SF_HANGS_FILE);
}

enum sf_tristate sf_hung_mounts_load(struct sf_hung_mounts *mounts)
{
	const bool shared = is_unsaved();
	SF_JSON document = shared ? json_tokener_parse(unsaved) : sf_json_load(sf_roots.run, SF_HANGS_FILE, NULL);

	if (!document)
		return !shared && errno == ENOENT ? SF_NO : SF_UNKNOWN;
	if (!sf_json_is(document, "boot_id", sf_boot_id().text))
		return SF_NO;
	SF_JSON_EACH(object, sf_json_get(document, "hangs")) {
		struct sf_hung_mount *mount = SF_PUSH(*mounts);

		if (!mount)
			return SF_UNKNOWN;
		restore(object, mount);
	}
	return SF_YES;
}

int sf_hung_mounts_save(const struct sf_hung_mounts *mounts, struct sf_err *err)
{
	SF_JSON document = sf_json_document();
	json_object *list = sf_json_add_array(document, "hangs");

	sf_json_add_text(document, "boot_id", "%s", sf_boot_id().text);
	SF_EACH(mount, *mounts)
		if (mount->number)
			store(mount, sf_json_add_object(list, NULL));
	if (!list)
		return sf_fail(err, "no memory to store the node's hangs");

	const char *text = sf_json_line(document);
	int status = 0;

	if (sf_json_length(list))
		status = sf_file_replace(sf_roots.run, SF_HANGS_FILE, text, strlen(text), SF_FILE_PRIVATE, err);
	else
		sf_file_remove(sf_roots.run, SF_HANGS_FILE);
	if (unsaved)
		sf_format(unsaved, UNSAVED_BYTES, "%s", status < 0 ? text : "");
	return status;
}

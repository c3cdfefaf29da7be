#include "lib/incident/store.h"

#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/node_json.h"

#include <errno.h>
#include <sys/statvfs.h>

#define STEPS "steps"
#define INCIDENTS "incidents"
#define CLOSED "closed"
#define ROOM_BYTES (256 << 10)

static struct sf_path in_run(const char *folder, const char *name)
{
	return sf_path_join(sf_in_run(folder).text, name);
}

/* The watcher tries again every second. */
static int complain(const struct sf_err *err)
{
	static double quiet_until;

	sf_log_rarely(&quiet_until, "%s; stepfence cannot change the node until this is fixed", err->text);
	return -1;
}

static int write_file(const char *dir, const char *name, const char *bytes, size_t length)
{
	struct sf_err err;

	/* Users' commands read the top of the run folder. */
	if (sf_dir_ensure(dir, strcmp(dir, sf_roots.run) == 0 ? 0755 : 0700, &err) < 0 ||
	    sf_file_replace(dir, name, bytes, length, SF_FILE_PRIVATE, &err) < 0)
		return complain(&err);
	return 0;
}

/* For the documents that hold only for one boot. */
static int write_for_boot(const char *dir, const char *name, json_object *document)
{
	sf_json_add_text(document, "boot_id", "%s", sf_boot_id().text);
	return write_file(dir, name, sf_json_line(document), strlen(sf_json_line(document)));
}

static enum sf_tristate read_for_boot(const char *path, json_object **document)
{
	*document = sf_json_load(path, NULL, NULL);
	if (!*document)
		return errno == ENOENT || errno == EBADMSG ? SF_NO : SF_UNKNOWN;
	return sf_json_is(*document, "boot_id", sf_boot_id().text) ? SF_YES : SF_NO;
}

/* Names have the form SOMETHING-JOB.NODE. */
static int list(const char *folder, enum sf_entry_kind kind, struct sf_store_entries *entries)
{
	SF_FREE struct sf_names names = { 0 };

	if (sf_dir_list(in_run(folder, "").text, kind, &names) < 0)
		return errno == ENOENT ? 0 : -1;
	SF_EACH(name, names) {
		char *end = strchr(name->text, '-');
		uint32_t job = end ? (uint32_t)strtoul(end + 1, &end, 10) : 0;

		if (!job || *end != '.')
			continue;

		struct sf_store_entry *entry = SF_PUSH(*entries);

		if (!entry)
			return -1;
		entry->job = job;
		SF_SET(entry->name, "%s", name->text);
		SF_SET(entry->node, "%s", end + 1);
	}
	return 0;
}

int sf_store_list_steps(struct sf_store_entries *entries)
{
	return list(STEPS, SF_FILES, entries);
}

int sf_store_list_incidents(struct sf_store_entries *entries)
{
	return list(INCIDENTS, SF_FOLDERS, entries);
}

int sf_store_queue_step(const struct sf_stuck_step *step)
{
	SF_JSON document = sf_stuck_step_to_json(step);
	char name[SF_PATH];

	SF_SET(name, "%lld-%lld.%s", (long long)step->process, (long long)step->job, step->node);
	return write_for_boot(in_run(STEPS, "").text, name, document);
}

enum sf_tristate sf_store_load_step(const struct sf_store_entry *entry, struct sf_stuck_step *step)
{
	SF_JSON document = NULL;
	enum sf_tristate found = read_for_boot(in_run(STEPS, entry->name).text, &document);

	sf_stuck_step_from_json(document, step);
	return found;
}

void sf_store_remove_step(const struct sf_store_entry *entry)
{
	sf_file_remove(in_run(STEPS, entry->name).text, NULL);
}

struct sf_path sf_store_incident_dir(const struct sf_incident *incident)
{
	char name[SF_PATH];

	SF_SET(name, "%s.%s", incident->state.id, incident->node);
	return in_run(INCIDENTS, name);
}

bool sf_store_has_incident(const struct sf_incident *incident)
{
	return sf_file_exists(sf_store_incident_dir(incident).text, "incident.json");
}

static enum sf_tristate load(const char *folder, const struct sf_store_entry *entry, struct sf_incident *incident)
{
	struct sf_path dir = in_run(folder, entry->name);
	struct sf_err err;

	if (sf_incident_load(dir.text, incident, &err) < 0)
		return errno == ENOENT ? SF_NO : (complain(&err), SF_UNKNOWN);
	return SF_YES;
}

enum sf_tristate sf_store_load_incident(const struct sf_store_entry *entry, struct sf_incident *incident)
{
	return load(INCIDENTS, entry, incident);
}

int sf_store_save_incident(const struct sf_incident *incident)
{
	SF_JSON document = sf_incident_to_json(incident);
	const char *text = sf_json_pretty(document);
	struct sf_err err;

	if (sf_dir_ensure(in_run(INCIDENTS, "").text, 0700, &err) < 0)
		return complain(&err);
	return write_file(sf_store_incident_dir(incident).text, "incident.json", text, strlen(text));
}

void sf_store_attach(const struct sf_incident *incident, const char *name, const char *bytes, size_t length)
{
	if (sf_store_has_incident(incident))
		write_file(sf_store_incident_dir(incident).text, name, bytes, length);
}

void sf_store_remove_incident(const struct sf_store_entry *entry)
{
	const struct sf_path dir = in_run(INCIDENTS, entry->name);

	if (sf_dir_ensure(in_run(CLOSED, "").text, 0700, NULL) < 0 ||
	    rename(dir.text, in_run(CLOSED, entry->name).text) < 0)
		sf_dir_remove(dir.text);
}

int sf_store_list_closed(struct sf_store_entries *entries)
{
	return list(CLOSED, SF_FOLDERS, entries);
}

enum sf_tristate sf_store_load_closed(const struct sf_store_entry *entry, struct sf_incident *incident)
{
	return load(CLOSED, entry, incident);
}

void sf_store_remove_closed(const struct sf_store_entry *entry)
{
	sf_dir_remove(in_run(CLOSED, entry->name).text);
}

static struct sf_name node_file(const char *node)
{
	struct sf_name name;

	SF_SET(name.text, "fence.%s", node);
	return name;
}

enum sf_tristate sf_store_load_node(const char *node, struct sf_node_fence *fence)
{
	SF_JSON document = NULL;
	enum sf_tristate found = read_for_boot(in_run(node_file(node).text, "").text, &document);

	sf_node_fence_from_json(found == SF_YES ? document : NULL, fence);
	return found;
}

int sf_store_save_node(const char *node, const struct sf_node_fence *fence)
{
	SF_JSON document = sf_node_fence_to_json(fence);

	return write_for_boot(sf_roots.run, node_file(node).text, document);
}

bool sf_store_covers(const char *node, uint32_t job, pid_t process)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries steps = { 0 };
	SF_FREE struct sf_store_entries incidents = { 0 };

	/* A step leaves the queue only once its incident has it, so in this order it cannot be missed. */
	sf_store_list_steps(&steps);
	SF_EACH(entry, steps)
		if (entry->job == job && strcmp(entry->node, node) == 0 &&
		    (!process || strtol(entry->name, NULL, 10) == process))
			return true;
	sf_store_list_incidents(&incidents);
	SF_EACH(entry, incidents)
		if (entry->job == job && strcmp(entry->node, node) == 0 &&
		    sf_store_load_incident(entry, &incident) == SF_YES && !incident.state.cleared &&
		    !incident.state.hung && strcmp(incident.boot, sf_boot_id().text) == 0 &&
		    (!process || sf_incident_has_process(&incident, process)))
			return true;
	return false;
}

bool sf_store_is_full(void)
{
	struct statvfs about;

	return statvfs(sf_roots.run, &about) == 0 && about.f_blocks > 0 &&
	       (about.f_bavail * about.f_frsize < ROOM_BYTES || (about.f_files > 0 && about.f_favail == 0));
}

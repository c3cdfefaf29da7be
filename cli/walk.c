/* Finding stored incidents, for the commands that read them. */
#include "cli/cli.h"

#include "lib/incident/incident_json.h"

/* Room for a folder per cluster, rack and node, with var/log/stepfence below. */
#define DEEPEST 8

struct place {
	char dir[2048];
	int depth;
};

/* Such as 20261225T031407-812. */
static bool is_incident_name(const char *dir)
{
	const char *slash = strrchr(dir, '/'), *name = slash ? slash + 1 : dir;

	return strspn(name, "0123456789") == 8 && name[8] == 'T';
}

static void visit_folder(const char *dir, sf_incident_visitor *visit, void *data, json_object *skipped)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_err err;
	bool loaded = sf_incident_load(dir, &incident, &err) == 0;

	if (loaded && incident.state.id[0] && incident.state.opened > 0) {
		visit(&incident, dir, data);
		return;
	}
	if (loaded)
		sf_fail(&err, "%s/incident.json has no id or no time", dir);
	sf_call_fail("skipping a damaged incident: %s", err.text);

	json_object *entry = sf_json_add_object(skipped, NULL);

	sf_json_add_text(entry, "path", "%s", dir);
	sf_json_add_text(entry, "error", "%s", err.text);
}

int sf_incidents_walk(const char *dir, sf_incident_visitor *visit, void *data, json_object *skipped, struct sf_err *err)
{
	SF_FREE struct SF_VEC(struct place) waiting = { 0 };
	struct place place = { .depth = 0 };

	SF_SET(place.dir, "%s", dir);
	for (bool more = true; more; more = waiting.n && (place = waiting.at[--waiting.n], true)) {
		SF_FREE struct sf_names names = { 0 };

		if (sf_file_exists(place.dir, "incident.json") || (place.depth && is_incident_name(place.dir))) {
			visit_folder(place.dir, visit, data, skipped);
			continue;
		}
		if (sf_dir_list(place.dir, SF_FOLDERS, &names) < 0) {
			if (!place.depth)
				return sf_fail(err, "cannot read %s: %m", dir);
			sf_call_fail("skipping %s: %m", place.dir);
		}
		for (size_t i = names.n; i-- > 0 && place.depth < DEEPEST;) {
			struct place *below = SF_PUSH(waiting);

			if (!below)
				return sf_fail(err, "no memory to list %s", place.dir);
			SF_SET(below->dir, "%s/%s", place.dir, names.at[i].text);
			below->depth = place.depth + 1;
		}
	}
	return 0;
}

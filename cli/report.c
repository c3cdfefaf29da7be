/* stepfence report */
#include "cli/cli.h"

#include "lib/incident/incident_json.h"
#include "lib/incident/report.h"

#include <errno.h>

struct search {
	struct sf_outlines listed; /* first, for SF_FREE */
	const char *wanted;
	char host[SF_NAME];
	/* The best match so far. A live copy is the newer, and the archived one has the files. */
	char id[SF_ID_SIZE], loaded_from[2048], files[2048];
	int64_t opened;
};

static bool matches(const struct sf_incident *incident, const char *dir, const char *wanted)
{
	const char *slash = strrchr(dir, '/');
	int64_t job;

	if (sf_parse_count(wanted, UINT32_MAX, &job))
		return incident->state.job == job || sf_list_has(incident->hang.jobs, ',', wanted);
	return !strcmp(wanted, "last") || !strcmp(wanted, incident->state.id) ||
	       !strcmp(wanted, slash ? slash + 1 : dir);
}

/* The newest wins; of equals, this host's. */
static bool is_better(const struct search *search, const struct sf_incident *incident)
{
	return incident->state.opened > search->opened ||
	       (incident->state.opened == search->opened && strcmp(incident->host, search->host) == 0);
}

static void consider(const struct sf_incident *incident, const char *dir, void *data)
{
	struct search *search = data;

	if (!search->wanted) {
		sf_outlines_add(&search->listed, incident);
	} else if (matches(incident, dir, search->wanted) && is_better(search, incident)) {
		if (strcmp(search->id, incident->state.id) != 0 || !sf_starts(dir, sf_roots.run))
			SF_SET(search->files, "%s", dir);
		SF_SET(search->loaded_from, "%s", dir);
		SF_SET(search->id, "%s", incident->state.id);
		search->opened = incident->state.opened;
	}
}

/* Of two copies of one incident, the one that was found later takes the place of the other. */
static void drop_copies(struct sf_outlines *listed)
{
	SF_JSON places = json_object_new_object();
	char key[SF_PATH];
	size_t kept = 0;

	SF_EACH(outline, *listed) {
		SF_SET(key, "%s.%s", outline->id, outline->node);
		if (!sf_json_get(places, key))
			sf_json_add_int(places, key, (int64_t)kept++);
		listed->at[sf_json_int(places, key)] = *outline;
	}
	listed->n = kept;
}

static int list(const struct sf_call *call, struct sf_outlines *listed, json_object *document)
{
	drop_copies(listed);
	if (call->json) {
		sf_outlines_store(listed, sf_json_add_array(document, "incidents"));
		puts(sf_json_pretty(document));
		return SF_EXIT_OK;
	}
	if (!listed->n)
		puts("No incidents.");
	else
		sf_print_line("%-26s %-10s %-8s %-10s %-9s %s", "ID", "NODE", "STATE", "CAUSE", "ACTION", "VERDICT");
	SF_EACH(one, *listed)
		sf_print_line("%-26s %-10s %-8s %-10s %-9s %s", one->id, one->node,
			      one->partial ? "partial" : one->state, one->cause, one->action, one->verdict.text);
	return SF_EXIT_OK;
}

/* The JSON is printed as it was stored, with any fields that a later release has added. */
static int show(const struct sf_call *call, const struct search *search)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_buf text = { 0 };
	struct sf_err err;
	SF_JSON document = sf_json_load(search->loaded_from, "incident.json", &err);

	/* The live copy is removed when the incident closes. */
	if (!document && !(document = sf_json_load(search->files, "incident.json", &err)))
		return sf_call_fail("%s", err.text);
	if (call->json) {
		puts(sf_json_pretty(document));
		return SF_EXIT_OK;
	}
	sf_incident_from_json(document, &incident);
	sf_report_incident(&incident, sf_call_option(call, "stacks"), &text);
	fputs(sf_buf_text(&text), stdout);
	sf_print_line("%-11s%s", "FILES", search->files);
	return SF_EXIT_OK;
}

static int run(const struct sf_call *call)
{
	SF_JSON document = sf_json_document();
	json_object *skipped = sf_json_add_array(document, "skipped");
	SF_FREE struct search search = { .wanted = call->count ? call->operands[0] : NULL };
	const char *dir = sf_call_option(call, "dir");
	struct sf_config config;
	struct sf_err err;
	char live[SF_PATH];

	sf_config_load(&config, NULL);
	gethostname(search.host, sizeof(search.host) - 1);
	if (search.wanted && sf_starts(search.wanted, "report="))
		search.wanted += strlen("report=");
	if (search.wanted && strchr(search.wanted, '/')) {
		dir = search.wanted;
		search.wanted = "last";
	}
	if (sf_incidents_walk(dir ? dir : config.report_dir, consider, &search, skipped, &err) < 0 &&
	    (dir || errno != ENOENT)) {
		if (dir || errno == EACCES)
			return sf_call_fail("%s%s", err.text, errno == EACCES ? "; incidents are for root only" : "");
		sf_call_fail("%s", err.text);
	}
	SF_SET(live, "%s/incidents", sf_roots.run);
	if (!dir)
		sf_incidents_walk(live, consider, &search, skipped, NULL);
	if (!search.wanted)
		return list(call, &search.listed, document);
	if (!search.id[0])
		return sf_call_fail("no incident matches \"%.80s\" in %s", call->operands[0],
				    dir ? dir : config.report_dir);
	return show(call, &search);
}

const struct sf_command sf_command_report = {
	.name = "report",
	.operands = "[ID]",
	.summary = "List this node's incidents, or show one.\n"
		   "ID is what follows report= in the node's reason, a job id, \"last\", or an incident's folder.",
	.most = 1,
	.run = run,
	.options = { { "stacks", NULL, "show every group's whole stack" },
		     { "dir", "DIR", "read from DIR in place of ReportDir" } },
};

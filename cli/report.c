/* stepfence report */
#include "cli/cli.h"

#include "lib/incident/report.h"

#include <errno.h>

struct search {
	const char *wanted;
	json_object *listed; /* outlines by id and node, so that the live copy replaces the archived one */
	json_object *found;
	char found_in[SF_PATH], host[SF_NAME];
};

static bool matches(json_object *incident, const char *dir, const char *wanted)
{
	const char *slash = strrchr(dir, '/');
	int64_t job;

	if (sf_parse_count(wanted, UINT32_MAX, &job))
		return sf_json_int(incident, "job_id") == job;
	return !strcmp(wanted, "last") || !strcmp(wanted, sf_json_text(incident, "id")) ||
	       !strcmp(wanted, slash ? slash + 1 : dir);
}

/* The newest wins; of equals, this host's. */
static bool is_better(const struct search *search, json_object *incident)
{
	int64_t opened = sf_json_int(incident, "opened"), best = sf_json_int(search->found, "opened");

	return opened > best || (opened == best && sf_json_is(incident, "host", search->host));
}

static void consider(json_object *incident, const char *dir, void *data)
{
	struct search *search = data;
	char key[SF_PATH];

	if (!search->wanted) {
		SF_SET(key, "%s.%s", sf_json_text(incident, "id"), sf_json_text(incident, "node"));
		sf_json_add(search->listed, key, sf_incident_outline(incident));
	} else if (matches(incident, dir, search->wanted) && is_better(search, incident)) {
		if (strcmp(sf_json_text(search->found, "id"), sf_json_text(incident, "id")) != 0 ||
		    !sf_starts(dir, sf_roots.run))
			SF_SET(search->found_in, "%s", dir);
		json_object_put(search->found);
		search->found = json_object_get(incident);
	}
}

static int list(const struct sf_call *call, json_object *listed, json_object *document)
{
	json_object *incidents = sf_json_add_array(document, "incidents");
	struct json_object_iter each;

	json_object_object_foreachC(listed, each)
		sf_json_add(incidents, NULL, json_object_get(each.val));
	if (call->json) {
		puts(sf_json_pretty(document));
		return SF_EXIT_OK;
	}
	if (!sf_json_length(incidents))
		puts("No incidents.");
	else
		sf_print_line("%-26s %-10s %-8s %-10s %-9s %s", "ID", "NODE", "STATE", "CAUSE", "ACTION", "VERDICT");
	SF_JSON_EACH(one, incidents)
		sf_print_line("%-26s %-10s %-8s %-10s %-9s %s", sf_json_text(one, "id"), sf_json_text(one, "node"),
			      sf_json_bool(one, "partial") ? "partial" : sf_json_text(one, "state"),
			      sf_json_text(one, "cause"), sf_json_text(one, "action"), sf_json_text(one, "verdict"));
	return SF_EXIT_OK;
}

static int show(const struct sf_call *call, const struct search *search)
{
	SF_FREE struct sf_buf text = { 0 };

	if (call->json) {
		puts(sf_json_pretty(search->found));
		return SF_EXIT_OK;
	}
	sf_report_incident(search->found, sf_call_option(call, "stacks"), &text);
	fputs(sf_buf_text(&text), stdout);
	sf_print_line("%-11s%s", "FILES", search->found_in);
	return SF_EXIT_OK;
}

static int run(const struct sf_call *call)
{
	SF_JSON document = sf_json_document();
	SF_JSON listed = json_object_new_object();
	json_object *skipped = sf_json_add_array(document, "skipped");
	struct search search = { .wanted = call->count ? call->operands[0] : NULL, .listed = listed };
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

	SF_JSON found = search.found;

	if (!search.wanted)
		return list(call, listed, document);
	if (!found)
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

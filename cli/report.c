/* stepfence report */
#include "cli/cli.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/config/deadline.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/report.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

/* For each incident in ReportDir. */
#define PATIENCE 10

struct search {
	struct sf_outlines listed; /* first, for SF_FREE */
	const char *wanted;
	char host[SF_NAME];
	bool in_child;
	/* The best match so far. A live copy is the newer, and the archived one has the files. */
	char id[SF_ID_SIZE], loaded_from[2048], files[2048];
	struct age {
		int64_t date;
		double uptime; /* 0 if the host has rebooted since it opened */
		char boot[40];
		bool own_host;
		bool second_choice; /* a hung mount's, where a job was asked for */
	} opened;
};

static bool matches(const struct sf_incident *incident, const char *dir, const char *wanted)
{
	const char *slash = strrchr(dir, '/');
	int64_t job;

	if (sf_parse_count(wanted, UINT32_MAX, &job))
		return incident->state.job == job || sf_list_has(incident->hung_mount.jobs, ',', wanted);
	return !strcmp(wanted, "last") || !strcmp(wanted, incident->state.id) ||
	       !strcmp(wanted, slash ? slash + 1 : dir);
}

/* The clock can be set back, so dates count only where the boots do not tell. Of equals, this host's wins. */
static bool is_newer(const struct age *one, const struct age *other)
{
	bool this_boot = one->uptime > 0 && strcmp(one->boot, sf_boot_id().text) == 0,
	     other_this_boot = other->uptime > 0 && strcmp(other->boot, sf_boot_id().text) == 0;

	if (other->date && one->second_choice != other->second_choice)
		return other->second_choice;
	if (one->uptime > 0 && other->uptime > 0 && strcmp(one->boot, other->boot) == 0)
		return one->uptime >= other->uptime;
	if (one->own_host && other->own_host && this_boot != other_this_boot)
		return this_boot;
	return one->date > other->date || (one->date == other->date && one->own_host);
}

static void consider(const struct sf_incident *incident, const char *dir, void *data)
{
	struct search *search = data;
	struct age opened = { incident->state.opened, incident->state.opened_at, "",
			      !strcmp(incident->host, search->host),
			      incident->state.hung && search->wanted && strcmp(search->wanted, "last") != 0 };

	SF_SET(opened.boot, "%s", incident->boot);
	if (search->in_child)
		sf_child_allow(PATIENCE);
	if (!search->wanted) {
		sf_outlines_add(&search->listed, incident);
	} else if (matches(incident, dir, search->wanted) && is_newer(&opened, &search->opened)) {
		if (strcmp(search->id, incident->state.id) != 0 || !sf_starts(dir, sf_roots.run))
			SF_SET(search->files, "%s", dir);
		SF_SET(search->loaded_from, "%s", dir);
		SF_SET(search->id, "%s", incident->state.id);
		search->opened = opened;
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

struct request {
	const struct sf_call *call;
	const char *wanted;
	const char *given_dir, *stored_dir; /* the second is NULL once that folder has not answered */
	int status;
};

static int answer(const struct request *request)
{
	SF_JSON document = sf_json_document();
	json_object *skipped = sf_json_add_array(document, "skipped");
	SF_FREE struct search search = { .wanted = request->wanted, .in_child = request->stored_dir };
	const char *dir = request->given_dir;
	struct sf_err err;
	char live[SF_PATH];

	gethostname(search.host, sizeof(search.host) - 1);
	if (request->stored_dir && sf_stored_incidents(request->stored_dir, consider, &search, skipped, &err) < 0 &&
	    (dir || errno != ENOENT)) {
		if (dir || errno == EACCES)
			return sf_call_fail("%s%s", err.text, errno == EACCES ? "; incidents are for root only" : "");
		sf_call_fail("%s", err.text);
	}
	SF_SET(live, "%s/incidents", sf_roots.run);
	if (!dir)
		sf_stored_incidents(live, consider, &search, skipped, NULL);
	if (!search.wanted)
		return list(request->call, &search.listed, document);
	if (!search.id[0])
		return sf_call_fail("no incident matches \"%.80s\" in %s", request->call->operands[0],
				    request->stored_dir ? request->stored_dir : live);
	return show(request->call, &search);
}

static int answer_in_child(void *data, struct sf_err *err)
{
	struct request *request = data;

	request->status = answer(request);
	return fflush(stdout) == 0 && !ferror(stdout) ? 0 : sf_fail(err, "cannot write the output: %m");
}

/* The child prints into memory, because one that cannot be killed would keep the caller's pipes open. */
static int ask_child(struct request *request, struct sf_err *err)
{
	FILE *const streams[] = { stdout, stderr };
	int real[2], memory[2];

	for (int i = 0; i < 2; i++) {
		SF_CLOSE int file = memfd_create("report", 0);

		memory[i] = fcntl(file, F_DUPFD, STDERR_FILENO + 1);
	}
	for (int i = 0; i < 2; i++) {
		/* A stream that is closed stays so. */
		real[i] = fcntl(fileno(streams[i]), F_DUPFD, STDERR_FILENO + 1);
		if (real[i] >= 0)
			dup2(memory[i], fileno(streams[i]));
	}

	int status = sf_child_run(SF_POOL_REPORT, PATIENCE, answer_in_child, request, sizeof(*request), err);
	int failure = errno;
	char bytes[1 << 16];

	for (int i = 0; i < 2; i++) {
		dup2(real[i], fileno(streams[i]));
		for (ssize_t at = 0, got; status == 0 && (got = pread(memory[i], bytes, sizeof(bytes), at)) > 0;
		     at += got)
			fwrite(bytes, 1, (size_t)got, streams[i]);
	}
	errno = failure;
	return status;
}

static int run(const struct sf_call *call)
{
	struct request request = { call, call->count ? call->operands[0] : NULL,
				   .given_dir = sf_call_option(call, "dir") };
	struct sf_config config = { 0 };
	struct sf_err err;

	if (fcntl(STDOUT_FILENO, F_GETFD) < 0)
		return sf_call_fail("cannot write the output: %m");
	sf_lock_create_nothing();
	sf_config_load_with_deadline(&config, false);
	if (request.wanted && sf_starts(request.wanted, "report="))
		request.wanted += strlen("report=");
	if (request.wanted && strchr(request.wanted, '/')) {
		request.given_dir = request.wanted;
		request.wanted = "last";
	}
	request.stored_dir = request.given_dir ? request.given_dir : config.report_dir;
	if (ask_child(&request, &err) == 0)
		return request.status;
	if (errno == EIO)
		return sf_call_fail("%s", err.text);
	if (request.given_dir)
		return sf_call_fail("%s does not answer: %s", request.given_dir, err.text);
	sf_call_fail("note: ReportDir %s does not answer (%s), so only the incidents in %s are shown",
		     config.report_dir, err.text, sf_roots.run);
	request.stored_dir = NULL;
	return answer(&request);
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

/* stepfence summary */
#include "cli/cli.h"

#include "lib/evidence/cause.h"

#define DEFAULT_GAP 1800
#define MOST_SHOWN 8

struct entry {
	char cause[16], place[SF_NAME]; /* what an event's incidents share */
	char id[48], node[SF_NAME], mount[SF_NAME];
	int64_t opened, job;
	bool open;
};

struct entries SF_VEC(struct entry);

/* A server outranks a mount, so that its several exports make one event. */
static void collect(json_object *incident, const char *dir, void *data)
{
	json_object *where = sf_json_get(sf_json_get(incident, "evidence"), "where");
	const char *server = sf_json_text(where, "server"), *mount = sf_json_text(where, "mount");
	struct entry *entry = SF_PUSH(*(struct entries *)data);

	(void)dir;
	if (!entry)
		return;
	SF_SET(entry->cause, "%s", sf_cause_named(sf_json_text(incident, "cause"))->name);
	SF_SET(entry->place, "%s", *server ? server : *mount ? mount : sf_json_text(where, "device"));
	SF_SET(entry->id, "%s", sf_json_text(incident, "id"));
	SF_SET(entry->node, "%s", sf_json_text(incident, "node"));
	SF_SET(entry->mount, "%s", mount);
	entry->opened = sf_json_int(incident, "opened");
	entry->job = sf_json_int(incident, "job_id");
	entry->open = !sf_json_int(incident, "cleared");
}

static int kind_order(const struct entry *x, const struct entry *y)
{
	return strcmp(x->cause, y->cause) ? strcmp(x->cause, y->cause) : strcmp(x->place, y->place);
}

static int identity_order(const struct entry *x, const struct entry *y)
{
	if (kind_order(x, y) || x->opened != y->opened)
		return kind_order(x, y) ? kind_order(x, y) : SF_ORDER(x->opened, y->opened);
	return strcmp(x->node, y->node) ? strverscmp(x->node, y->node) : strcmp(x->id, y->id);
}

/* Of two copies of one incident, the one that has cleared is the later. */
static int entry_order(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return identity_order(x, y) ? identity_order(x, y) : SF_ORDER(x->open, y->open);
}

static int name_order(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static void add_distinct(json_object *array, const struct entry *first, const struct entry *end, size_t member)
{
	SF_FREE struct sf_names names = { 0 };

	for (const struct entry *entry = first; entry < end; entry++) {
		struct sf_name *name = SF_PUSH(names);

		if (name)
			SF_SET(name->text, "%s", (const char *)entry + member);
	}
	SF_SORT(names, name_order);
	SF_EACH(name, names)
		if (name->text[0] && (name == names.at || strcmp(name[-1].text, name->text) != 0))
			sf_json_add_text(array, NULL, "%s", name->text);
}

static void add_event(json_object *event, const struct entry *first, const struct entry *end)
{
	int64_t open = 0;

	sf_json_add_text(event, "cause", "%s", first->cause);
	sf_json_add_text(event, "where", "%s", first->place);
	sf_json_add_int(event, "first", first->opened);
	sf_json_add_int(event, "last", end[-1].opened);
	add_distinct(sf_json_add_array(event, "nodes"), first, end, offsetof(struct entry, node));
	add_distinct(sf_json_add_array(event, "mounts"), first, end, offsetof(struct entry, mount));

	json_object *incidents = sf_json_add_array(event, "incidents");

	for (const struct entry *entry = first; entry < end; entry++) {
		if (entry > first && identity_order(entry - 1, entry) == 0)
			continue;

		json_object *incident = sf_json_add_object(incidents, NULL);

		open += entry->open;
		sf_json_add_text(incident, "id", "%s", entry->id);
		sf_json_add_text(incident, "node", "%s", entry->node);
		sf_json_add_int(incident, "job_id", entry->job);
	}
	sf_json_add_int(event, "open", open);
}

static int time_order(const void *a, const void *b)
{
	return SF_ORDER(sf_json_int(*(json_object *const *)a, "first"), sf_json_int(*(json_object *const *)b, "first"));
}

static void print_names(const char *label, json_object *names)
{
	SF_FREE struct sf_buf line = { 0 };

	SF_JSON_EACH(name, names)
		if (name_index < MOST_SHOWN)
			sf_buf_printf(&line, " %s", sf_json_text(name, NULL));
	if (sf_json_length(names) > MOST_SHOWN)
		sf_buf_printf(&line, " and %zu more", sf_json_length(names) - MOST_SHOWN);
	if (line.length)
		sf_print_line("  %-7s%s", label, line.data);
}

static void print_event(json_object *event)
{
	const char *where = sf_json_text(event, "where");
	json_object *incidents = sf_json_get(event, "incidents"), *nodes = sf_json_get(event, "nodes");
	int64_t first = sf_json_int(event, "first");

	sf_print_line("%s  %s%s%s: %s on %s within %s, %lld still open", sf_utc(first, SF_DATE).text,
		      sf_json_text(event, "cause"), *where ? " at " : "", where,
		      sf_counted((int64_t)sf_json_length(incidents), "incident").text,
		      sf_counted((int64_t)sf_json_length(nodes), "node").text,
		      sf_span((double)(sf_json_int(event, "last") - first)).text,
		      (long long)sf_json_int(event, "open"));
	print_names("mounts", sf_json_get(event, "mounts"));
	print_names("nodes", nodes);
	sf_print_line("  %-7s %s on %s", "first", sf_json_text(sf_json_at(incidents, 0), "id"),
		      sf_json_text(sf_json_at(incidents, 0), "node"));
}

static int run(const struct sf_call *call)
{
	SF_JSON summary = sf_json_document();
	json_object *events = sf_json_add_array(summary, "events"), *skipped = sf_json_add_array(summary, "skipped");
	SF_FREE struct entries entries = { 0 };
	const char *gap_text = sf_call_option(call, "gap");
	int64_t gap = DEFAULT_GAP;
	int status = SF_EXIT_OK;
	struct sf_err err;

	if (gap_text && !sf_parse_duration(gap_text, INT32_MAX, &gap))
		return sf_call_misuse(call, "--gap takes a duration such as 90s, 30m or 2h, not \"%.40s\"", gap_text);
	for (int i = 0; i < call->count; i++)
		if (sf_incidents_walk(call->operands[i], collect, &entries, skipped, &err) < 0)
			status = sf_call_fail("%s", err.text);
	SF_SORT(entries, entry_order);
	for (size_t first = 0, end; entries.at && first < entries.n; first = end) {
		for (end = first + 1; end < entries.n && kind_order(&entries.at[first], &entries.at[end]) == 0 &&
				      entries.at[end].opened - entries.at[end - 1].opened <= gap;)
			end++;
		add_event(sf_json_add_object(events, NULL), entries.at + first, entries.at + end);
	}
	if (entries.n)
		json_object_array_sort(events, time_order);
	if (call->json) {
		puts(sf_json_pretty(summary));
		return status;
	}
	if (!entries.n && status == SF_EXIT_OK)
		puts("No incidents.");
	SF_JSON_EACH(event, events)
		print_event(event);
	return status;
}

const struct sf_command sf_command_summary = {
	.name = "summary",
	.operands = "DIR...",
	.summary = "Group incidents from many nodes by cause, place and time.\n"
		   "Each DIR is searched for incidents, to any sensible depth. A damaged one is named and skipped.",
	.least = 1,
	.most = -1,
	.run = run,
	.options = { { "gap", "DURATION", "a pause this long parts two events (30m)" } },
};

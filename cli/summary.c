/* stepfence summary */
#include "cli/cli.h"

#define DEFAULT_GAP 1800
#define MOST_SHOWN 8

struct entry {
	char cause[16], place[SF_NAME]; /* what an event's incidents share */
	char id[48], node[SF_NAME], mount[SF_NAME];
	int64_t opened, job;
	bool open;
};

struct entries SF_VEC(struct entry);

struct event {
	const struct entry *first, *end;
};

struct events SF_VEC(struct event);

/* A server outranks a mount, so that its several exports make one event. */
static void add_entry(const struct sf_incident *incident, const char *dir, void *data)
{
	const struct sf_where *where = &incident->evidence.where;
	struct entry *entry = SF_PUSH(*(struct entries *)data);

	(void)dir;
	if (!entry)
		return;
	SF_SET(entry->cause, "%s", incident->state.cause->name);
	SF_SET(entry->place, "%s", where->server[0] ? where->server : where->mount[0] ? where->mount : where->device);
	SF_SET(entry->id, "%s", incident->state.id);
	SF_SET(entry->node, "%s", incident->node);
	SF_SET(entry->mount, "%s", where->mount);
	entry->opened = incident->state.opened;
	entry->job = incident->state.job;
	entry->open = !incident->state.cleared;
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

static void list_distinct(const struct event *event, size_t member, struct sf_names *names)
{
	size_t kept = 0;

	for (const struct entry *entry = event->first; entry < event->end; entry++) {
		struct sf_name *name = SF_PUSH(*names);

		if (name)
			SF_SET(name->text, "%s", (const char *)entry + member);
	}
	SF_SORT(*names, name_order);
	SF_EACH(name, *names)
		if (name->text[0] && (!kept || strcmp(names->at[kept - 1].text, name->text) != 0))
			names->at[kept++] = *name;
	names->n = kept;
}

static int64_t count_open(const struct event *event)
{
	int64_t open = 0;

	for (const struct entry *entry = event->first; entry < event->end; entry++)
		open += entry->open;
	return open;
}

static void store_names(const struct event *event, size_t member, json_object *array)
{
	SF_FREE struct sf_names names = { 0 };

	list_distinct(event, member, &names);
	SF_EACH(name, names)
		sf_json_add_text(array, NULL, "%s", name->text);
}

static void store_event(const struct event *event, json_object *object)
{
	sf_json_add_text(object, "cause", "%s", event->first->cause);
	sf_json_add_text(object, "where", "%s", event->first->place);
	sf_json_add_int(object, "first", event->first->opened);
	sf_json_add_int(object, "last", event->end[-1].opened);
	store_names(event, offsetof(struct entry, node), sf_json_add_array(object, "nodes"));
	store_names(event, offsetof(struct entry, mount), sf_json_add_array(object, "mounts"));

	json_object *incidents = sf_json_add_array(object, "incidents");

	for (const struct entry *entry = event->first; entry < event->end; entry++) {
		json_object *incident = sf_json_add_object(incidents, NULL);

		sf_json_add_text(incident, "id", "%s", entry->id);
		sf_json_add_text(incident, "node", "%s", entry->node);
		sf_json_add_int(incident, "job_id", entry->job);
	}
	sf_json_add_int(object, "open", count_open(event));
}

static void print_names(const char *label, const struct sf_names *names)
{
	SF_FREE struct sf_buf line = { 0 };

	for (size_t i = 0; i < SF_MIN(names->n, MOST_SHOWN); i++)
		sf_buf_printf(&line, " %s", names->at[i].text);
	if (names->n > MOST_SHOWN)
		sf_buf_printf(&line, " and %zu more", names->n - MOST_SHOWN);
	if (line.length)
		sf_print_line("  %-7s%s", label, line.data);
}

static void print_event(const struct event *event)
{
	const struct entry *first = event->first;
	SF_FREE struct sf_names nodes = { 0 };
	SF_FREE struct sf_names mounts = { 0 };

	list_distinct(event, offsetof(struct entry, node), &nodes);
	list_distinct(event, offsetof(struct entry, mount), &mounts);
	sf_print_line("%s  %s%s%s: %s on %s within %s, %lld still open", sf_utc(first->opened, SF_DATE).text,
		      first->cause, first->place[0] ? " at " : "", first->place,
		      sf_counted(event->end - first, "incident").text, sf_counted((int64_t)nodes.n, "node").text,
		      sf_span((double)(event->end[-1].opened - first->opened)).text, (long long)count_open(event));
	print_names("mounts", &mounts);
	print_names("nodes", &nodes);
	sf_print_line("  %-7s %s on %s", "first", first->id, first->node);
}

static int time_order(const void *a, const void *b)
{
	const struct entry *x = ((const struct event *)a)->first, *y = ((const struct event *)b)->first;

	return x->opened != y->opened ? SF_ORDER(x->opened, y->opened) : kind_order(x, y);
}

static void find_events(struct entries *entries, int64_t gap, struct events *events)
{
	size_t kept = 0;

	SF_SORT(*entries, entry_order);
	SF_EACH(entry, *entries)
		if (!kept || identity_order(&entries->at[kept - 1], entry) != 0)
			entries->at[kept++] = *entry;
	entries->n = kept;

	struct event *event = NULL;

	SF_EACH(entry, *entries) {
		if (!event || kind_order(event->first, entry) != 0 || entry->opened - entry[-1].opened > gap) {
			if (!(event = SF_PUSH(*events)))
				break;
			event->first = entry;
		}
		event->end = entry + 1;
	}
	SF_SORT(*events, time_order);
}

static int run(const struct sf_call *call)
{
	SF_JSON summary = sf_json_document();
	json_object *stored = sf_json_add_array(summary, "events"), *skipped = sf_json_add_array(summary, "skipped");
	SF_FREE struct entries entries = { 0 };
	SF_FREE struct events events = { 0 };
	const char *gap_text = sf_call_option(call, "gap");
	int64_t gap = DEFAULT_GAP;
	int status = SF_EXIT_OK;
	struct sf_err err;

	if (gap_text && !sf_parse_duration(gap_text, INT32_MAX, &gap))
		return sf_call_misuse(call, "--gap takes a duration such as 90s, 30m or 2h, not \"%.40s\"", gap_text);
	for (int i = 0; i < call->count; i++)
		if (sf_incidents_walk(call->operands[i], add_entry, &entries, skipped, &err) < 0)
			status = sf_call_fail("%s", err.text);
	find_events(&entries, gap, &events);
	if (call->json) {
		SF_EACH(event, events)
			store_event(event, sf_json_add_object(stored, NULL));
		puts(sf_json_pretty(summary));
		return status;
	}
	if (!entries.n && status == SF_EXIT_OK)
		puts("No incidents.");
	SF_EACH(event, events)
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

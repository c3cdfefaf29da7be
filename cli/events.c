#include "cli/events.h"

#include "lib/causes/cause.h"

bool sf_is_servers_outage(const char *cause, const struct sf_public_place *place)
{
	return place->server[0] || sf_cause_is_remote(sf_cause_named(cause));
}

/* While one node still waits for a server, any other that does so belongs to the same event. */
void sf_entry_describe(struct sf_entry *entry, const char *cause, const struct sf_public_place *place,
		       struct sf_wait_span span)
{
	const bool shared = sf_is_servers_outage(cause, place);

	SF_SET(entry->cause, "%s", cause);
	SF_SET(entry->place, "%s", sf_public_place_name(place).text);
	SF_SET(entry->mount, "%s", place->mount);
	entry->opened = span.since;
	entry->until = shared ? SF_MAX(span.until, span.since) : span.since;
	entry->gap = shared && span.recovered ? 0 : SF_EVENT_GAP;
}

static int kind_order(const struct sf_entry *x, const struct sf_entry *y)
{
	if (x->likeness != y->likeness)
		return SF_ORDER(x->likeness, y->likeness);
	return strcmp(x->cause, y->cause) ? strcmp(x->cause, y->cause) : strcmp(x->place, y->place);
}

static int identity_order(const struct sf_entry *x, const struct sf_entry *y)
{
	if (kind_order(x, y) || x->opened != y->opened)
		return kind_order(x, y) ? kind_order(x, y) : SF_ORDER(x->opened, y->opened);
	return strcmp(x->node, y->node) ? strverscmp(x->node, y->node) : strcmp(x->id, y->id);
}

/* Of two copies of one incident, the one that has cleared is the later. */
static int entry_order(const void *a, const void *b)
{
	const struct sf_entry *x = a, *y = b;

	return identity_order(x, y) ? identity_order(x, y) : SF_ORDER(x->open, y->open);
}

static int name_order(const void *a, const void *b)
{
	return strverscmp(a, b);
}

void sf_event_names(const struct sf_event *event, size_t member, struct sf_names *names)
{
	size_t kept = 0;

	for (const struct sf_entry *entry = event->first; entry < event->end; entry++) {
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

int64_t sf_event_open(const struct sf_event *event)
{
	int64_t open = 0;

	for (const struct sf_entry *entry = event->first; entry < event->end; entry++)
		open += entry->open;
	return open;
}

static void store_names(const struct sf_event *event, size_t member, json_object *array)
{
	SF_FREE struct sf_names names = { 0 };

	sf_event_names(event, member, &names);
	SF_EACH(name, names)
		sf_json_add_text(array, NULL, "%s", name->text);
}

void sf_event_store(const struct sf_event *event, json_object *object)
{
	sf_json_add_text(object, "cause", "%s", event->first->cause);
	sf_json_add_text(object, "where", "%s", event->first->place);
	sf_json_add_int(object, "first", event->first->opened);
	sf_json_add_int(object, "last", event->end[-1].opened);
	store_names(event, offsetof(struct sf_entry, node), sf_json_add_array(object, "nodes"));
	store_names(event, offsetof(struct sf_entry, mount), sf_json_add_array(object, "mounts"));

	json_object *incidents = sf_json_add_array(object, "incidents");

	for (const struct sf_entry *entry = event->first; entry < event->end; entry++) {
		json_object *incident = sf_json_add_object(incidents, NULL);

		sf_json_add_text(incident, "id", "%s", entry->id);
		sf_json_add_text(incident, "node", "%s", entry->node);
		sf_json_add_int(incident, "job_id", entry->job);
	}
	sf_json_add_int(object, "open", sf_event_open(event));
}

static int time_order(const void *a, const void *b)
{
	const struct sf_entry *x = ((const struct sf_event *)a)->first, *y = ((const struct sf_event *)b)->first;

	return x->opened != y->opened ? SF_ORDER(x->opened, y->opened) : kind_order(x, y);
}

void sf_events_find(struct sf_entries *entries, struct sf_events *events)
{
	size_t kept = 0;

	SF_SORT(*entries, entry_order);
	SF_EACH(entry, *entries)
		if (!kept || identity_order(&entries->at[kept - 1], entry) != 0)
			entries->at[kept++] = *entry;
	entries->n = kept;

	struct sf_event *event = NULL;
	const struct sf_entry *latest = NULL;

	SF_EACH(entry, *entries) {
		if (!event || kind_order(event->first, entry) != 0 || entry->opened - latest->until > latest->gap) {
			if (!(event = SF_PUSH(*events)))
				break;
			event->first = entry;
			latest = entry;
		}
		latest = entry->until > latest->until ? entry : latest;
		event->end = entry + 1;
	}
	SF_SORT(*events, time_order);
}

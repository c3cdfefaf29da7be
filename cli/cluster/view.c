#include "cli/cluster/view.h"

#define DAY 86400
#define HOUR 3600.0
#define WIDEST_COLUMN 32
#define MOST_REPEATERS 10

/* The outages of one cause, or of one node. */
struct total {
	const char *name;
	int64_t outages, seconds;
};

struct totals SF_VEC(struct total);

struct figures {
	struct sf_entries entries;
	struct sf_events events;
	struct totals causes, repeaters;
};

static void free_figures(struct figures *figures)
{
	free(figures->entries.at);
	free(figures->events.at);
	free(figures->causes.at);
	free(figures->repeaters.at);
}

static bool add_to(struct totals *totals, size_t from, const char *name, const struct sf_outage *outage)
{
	while (from < totals->n && strcmp(totals->at[from].name, name) != 0)
		from++;
	if (from == totals->n && !SF_GROW(*totals))
		return false;
	totals->at[from].name = name;
	totals->at[from].outages++;
	totals->at[from].seconds += outage->seconds;
	return true;
}

static int longest_first(const void *a, const void *b)
{
	const struct total *x = a, *y = b;

	return x->seconds != y->seconds ? SF_ORDER(y->seconds, x->seconds) : strverscmp(x->name, y->name);
}

static int oftenest_first(const void *a, const void *b)
{
	const struct total *x = a, *y = b;

	return x->outages != y->outages ? SF_ORDER(y->outages, x->outages) : longest_first(a, b);
}

/* A node's outages stand together, so only the last total can be its own. */
static bool work_out(const struct sf_cluster_view *view, struct figures *figures)
{
	struct totals *nodes = &figures->repeaters;

	SF_EACH(outage, view->outages) {
		struct sf_entry *entry = SF_PUSH(figures->entries);

		if (!entry || !add_to(&figures->causes, 0, sf_outage_cause(outage), outage) ||
		    !add_to(nodes, nodes->n ? nodes->n - 1 : 0, outage->node, outage))
			return false;
		sf_outage_to_entry(outage, entry);
		entry->origin = (size_t)(outage - view->outages.at);
	}
	sf_events_find(&figures->entries, SF_EVENT_GAP, &figures->events);
	SF_SORT(figures->causes, longest_first);
	SF_SORT(*nodes, oftenest_first);
	while (nodes->n && nodes->at[nodes->n - 1].outages < 2)
		nodes->n--;
	return true;
}

struct row {
	struct sf_buf nodelist;
	size_t nodes;
	char where[2 * SF_NAME + 24];
	struct sf_line next;
	double hours;
};

static void fill_row(const struct sf_cluster_view *view, const struct sf_event *event, struct row *row)
{
	const struct sf_outage *first = &view->outages.at[event->first->origin];
	SF_FREE struct sf_names nodes = { 0 };
	SF_FREE struct sf_names mounts = { 0 };

	sf_event_names(event, offsetof(struct sf_entry, node), &nodes);
	sf_event_names(event, offsetof(struct sf_entry, mount), &mounts);
	sf_hostlist_compress(&nodes, &row->nodelist);
	row->nodes = nodes.n;
	if (first->parts.server[0] && mounts.n)
		SF_SET(row->where, "%s%s on %s", mounts.at->text, mounts.n > 1 ? " and more" : "", first->parts.server);
	else
		SF_SET(row->where, "%s", event->first->place[0] ? event->first->place : "-");
	row->next = sf_event_open(event) ? sf_outage_advice(first) : (struct sf_line){ "This is over." };
	for (const struct sf_entry *entry = event->first; entry < event->end; entry++)
		row->hours += (double)view->outages.at[entry->origin].seconds / HOUR;
}

static void store_totals(const struct totals *totals, const char *key, json_object *array)
{
	SF_EACH(total, *totals) {
		json_object *object = sf_json_add_object(array, NULL);

		sf_json_add_text(object, key, "%s", total->name);
		sf_json_add_int(object, "outages", total->outages);
		sf_json_add_real(object, "node_hours", (double)total->seconds / HOUR);
	}
}

bool sf_cluster_view_json(const struct sf_cluster_view *view, struct sf_buf *out)
{
	SF_AUTO(free_figures) struct figures figures = { 0 };
	SF_JSON document = sf_json_document();
	json_object *events = sf_json_add_array(document, "events");
	int64_t unexplained = 0;

	if (!work_out(view, &figures))
		return false;
	SF_EACH(event, figures.events) {
		json_object *object = sf_json_add_object(events, NULL);
		SF_FREE struct row row = { 0 };

		fill_row(view, event, &row);
		sf_event_store(event, object);
		sf_json_add(object, "nodelist", json_object_new_string(sf_buf_text(&row.nodelist)));
		sf_json_add_text(object, "next", "%s", row.next.text);
		if (view->past)
			sf_json_add_real(object, "node_hours", row.hours);
	}
	SF_EACH(outage, view->outages)
		unexplained += outage->open && outage->parts.kind == SF_REASON_KIND_BARE;
	sf_json_add_int(document, "unexplained_nodes", unexplained);
	if (view->past) {
		store_totals(&figures.causes, "cause", sf_json_add_array(document, "causes"));
		store_totals(&figures.repeaters, "node", sf_json_add_array(document, "repeaters"));
	}

	json_object *owner = view->job ? sf_json_add_array(document, "owner_text") : NULL;

	SF_EACH(line, view->owner)
		sf_json_add_text(owner, NULL, "%s", line->text);
	sf_buf_printf(out, "%s\n", sf_json_pretty(document));
	return true;
}

static bool print_events(const struct sf_cluster_view *view, const struct sf_events *events, struct sf_buf *out)
{
	SF_FREE struct row *rows = calloc(events->n + 1, sizeof(*rows));
	const char *format = events->n && view->now - events->at->first->opened >= DAY ? "%Y-%m-%d %H:%M" : "%H:%M";
	int since = (int)strlen(sf_utc(0, format).text), cause = (int)strlen("CAUSE"), where = (int)strlen("WHERE"),
	    list = (int)strlen("NODELIST");

	if (!rows)
		return false;
	for (size_t i = 0; i < events->n; i++) {
		fill_row(view, &events->at[i], &rows[i]);
		cause = SF_MAX(cause, (int)strlen(events->at[i].first->cause));
		where = SF_MAX(where, (int)strnlen(rows[i].where, WIDEST_COLUMN));
		list = SF_MAX(list, (int)SF_MIN(rows[i].nodelist.length, WIDEST_COLUMN));
	}
	sf_buf_printf(out, "%-*s  NODES  %-*s  %-*s  %-*s  NEXT\n", since, "SINCE", cause, "CAUSE", where, "WHERE",
		      list, "NODELIST");
	for (size_t i = 0; i < events->n; i++) {
		const struct sf_entry *first = events->at[i].first;

		sf_buf_printf(out, "%s  %5zu  %-*s  %-*s  %-*s  %s\n", sf_utc(first->opened, format).text,
			      rows[i].nodes, cause, first->cause, where, rows[i].where, list,
			      sf_buf_text(&rows[i].nodelist), rows[i].next.text);
		free(rows[i].nodelist.data);
	}
	return true;
}

static void print_totals(const struct totals *totals, const char *heading, size_t most, struct sf_buf *out)
{
	if (totals->n)
		sf_buf_printf(out, "\n%-24s %7s %11s\n", heading, "OUTAGES", "NODE-HOURS");
	for (size_t i = 0; i < SF_MIN(totals->n, most); i++)
		sf_buf_printf(out, "%-24s %7lld %11.2f\n", totals->at[i].name, (long long)totals->at[i].outages,
			      (double)totals->at[i].seconds / HOUR);
	if (totals->n > most)
		sf_buf_printf(out, "and %zu more, which --json lists\n", totals->n - most);
}

bool sf_cluster_view_text(const struct sf_cluster_view *view, struct sf_buf *out)
{
	SF_AUTO(free_figures) struct figures figures = { 0 };

	if (!work_out(view, &figures) || (figures.events.n && !print_events(view, &figures.events, out)))
		return false;
	if (view->job) {
		SF_EACH(line, view->owner)
			sf_buf_printf(out, "%s%s\n", figures.events.n ? "\n" : "", line->text);
	} else if (!figures.events.n) {
		sf_buf_printf(out, "No node %s out of service for a hung mount or a job that would not end.\n",
			      view->past ? "has been" : "is");
	} else if (view->past) {
		print_totals(&figures.causes, "CAUSE", SIZE_MAX, out);
		print_totals(&figures.repeaters, "NODE THAT KEEPS FAILING", MOST_REPEATERS, out);
	}
	return true;
}

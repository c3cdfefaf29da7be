/* The events, and what they have cost. */
#include "cli/cluster/view.h"

#include "cli/cluster/table.h"

#define DAY 86400
#define HOUR 3600.0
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

static const struct sf_outage *outage_of(const struct sf_cluster_view *view, const struct sf_entry *entry)
{
	return &view->outages.at[entry->origin];
}

static bool has_one_node(const struct sf_event *event)
{
	for (const struct sf_entry *entry = event->first; entry < event->end; entry++)
		if (strcmp(entry->node, event->first->node) != 0)
			return false;
	return true;
}

/* A server's outage counts against no node, and neither does a reason that several nodes got together. */
static void mark_own_failures(const struct sf_cluster_view *view, const struct sf_event *event, bool *is_own)
{
	const bool alone = has_one_node(event);

	for (const struct sf_entry *entry = event->first; entry < event->end; entry++) {
		const struct sf_outage *outage = outage_of(view, entry);

		is_own[entry->origin] =
			outage->other_reason ?
				alone :
				outage->was_out && !sf_is_servers_outage(entry->cause, &outage->parts.place);
	}
}

/* A node's outages stand together, so only the last total can be its own. */
static bool work_out(const struct sf_cluster_view *view, struct figures *figures)
{
	SF_FREE bool *is_own = calloc(view->outages.n + 1, sizeof(bool));
	struct totals *nodes = &figures->repeaters;

	SF_EACH(outage, view->outages) {
		struct sf_entry *entry = SF_PUSH(figures->entries);

		if (!entry || (outage->was_out && !add_to(&figures->causes, 0, sf_outage_cause(outage), outage)))
			return false;
		sf_outage_to_entry(outage, entry);
		entry->origin = (size_t)(outage - view->outages.at);
	}
	if (!is_own)
		return false;
	sf_events_find(&figures->entries, &figures->events);
	SF_EACH(event, figures->events)
		mark_own_failures(view, event, is_own);
	SF_EACH(outage, view->outages)
		if (is_own[outage - view->outages.at] &&
		    !add_to(nodes, nodes->n ? nodes->n - 1 : 0, outage->node, outage))
			return false;
	SF_SORT(figures->causes, longest_first);
	SF_SORT(*nodes, oftenest_first);
	while (nodes->n && nodes->at[nodes->n - 1].outages < 2)
		nodes->n--;
	return true;
}

static const struct {
	const char *name, *advice; /* without advice, the cause gives it */
} stages[SF_STAGES] = {
	[SF_STAGE_HUNG] = { "hung", NULL },
	[SF_STAGE_FENCED] = { "fenced", NULL },
	[SF_STAGE_REBOOTING] = { "rebooting", "Wait: Slurm is rebooting these nodes." },
	[SF_STAGE_REBOOT_FAILED] = { "reboot_failed",
				     "The reboot has not come, or has not ended. Look at the console." },
	[SF_STAGE_CLEARED] = { "cleared", "The hang has ended." },
	[SF_STAGE_REFUSED] = { "resume_refused",
			       "The hang has ended, but stepfence would not resume these nodes. Read the ACTION of each report first." },
	[SF_STAGE_INVALID] = { "invalid",
			       "Slurm has refused these nodes after their reboot, and 'sinfo -R' gives its reason. Repair them." },
	[SF_STAGE_OTHER_REASON] = { "other_reason", "This reason is not stepfence's." },
};

/* An event's nodes that are at one stage now. */
struct step {
	struct sf_names nodes;
	struct sf_buf nodelist, next;
};

struct row {
	struct sf_buf nodelist;
	size_t nodes;
	char where[2 * SF_NAME + 24];
	struct step steps[SF_STAGES];
	const char *next;
	double hours;
};

static void free_row(struct row *row)
{
	free(row->nodelist.data);
	for (struct step *step = row->steps; step < row->steps + SF_STAGES; step++) {
		free(step->nodes.at);
		free(step->nodelist.data);
		free(step->next.data);
	}
}

static void advise_on_cause(const struct sf_outage *outage, bool alone, struct sf_buf *next)
{
	const struct sf_public_place *place = &outage->parts.place;
	const struct sf_cause *cause = sf_cause_named(outage->parts.cause);

	if (outage->parts.kind == SF_REASON_KIND_BARE)
		sf_buf_printf(
			next,
			"The node has only Slurm's own reason. If stepfence adds no cause, run 'stepfence doctor' on the node.");
	else if (place->server[0])
		sf_buf_printf(next, "Check server %s.%s", place->server,
			      alone ? " Only this node reports it, so suspect the node's network too." : "");
	else
		sf_buf_printf(next, "%s",
			      place->xid && cause->advise_xid ? cause->advise_xid(place->xid) : cause->advice);
}

static void fill_steps(const struct sf_cluster_view *view, const struct sf_event *event, struct row *row)
{
	const bool alone = row->nodes == 1 && !view->question->nodes && !view->question->job;

	for (const struct sf_entry *entry = event->first; entry < event->end; entry++) {
		struct sf_names *nodes = &row->steps[outage_of(view, entry)->stage].nodes;

		if (entry->open && SF_GROW(*nodes))
			SF_SET(SF_LAST(*nodes).text, "%s", entry->node);
	}
	for (enum sf_stage stage = 0; stage < SF_STAGES; stage++) {
		struct step *step = &row->steps[stage];

		if (!step->nodes.n)
			continue;
		sf_hostlist_compress(&step->nodes, &step->nodelist);
		if (stages[stage].advice)
			sf_buf_printf(&step->next, "%s", stages[stage].advice);
		else
			advise_on_cause(outage_of(view, event->first), alone, &step->next);
		if (stage == SF_STAGE_CLEARED)
			sf_buf_printf(&step->next, " scontrol update nodename=%s state=resume",
				      sf_buf_text(&step->nodelist));
		row->next = row->next ? row->next : sf_buf_text(&step->next);
	}
}

static void fill_row(const struct sf_cluster_view *view, const struct sf_event *event, struct row *row)
{
	const struct sf_outage *first = outage_of(view, event->first);
	SF_FREE struct sf_names nodes = { 0 };
	SF_FREE struct sf_names mounts = { 0 };
	bool has_end = false;

	sf_event_names(event, offsetof(struct sf_entry, node), &nodes);
	sf_event_names(event, offsetof(struct sf_entry, mount), &mounts);
	sf_hostlist_compress(&nodes, &row->nodelist);
	row->nodes = nodes.n;
	if (first->other_reason)
		SF_SET(row->where, "\"%.100s\"", first->other_reason);
	else if (first->parts.place.server[0] && mounts.n)
		SF_SET(row->where, "%s%s on %s", mounts.at->text, mounts.n > 1 ? " and more" : "",
		       first->parts.place.server);
	else
		SF_SET(row->where, "%s", event->first->place[0] ? event->first->place : "-");
	fill_steps(view, event, row);
	for (const struct sf_entry *entry = event->first; entry < event->end; entry++) {
		row->hours += (double)outage_of(view, entry)->seconds / HOUR;
		has_end |= !outage_of(view, entry)->lacks_end;
	}
	if (!row->next)
		row->next = has_end ? "This is over." : "No node has recorded the end of this hang.";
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

static void store_event(const struct sf_cluster_view *view, const struct sf_event *event, json_object *object)
{
	SF_AUTO(free_row) struct row row = { 0 };
	bool in_service = true;

	fill_row(view, event, &row);
	sf_event_store(event, object);
	sf_json_add_text(object, "nodelist", "%s", sf_buf_text(&row.nodelist));
	sf_json_add_text(object, "next", "%s", row.next);
	for (const struct sf_entry *entry = event->first; entry < event->end; entry++) {
		json_object *incident = sf_json_at(sf_json_get(object, "incidents"), (size_t)(entry - event->first));

		sf_json_add_bool(incident, "in_service", outage_of(view, entry)->in_service);
		in_service &= outage_of(view, entry)->in_service;
	}
	sf_json_add_bool(object, "in_service", in_service);

	json_object *steps = sf_json_add_array(object, "stages");

	for (enum sf_stage stage = 0; stage < SF_STAGES; stage++) {
		json_object *step = row.steps[stage].nodes.n ? sf_json_add_object(steps, NULL) : NULL;

		sf_json_add_text(step, "stage", "%s", stages[stage].name);
		sf_json_add_text(step, "nodelist", "%s", sf_buf_text(&row.steps[stage].nodelist));
		sf_json_add_text(step, "next", "%s", sf_buf_text(&row.steps[stage].next));
	}
	if (outage_of(view, event->first)->other_reason)
		sf_json_add_text(object, "reason", "%s", outage_of(view, event->first)->other_reason);
	if (view->past)
		sf_json_add_real(object, "node_hours", row.hours);
}

bool sf_cluster_events_store(const struct sf_cluster_view *view, json_object *document)
{
	SF_AUTO(free_figures) struct figures figures = { 0 };
	json_object *events = sf_json_add_array(document, "events");
	int64_t unexplained = 0;

	if (!work_out(view, &figures))
		return false;
	SF_EACH(event, figures.events)
		store_event(view, event, sf_json_add_object(events, NULL));
	SF_EACH(outage, view->outages)
		unexplained += outage->open && outage->parts.kind == SF_REASON_KIND_BARE;
	sf_json_add_int(document, "unexplained_nodes", unexplained);
	if (view->past) {
		store_totals(&figures.causes, "cause", sf_json_add_array(document, "causes"));
		store_totals(&figures.repeaters, "node", sf_json_add_array(document, "repeaters"));
	}
	return true;
}

/* Nodes that do not all need the event's next step get a line for each stage, below the event. */
static void add_event(const struct sf_cluster_view *view, const struct sf_event *event, const char *time_format,
		      struct sf_table *table)
{
	SF_AUTO(free_row) struct row row = { 0 };
	char count[24];
	size_t steps = 0;

	fill_row(view, event, &row);
	for (enum sf_stage stage = 0; stage < SF_STAGES; stage++)
		steps += row.steps[stage].nodes.n > 0;
	SF_SET(count, "%5zu", row.nodes);

	const bool is_one_step = steps == 0 || (steps == 1 && sf_event_open(event) == event->end - event->first);
	const bool in_service =
		is_one_step && row.steps[SF_STAGE_HUNG].nodes.n && outage_of(view, event->first)->in_service;
	SF_FREE struct sf_buf advice = { 0 };

	sf_buf_printf(&advice, "%s%s", row.next, in_service ? " Slurm still starts jobs there." : "");
	SF_TABLE_ROW(table, sf_utc(event->first->opened, time_format).text, count, event->first->cause, row.where,
		     sf_buf_text(&row.nodelist), sf_buf_text(&advice));
	for (enum sf_stage stage = 0; !is_one_step && stage < SF_STAGES; stage++)
		if (row.steps[stage].nodes.n)
			SF_TABLE_ROW(table, "", "", "", stages[stage].name, sf_buf_text(&row.steps[stage].nodelist),
				     sf_buf_text(&row.steps[stage].next));
}

static void print_events(const struct sf_cluster_view *view, const struct sf_events *events, struct sf_buf *out)
{
	const char *time_format = view->now - events->at->first->opened >= DAY ? "%Y-%m-%d %H:%M" : "%H:%M";
	SF_FREE struct sf_table table = { .columns = 6 };

	SF_TABLE_ROW(&table, "SINCE", "NODES", "CAUSE", "WHERE", "NODELIST", "NEXT");
	SF_EACH(event, *events)
		add_event(view, event, time_format, &table);
	sf_table_print(&table, out);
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

bool sf_cluster_events_print(const struct sf_cluster_view *view, struct sf_buf *out)
{
	SF_AUTO(free_figures) struct figures figures = { 0 };

	if (!work_out(view, &figures))
		return false;
	if (figures.events.n)
		print_events(view, &figures.events, out);
	if (view->question->job)
		return true;
	if (!figures.events.n)
		sf_buf_printf(out, "No node %s out of service%s, and none %s a hang.\n", view->past ? "has been" : "is",
			      view->question->all ? "" : " for a hung mount or a job that would not end",
			      view->past ? "has reported" : "reports");
	if (view->past) {
		print_totals(&figures.causes, "CAUSE", SIZE_MAX, out);
		print_totals(&figures.repeaters, "NODE THAT KEEPS FAILING", MOST_REPEATERS, out);
	}
	return true;
}

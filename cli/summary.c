/* stepfence summary */
#include "cli/cli.h"

#include "cli/events.h"

#define MOST_SHOWN 8

static void add_entry(const struct sf_incident *incident, const char *dir, void *data)
{
	const struct sf_incident_state *state = &incident->state;
	struct sf_where where = incident->evidence.where;
	struct sf_entry *entry = SF_PUSH(*(struct sf_entries *)data);

	(void)dir;
	if (!entry)
		exit(sf_call_fail("no memory for the incidents"));
	/* Whoever can read the reports may also see the names of users' own mounts. */
	where.public = true;

	const struct sf_public_place place =
		sf_public_place_of(&where, sf_evidence_server(&incident->evidence), incident->evidence.xid);

	sf_entry_describe(entry, state->cause->name, &place,
			  (struct sf_wait_span){ state->hung_since ? state->hung_since : state->opened,
						 state->cleared ? state->cleared : state->opened,
						 state->cleared && state->hung_since && !state->rebooted });
	SF_SET(entry->id, "%s", state->id);
	SF_SET(entry->node, "%s", incident->node);
	entry->job = state->job;
	entry->open = !state->cleared;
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

static void print_event(const struct sf_event *event)
{
	const struct sf_entry *first = event->first;
	SF_FREE struct sf_names nodes = { 0 };
	SF_FREE struct sf_names mounts = { 0 };

	sf_event_names(event, offsetof(struct sf_entry, node), &nodes);
	sf_event_names(event, offsetof(struct sf_entry, mount), &mounts);
	sf_print_line("%s  %s%s%s: %s on %s within %s, %lld still open", sf_utc(first->opened, SF_DATE).text,
		      first->cause, first->place[0] ? " at " : "", first->place,
		      sf_counted(event->end - first, "incident").text, sf_counted((int64_t)nodes.n, "node").text,
		      sf_span((double)(event->end[-1].opened - first->opened)).text, (long long)sf_event_open(event));
	print_names("mounts", &mounts);
	print_names("nodes", &nodes);
	sf_print_line("  %-7s %s on %s", "first", first->id, first->node);
}

static int run(const struct sf_call *call)
{
	SF_JSON summary = sf_json_document();
	json_object *stored = sf_json_add_array(summary, "events"), *skipped = sf_json_add_array(summary, "skipped");
	SF_FREE struct sf_entries entries = { 0 };
	SF_FREE struct sf_events events = { 0 };
	const char *gap_text = sf_call_option(call, "gap");
	int64_t gap = 0;
	int status = SF_EXIT_OK;
	struct sf_err err;

	if (gap_text && !sf_parse_duration(gap_text, INT32_MAX, &gap))
		return sf_call_misuse(call, "--gap takes a duration such as 90s, 30m or 2h, not \"%.40s\"", gap_text);
	for (int i = 0; i < call->count; i++)
		if (sf_stored_incidents(call->operands[i], add_entry, &entries, skipped, &err) < 0)
			status = sf_call_fail("%s", err.text);
	SF_EACH(entry, entries)
		entry->gap = gap_text ? gap : entry->gap;
	sf_events_find(&entries, &events);
	if (call->json) {
		SF_EACH(event, events)
			sf_event_store(event, sf_json_add_object(stored, NULL));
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
		   "Searches each DIR and its subfolders for incidents. Names and skips any damaged incident.",
	.least = 1,
	.most = -1,
	.run = run,
	.options = { { "gap", "DURATION", "a gap this long starts a new event (default 30m)" } },
};

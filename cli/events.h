/* The one definition of an event: incidents and hangs from many nodes, grouped by cause, place and time. */
#ifndef SF_EVENTS_H
#define SF_EVENTS_H

#include "lib/base/json.h"
#include "lib/evidence/public_place.h"

#define SF_EVENT_GAP 1800

/* One incident or hang on one node. */
struct sf_entry {
	char cause[16], place[SF_NAME]; /* what an event's entries share */
	uint64_t likeness;              /* and this, for a reason that is not ours */
	char id[48], node[SF_NAME], mount[SF_NAME];
	int64_t opened, until,
		gap; /* a later entry joins the event if it opens within the gap after the latest until */
	int64_t job;
	bool open;
	size_t origin; /* the caller's own index */
};

/* From when to when a node is known to have waited. */
struct sf_wait_span {
	int64_t since, until;
	bool recovered; /* the node then saw the hang end, so a later hang is another outage */
};

/* Whether the cause lies with a server that many nodes share. */
bool sf_is_servers_outage(const char *cause, const struct sf_public_place *place);
/* Fills the parts that decide which event it belongs to. */
void sf_entry_describe(struct sf_entry *entry, const char *cause, const struct sf_public_place *place,
		       struct sf_wait_span span);

struct sf_entries SF_VEC(struct sf_entry);

struct sf_event {
	const struct sf_entry *first, *end;
};

struct sf_events SF_VEC(struct sf_event);

/* Sorts the entries, drops copies, and appends the events, oldest first. */
void sf_events_find(struct sf_entries *entries, struct sf_events *events);

/* Appends, sorted, the different values of one text member of its entries, such as offsetof(struct sf_entry, node). */
void sf_event_names(const struct sf_event *event, size_t member, struct sf_names *names);
/* How many of its entries are open. */
int64_t sf_event_open(const struct sf_event *event);
void sf_event_store(const struct sf_event *event, json_object *object);

#endif

/* Grouping incidents from many nodes into events, by cause, place and time. */
#ifndef SF_EVENTS_H
#define SF_EVENTS_H

#include "lib/base/json.h"

#define SF_EVENT_GAP 1800

/* One incident on one node. */
struct sf_entry {
	char cause[16], place[SF_NAME]; /* what an event's incidents share */
	int stage;                      /* and this, which the caller may use to keep them apart */
	char id[48], node[SF_NAME], mount[SF_NAME];
	int64_t opened, until; /* a later entry joins the event if it opens within the gap after any until */
	int64_t job;
	bool open;
	size_t origin; /* the caller's own index */
};

struct sf_entries SF_VEC(struct sf_entry);

struct sf_event {
	const struct sf_entry *first, *end;
};

struct sf_events SF_VEC(struct sf_event);

/* Sorts the entries, drops copies, and appends the events, oldest first. */
void sf_events_find(struct sf_entries *entries, int64_t gap, struct sf_events *events);

/* Appends, sorted, the different values of one text member of its entries, such as offsetof(struct sf_entry, node). */
void sf_event_names(const struct sf_event *event, size_t member, struct sf_names *names);
/* How many of its entries are open. */
int64_t sf_event_open(const struct sf_event *event);
void sf_event_store(const struct sf_event *event, json_object *object);

#endif

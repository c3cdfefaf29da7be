/*
 * The fence's state in the run folder, which cannot hang: stuck steps that wait for an incident, live incidents, and
 * each node's machine. Files are replaced whole, so a reader needs no lock. A writer of an incident holds
 * SF_LOCK_INCIDENT for its job, and a writer of a node SF_LOCK_NODE. A failure to write is logged.
 */
#ifndef SF_STORE_H
#define SF_STORE_H

#include "lib/incident/incident.h"

struct sf_store_entry {
	char name[SF_NAME], node[SF_NAME];
	uint32_t job;
};

struct sf_store_entries SF_VEC(struct sf_store_entry);

/* These append the entries of all the host's nodes, and fail only if there may be more. */
int sf_store_list_steps(struct sf_store_entries *entries);
int sf_store_list_incidents(struct sf_store_entries *entries);

int sf_store_queue_step(const struct sf_stuck_step *step);
/* The loaders answer SF_NO for what has gone, or was left by an earlier boot and means nothing now. */
enum sf_tristate sf_store_load_step(const struct sf_store_entry *entry, struct sf_stuck_step *step);
void sf_store_remove_step(const struct sf_store_entry *entry);

enum sf_tristate sf_store_load_incident(const struct sf_store_entry *entry, struct sf_incident *incident);
int sf_store_save_incident(const struct sf_incident *incident);
void sf_store_remove_incident(const struct sf_store_entry *entry);
struct sf_path sf_store_incident_dir(const struct sf_incident *incident);
bool sf_store_has_incident(const struct sf_incident *incident);
/* Adds a file of raw evidence. */
void sf_store_attach(const struct sf_incident *incident, const char *name, const char *bytes, size_t length);

/* An incident that has been removed waits here until the process that publishes verdicts has seen it. */
int sf_store_list_closed(struct sf_store_entries *entries);
enum sf_tristate sf_store_load_closed(const struct sf_store_entry *entry, struct sf_incident *incident);
void sf_store_remove_closed(const struct sf_store_entry *entry);

/* Fills fence in any case. */
enum sf_tristate sf_store_load_node(const char *node, struct sf_node_fence *fence);
int sf_store_save_node(const char *node, const struct sf_node_fence *fence);

/* Whether the job has an open incident for a stuck step, or a step that waits for one, on the node; with a process, for
 * that process. */
bool sf_store_covers(const char *node, uint32_t job, pid_t process);
bool sf_store_is_full(void);

#endif

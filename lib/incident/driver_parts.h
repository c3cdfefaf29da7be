/* What the driver's two files share. */
#ifndef SF_DRIVER_PARTS_H
#define SF_DRIVER_PARTS_H

#include "lib/base/lock.h"
#include "lib/fence/incident_machine.h"
#include "lib/incident/store.h"

struct driver {
	const struct sf_config *config;
	const char *node;
	double deadline;
	bool in_hook;
};

static inline uint32_t number_of(const char *node)
{
	return (uint32_t)sf_hash(node, strlen(node));
}

static inline bool is_ours(const struct driver *driver, const struct sf_store_entry *entry)
{
	return strcmp(entry->node, driver->node) == 0;
}

/* The hook waits for a lock until that much of its time is left. The watcher comes back in a second. */
static inline int take_lock(const struct driver *driver, enum sf_lock_kind kind, uint32_t number, double left)
{
	return sf_lock(kind, number, driver->in_hook ? SF_MAX(driver->deadline - sf_now() - left, 0) : 0, NULL);
}

struct sf_incident_turn sf_driver_incident_turn(const struct driver *driver, struct sf_incident *incident,
						const struct sf_node_fence *node);
/* An incident from an earlier boot takes that in at every load, until it is saved. */
enum sf_tristate sf_driver_load_incident(const struct driver *driver, const struct sf_store_entry *entry,
					 struct sf_incident *incident, bool *rebooted);
/* Runs the node's machine until it has nothing to do. */
void sf_driver_run_node(const struct driver *driver);

#endif

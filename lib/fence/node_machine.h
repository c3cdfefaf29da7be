/*
 * The life of a node's drain. Each step decides on one event, and fires that event's row. Nothing here reads or changes
 * anything outside.
 */
#ifndef SF_NODE_MACHINE_H
#define SF_NODE_MACHINE_H

#include "lib/fence/node_turn.h"

/* A reading covers the incidents that open within this time after it. */
#define SF_SHARED_SECONDS 10
/* Hooks that end within this time after a reading need no other. */
#define SF_LAST_READING_SECONDS 2

enum sf_node_event {
	SF_NODE_NOTHING,
	SF_NODE_HOOK_SEEN,
	SF_NODE_READING_DUE,
	SF_NODE_WAS_READ,
	SF_NODE_CALL_FAILED,
	SF_NODE_TAKEN_OVER,
	SF_NODE_NO_WORK,
	SF_NODE_INCIDENT_OPENED,
	SF_NODE_INCIDENT_FOLLOWS,
	SF_NODE_DRAIN_DUE,
	SF_NODE_DRAIN_ARRIVED,
	SF_NODE_REASON_DUE,
	SF_NODE_REASON_ARRIVED,
	SF_NODE_NEIGHBOURS_UNKNOWN,
	SF_NODE_HOST_FORBIDS_DOWN,
	SF_NODE_HOST_ALLOWS_DOWN,
	SF_NODE_SAMPLE_STALE,
	SF_NODE_SITE_UNKNOWN,
	SF_NODE_JOBS_UNKNOWN,
	SF_NODE_SLURM_FORBIDS_DOWN,
	SF_NODE_DOWN_DUE,
	SF_NODE_DOWN_ARRIVED,
	SF_NODE_DOWN_WAS_LIFTED,
	SF_NODE_ALL_CLEARED,
	SF_NODE_OPENED_AGAIN,
	SF_NODE_NEVER_DRAINED,
	SF_NODE_LEFTOVERS_UNKNOWN,
	SF_NODE_JOB_STILL_ENDS,
	SF_NODE_JOB_IS_QUIET,
	SF_NODE_CHECK_DUE,
	SF_NODE_SLURMD_LOG_UNREAD,
	SF_NODE_RETURN_POSTPONED,
	SF_NODE_RETRY_DUE,
	SF_NODE_TIMER_UNSAFE,
	SF_NODE_RESTORE_DUE,
	SF_NODE_EARLIER_ARRIVED,
	SF_NODE_RESUME_DUE,
	SF_NODE_RESUME_ARRIVED,
	SF_NODE_OK_DUE,
	SF_NODE_OK_ARRIVED,
	SF_NODE_OK_ARRIVED_FOR_NOW,
	SF_NODE_OTHERS_REASON_AT_RISK,
	SF_NODE_GIVE_BACK_DUE,
	SF_NODE_GIVEN_BACK,
	SF_NODE_OTHERS_REASON_SAFE,
	SF_NODE_EVENTS
};

struct sf_transition sf_node_step(struct sf_node_turn *turn);
/* The phases that the event's row starts from, as bits. */
unsigned sf_node_event_phases(int event);
/* The request that goes with SF_EFFECT_CHANGE_NODE. */
struct sf_slurm_update sf_node_update(const struct sf_node_fence *fence);

/* For a node whose own record is lost, as after a reboot. Call it with each incident, oldest first. */
void sf_node_take_copy(struct sf_node_fence *fence, const struct sf_incident_state *incident,
		       const struct sf_node_drain *copy);

#endif

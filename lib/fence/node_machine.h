/*
 * The life of a node's drain: in service, draining, drained, downed, rebooting, returning, or taken over by the
 * administrator. Nothing here reads or changes anything outside.
 */
#ifndef SF_NODE_MACHINE_H
#define SF_NODE_MACHINE_H

#include "lib/fence/state.h"

enum sf_node_event {
	SF_NODE_TICK,
	SF_NODE_WAS_READ,
	SF_NODE_JOBS_WERE_READ,
	SF_NODE_CLUSTER_WAS_READ,
	SF_NODE_HOST_WAS_CHECKED,
	SF_NODE_REBOOT_WAS_RECORDED,
	SF_NODE_HOST_FAILED, /* to be checked, or to record the reboot */
	SF_NODE_WAS_CHANGED,
	SF_NODE_CALL_FAILED,
};

/* Other jobs that are on the node and have no open incident. */
struct sf_neighbours {
	uint32_t jobs[256];
	size_t n;
	uint32_t only_stuck_job; /* if the cgroups could be listed and one job's were passed over; else 0 */
	bool unknown;            /* there may be more */
	bool own_steps;          /* a stuck job has steps here that are not stuck */
};

void sf_neighbours_add(struct sf_neighbours *neighbours, uint32_t job);

/* What the node's incidents amount to. Those that the administrator has taken over count only where it says so. */
struct sf_node_incidents {
	const struct sf_incident_state *newest_open, *last_gone; /* a stuck step goes before a hung mount */
	const struct sf_incident_state *stuck;                   /* the one sampled last of those that allow DOWN */
	int64_t open, steps;                                     /* taken over or not */
	double hook_at;                                          /* likewise */
	bool collecting;
	bool any_step; /* one of them, taken over or not, is about a stuck step */
};

/* Nodes that are powered down are in neither figure. */
struct sf_cluster_count {
	int64_t nodes;
	int64_t others_fenced; /* or rebooting */
};

/* The steps that the driver takes while it holds the node's lock once. */
struct sf_node_turn {
	struct sf_node_fence *fence;
	const struct sf_config *config;
	const struct sf_incident_state *incidents;
	size_t incident_count;
	double now, jitter;
	bool in_hook, hook_running;
	bool steps_waiting;     /* a stuck step has no incident yet, or an incident cannot be read */
	double waiting_hook_at; /* when the latest hook of those steps began */
	/* What the effects of this turn have brought. */
	const struct sf_slurm_node *reading;
	const struct sf_slurm_jobs *jobs;
	bool one_job_read;                      /* and not the whole job table */
	const struct sf_neighbours *neighbours; /* or NULL */
	struct sf_cluster_count cluster;
	int64_t recent_reboots;    /* within a week */
	const char *failure;       /* with CALL_FAILED and HOST_FAILED */
	const char *check_failure; /* of ResumeCheckProgram; NULL if it passed */
	/* The machine's own. */
	struct sf_node_incidents all;
	double asked_at; /* when the last effect began */
	bool fresh;      /* no call and no check has come between the reading and now */
	bool jobs_allow_down, reboot_recorded, failed;
	double checked_through; /* the check has run for the incidents that were gone by then */
};

struct sf_transition sf_node_step(struct sf_node_turn *turn, enum sf_node_event event);
/* The phases that a row of the table starts from, as bits; 0 past the last row. */
unsigned sf_node_row_phases(int row);

/* For a node whose own record is lost, as after a reboot. Call it with each incident, oldest first. */
void sf_node_take_copy(struct sf_node_fence *fence, const struct sf_incident_state *incident,
		       const struct sf_node_drain *copy);

#endif

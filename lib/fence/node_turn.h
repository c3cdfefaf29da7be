/* What the node's machine and the reboot's machine are given, and what they can ask the driver to do. */
#ifndef SF_NODE_TURN_H
#define SF_NODE_TURN_H

#include "lib/fence/state.h"

enum sf_node_effect {
	SF_EFFECT_NONE,
	SF_EFFECT_FIND_NEIGHBOURS,
	SF_EFFECT_FIND_LEFTOVERS,
	SF_EFFECT_READ_SITE,
	SF_EFFECT_READ_SLURMD_LOG,
	SF_EFFECT_RUN_CHECK,
	SF_EFFECT_CHECK_HOST,
	SF_EFFECT_RECORD_REBOOT,
	SF_EFFECT_READ_NODE,
	SF_EFFECT_READ_JOBS,
	SF_EFFECT_READ_CLUSTER,
	SF_EFFECT_CHANGE_NODE, /* as calls.unanswered says */
	SF_EFFECT_REQUEST_REBOOT,
};

/* The outcome of a call to slurmctld, until the node's machine has taken it in. */
enum sf_call_result { SF_CALL_NONE, SF_CALL_NODE_READ, SF_CALL_NODE_CHANGED, SF_CALL_FAILED };

/* The outcome of a check or a request. */
enum sf_outcome { SF_OUTCOME_UNASKED, SF_OUTCOME_GOOD, SF_OUTCOME_BAD, SF_OUTCOME_UNKNOWN };

/* Other jobs that are on the node and have no open incident. */
struct sf_neighbours {
	uint32_t jobs[256];
	size_t n;
	bool unknown;   /* there may be more */
	bool own_steps; /* a stuck job has steps here that are not stuck */
};

/* What is left on the node of the jobs whose incidents have cleared. */
struct sf_leftovers {
	bool ending;      /* a stuck step's slurmstepd or the job's epilog still runs, or may */
	bool other_steps; /* so does another slurmstepd of the job */
};

/* Nodes that are powered down are in neither figure. */
struct sf_cluster_count {
	int64_t nodes;
	int64_t others_fenced; /* or rebooting */
};

/* What this turn's effects have brought. A pointer is NULL until its effect has run, and again once it is stale. */
struct sf_node_answers {
	const struct sf_slurm_node *node; /* no other call has come since */
	const struct sf_slurm_site *site;
	const struct sf_slurm_jobs *jobs;
	const struct sf_cluster_count *cluster;
	const struct sf_neighbours *neighbours;
	const struct sf_leftovers *leftovers;
	enum sf_outcome slurmd_log, check, host, record, request;
	double checked_through;    /* ResumeCheckProgram ran for the incidents that were gone by then */
	int64_t recent_reboots;    /* within a week */
	const char *check_failure; /* ResumeCheckProgram's */
	const char *failure;       /* of any other effect */
};

/* What the node's incidents amount to. Those that the administrator has taken over count only where it says so. */
struct sf_node_incidents {
	const struct sf_incident_state *newest_open, *last_gone; /* a stuck step goes before a hung mount */
	const struct sf_incident_state *stuck;                   /* the one sampled last of those that allow DOWN */
	int64_t open, steps;                                     /* taken over or not */
	double hook_at;                                          /* likewise */
	bool collecting;
	bool opened_before_reading; /* one of them was there when the node was last read */
};

/* The steps that the driver takes while it holds the node's lock once. */
struct sf_node_turn {
	struct sf_node_fence *fence;
	const struct sf_config *config;
	const struct sf_incident_state *incidents;
	size_t incident_count;
	double now, jitter;
	int64_t date;
	bool in_hook, hook_running;
	bool hook_is_ending;    /* a hook waits only for a last reading of the node */
	bool steps_waiting;     /* a stuck step has no incident yet, or an incident cannot be read */
	double waiting_hook_at; /* when the latest hook of those steps began */
	enum sf_call_result result;
	struct sf_node_answers answers;
	/* The machines' own. */
	struct sf_node_incidents all;
	struct sf_objection objection; /* that goes with the event */
	bool call_has_failed;
};

void sf_neighbours_add(struct sf_neighbours *neighbours, uint32_t job);
/* The most nodes that may be fenced or rebooting when one reboots. */
int64_t sf_most_fenced(const struct sf_config *config, int64_t nodes);

#endif

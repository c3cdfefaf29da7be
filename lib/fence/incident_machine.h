/* The life of one incident: opened, captured, tasks gone, closed. Nothing here reads or changes anything outside. */
#ifndef SF_INCIDENT_MACHINE_H
#define SF_INCIDENT_MACHINE_H

#include "lib/fence/state.h"

enum sf_incident_event {
	SF_INCIDENT_NOTHING,
	/* The driver brings these. */
	SF_INCIDENT_STEP_STUCK,
	SF_INCIDENT_REBOOTED,
	SF_INCIDENT_REBOOTED_LATER, /* after the tasks had gone */
	SF_INCIDENT_COLLECTED,
	SF_INCIDENT_SAMPLED,
	SF_INCIDENT_NO_TASK_LEFT,
	SF_INCIDENT_PUBLISHED,
	SF_INCIDENT_NOTIFIED,
	SF_INCIDENT_REBOOT_FAILURE_TOLD,
	/* The machine decides on these. */
	SF_INCIDENT_LEFT_TO_SLURM,
	SF_INCIDENT_TAKEN_OVER,
	SF_INCIDENT_DRAIN_CHANGED,
	SF_INCIDENT_DRAIN_ENDED,
	SF_INCIDENT_ENDED_ALONE,
	SF_INCIDENT_COLLECTION_DUE,
	SF_INCIDENT_RETAKE_DUE,
	SF_INCIDENT_COUNT_DUE,
	SF_INCIDENT_SAMPLE_DUE,
	SF_INCIDENT_LOG_DUE,
	SF_INCIDENT_MESSAGE_DUE,
	SF_INCIDENT_REBOOT_FAILURE_UNTOLD,
	SF_INCIDENT_PUBLICATION_DUE,
	SF_INCIDENT_ALL_TOLD,
	SF_INCIDENT_EVENTS
};

enum sf_incident_effect {
	SF_INCIDENT_NO_EFFECT,
	/* These four put the node's state into the incident's words, before the incident is saved. */
	SF_INCIDENT_DESCRIBE_INACTION,
	SF_INCIDENT_DESCRIBE_DRAIN,
	SF_INCIDENT_DESCRIBE_TAKEOVER,
	SF_INCIDENT_DESCRIBE_CLOSING,
	SF_INCIDENT_COLLECT,
	SF_INCIDENT_SAMPLE,
	SF_INCIDENT_COUNT_TASKS,
	SF_INCIDENT_PUBLISH,
	SF_INCIDENT_LOG,
	SF_INCIDENT_NOTIFY,
	SF_INCIDENT_TELL_REBOOT_FAILURE,
	SF_INCIDENT_REMOVE,
};

/* The steps that the driver takes while it holds the incident's lock once. */
struct sf_incident_turn {
	struct sf_incident_state *state;
	struct sf_node_drain *drain; /* the incident's copy */
	const struct sf_node_fence *node;
	const struct sf_config *config;
	double now;
	int64_t date;
	bool in_hook, hook_running, time_to_collect;
	double hook_at;            /* with STEP_STUCK: when its hook began, or 0 */
	enum sf_progress progress; /* with COLLECTED and SAMPLED */
	bool waits_unseen;         /* with COLLECTED: a stack was not read, or the killed threads were running */
	bool counted;              /* in this turn */
	bool has_news;             /* for the node's machine, from this turn */
	bool phase_is_new;         /* likewise */
};

/* Fires the event's row. For SF_INCIDENT_NOTHING, the machine decides which event is due. */
struct sf_transition sf_incident_step(struct sf_incident_turn *turn, enum sf_incident_event event);
/* The phases that the event's row starts from, as bits. */
unsigned sf_incident_event_phases(int event);

#endif

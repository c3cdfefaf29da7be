/*
 * An incident: one job that will not end on one node. It lives in the run folder, which cannot hang, and is
 * copied to ReportDir by a child that can be abandoned. Whoever holds SF_LOCK_INCIDENT for its job may change it.
 */
#ifndef SF_INCIDENT_H
#define SF_INCIDENT_H

#include "lib/base/json.h"
#include "lib/kernel/cgroup.h"
#include "lib/slurm/slurm.h"

#define SF_REASON_LIMIT 255

/* What we have done to the node, and what we know of it. */
struct sf_fence {
	char spell[48]; /* see spell.h; empty until we have read the node */
	bool drained;   /* by us */
	bool downed;
	bool released; /* the administrator has taken over */
	bool settled;  /* nothing more will be done */
	bool job_ended;
	bool earlier_known;
	char earlier[SF_REASON_BYTES];
	char reason[SF_REASON_LIMIT + 1];
};

/* When to look again, in seconds since boot. */
struct sf_schedule {
	double ask_at, repair_at, sample_at, publish_at, overwrite_at, captured_at, sampled_at;
	double missed_at; /* when a later hook could not read the node */
	int64_t failures, overwrite_checks, repairs, captures;
	bool had_neighbours, had_steps, held_by_table, held_by_node, hurried;
	bool told_opened, told_cleared, unpublished;
};

struct sf_incident {
	char id[48], node[SF_NAME], host[SF_NAME], boot[40];
	char step[16];    /* the first that was stuck */
	char trigger[16]; /* hook, watcher or epilog */
	int64_t job, uid;
	int64_t opened, killed, cleared; /* epoch seconds; 0 for not yet or unknown */
	double opened_uptime;
	bool partial; /* the evidence is not complete yet */
	bool rebooted;
	char progress[16];
	char action[16], action_text[320];
	struct sf_place place;
	char memory_dir[SF_PATH];
	struct sf_fence fence;
	struct sf_schedule schedule;
	bool unsaved;          /* the last save failed */
	json_object *document; /* holds "steps", "survivors" and "evidence", and the fields above once stored */
};

/* Why an incident opens, or gains a step. */
struct sf_trigger {
	const char *kind, *node;
	uint32_t job, step;
	pid_t process; /* the step's slurmstepd, or the epilog */
	pid_t alias;   /* its id in our own PID namespace, if that is not the host's */
	struct sf_place place;
	int64_t killed;
};

void sf_incident_free(struct sf_incident *incident);

/* Appends the names of the live incidents' folders, oldest first. */
void sf_incident_list(struct sf_names *names);
struct sf_path sf_incident_dir(const struct sf_incident *incident);
int sf_incident_load(const char *name, struct sf_incident *incident, struct sf_err *err);
/* Removes a live folder whose maker died before it stored the incident. */
void sf_incident_sweep(const char *name, uint32_t job);
/* Takes over the document. */
void sf_incident_adopt(json_object *document, struct sf_incident *incident);
/* Brings the document up to date with the struct. */
json_object *sf_incident_document(struct sf_incident *incident);
/* Stores it in the run folder. A failure is logged, and the work goes on. */
void sf_incident_save(struct sf_incident *incident);
void sf_incident_attach(struct sf_incident *incident, const char *name, const char *bytes, size_t length);

/* Finds the job's open incident or makes one, and leaves word of the step for whoever works on it. Never waits long. */
void sf_incident_open(const struct sf_trigger *trigger, struct sf_incident *incident);
/* Takes in the word that was left. Returns whether a hook has run. */
bool sf_incident_take_steps(struct sf_incident *incident);
bool sf_incident_is_epilog(const struct sf_incident *incident);
/* Whether the job has an open incident on the node; with a process, one that covers that process. */
bool sf_incident_covers(const char *node, uint32_t job, pid_t process);
bool sf_incident_has_process(const struct sf_incident *incident, pid_t process);

struct sf_word sf_boot_id(void);

#endif

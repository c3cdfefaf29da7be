/* An incident: one run of a job that will not end on one node, or a mount that hangs there with HungAction=drain. */
#ifndef SF_INCIDENT_H
#define SF_INCIDENT_H

#include "lib/evidence/evidence.h"
#include "lib/fence/state.h"

enum sf_trigger { SF_TRIGGER_HOOK, SF_TRIGGER_WATCHER, SF_TRIGGER_EPILOG, SF_TRIGGER_HUNG };

/* A step, or an epilog, that should have ended. It opens an incident or joins one. */
struct sf_stuck_step {
	enum sf_trigger trigger; /* who has found it */
	char node[SF_NAME];
	int64_t job, id;
	int64_t process; /* its slurmstepd, or the epilog */
	struct sf_place place;
	int64_t killed, found; /* dates; killed may be 0 */
	double found_at;
};

struct sf_incident_step {
	enum sf_trigger trigger;
	int64_t id, process;
};

/* Reading the stacks of the unreadable ones again would only leave more children behind. */
enum sf_survivor_kind { SF_SURVIVOR_TASK, SF_SURVIVOR_DAEMON, SF_SURVIVOR_UNREADABLE, SF_SURVIVOR_KINDS };

/* The hung finding that an incident is about, or that its job was part of before it stuck. */
struct sf_incident_hung_mount {
	int64_t number, since;        /* as in sf_hung_mount; 0 if there is none */
	char jobs[160];               /* "801,809", or as many as fit */
	char related[4 * SF_ID_SIZE]; /* the incidents at the other end of the story, with commas between them */
};

struct sf_incident {
	struct sf_incident_state state;
	char node[SF_NAME], host[SF_NAME], boot[40];
	enum sf_trigger trigger;
	int64_t uid; /* or -1 */
	struct sf_place place;
	char memory_dir[SF_PATH];
	struct SF_VEC(struct sf_incident_step) steps;
	struct sf_pids survivors[SF_SURVIVOR_KINDS];
	bool survivors_complete; /* the sample that listed them had time for every thread */
	double captured_at, last_step_at;
	char action_text[480], reboot_text[480]; /* the ACTION and REBOOT rows of its report */
	struct sf_incident_hung_mount hung_mount;
	struct sf_evidence evidence;
	struct sf_node_drain drain;
};

/* Leaves the incident fit to be loaded into again. */
void sf_incident_free(struct sf_incident *incident);

/* Makes an incident with no steps yet. Its id carries that date. */
void sf_incident_begin(struct sf_incident *incident, const struct sf_stuck_step *step, int64_t id_date);
/* Brings the parts of the state that follow from the evidence up to date. */
void sf_incident_sum_up(struct sf_incident *incident);
/* What happened and whose fault it was, for the owners of its jobs. */
struct sf_line sf_incident_owner_text(const struct sf_incident *incident);
/* Returns false without memory. */
bool sf_incident_add_step(struct sf_incident *incident, const struct sf_stuck_step *step);
bool sf_incident_has_process(const struct sf_incident *incident, int64_t process);

#endif

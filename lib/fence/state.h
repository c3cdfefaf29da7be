/*
 * What the two machines remember. A time whose name ends in "_at" or "_through" is in seconds since boot, and 0 means
 * never. A date is in seconds since the epoch, and is only shown: the clock behind it can be set back.
 */
#ifndef SF_FENCE_STATE_H
#define SF_FENCE_STATE_H

#include "lib/evidence/cause.h"
#include "lib/evidence/progress.h"
#include "lib/evidence/server.h"
#include "lib/fence/ration.h"
#include "lib/slurm/slurm.h"

#define SF_REASON_SIZE 256
#define SF_ID_SIZE 48
#define SF_MOST_RESUMES 3 /* within a day; a node that needs more is flapping */

enum sf_action {
	SF_ACTION_PENDING,
	SF_ACTION_NONE,
	SF_ACTION_DRAINED,
	SF_ACTION_DOWNED,
	SF_ACTION_TAKEN_OVER,
	SF_ACTION_RESTORED,
	SF_ACTION_RESUMED
};

/* The ACTION row of a report. */
struct sf_note {
	enum sf_action action;
	char text[320];
};

enum sf_incident_phase { SF_INCIDENT_OPENED, SF_INCIDENT_CAPTURED, SF_INCIDENT_TASKS_GONE, SF_INCIDENT_CLOSED };

struct sf_incident_state {
	enum sf_incident_phase phase;
	char id[SF_ID_SIZE], step[16]; /* the first step that stuck */
	int64_t job, steps;
	int64_t opened, killed, cleared; /* dates */
	int64_t lasted;                  /* seconds from the kill, or else from the opening, until the tasks had gone */
	double opened_at, hook_at, gone_at; /* opened_at is 0 after a reboot */
	bool partial, rebooted, job_ended, admin_took_over;
	bool hung; /* it is about a mount or device that hangs while its jobs run; they count as gone once it answers */
	/* What the evidence says. */
	const struct sf_cause *cause;
	char brief[200];
	enum sf_progress progress;
	bool users_place;             /* it waits for a mount that root has not made */
	enum sf_server_state servers; /* the worst of the file servers that it waits for; "answers" if there is none */
	int64_t captures;
	double sampled_at, sample_at;
	/* What people have been told. */
	struct sf_note note;
	char reason[SF_REASON_SIZE];
	bool unpublished, logged, told_opened, told_cleared, told_reboot_failed;
	int64_t published_revision; /* of the drain, as ReportDir has it */
	double publish_at, notify_at;
};

enum sf_node_phase {
	SF_NODE_IN_SERVICE,
	SF_NODE_DRAINING,
	SF_NODE_DRAINED,
	SF_NODE_DOWNED,
	SF_NODE_REBOOTING,
	SF_NODE_RETURNING,
	SF_NODE_TAKEN_OVER
};

enum sf_node_effect {
	SF_NODE_NO_EFFECT,
	SF_NODE_FIND_NEIGHBOURS,
	SF_NODE_RUN_CHECK,
	SF_NODE_CHECK_HOST,
	SF_NODE_RECORD_REBOOT,
	/* The rest are calls to slurmctld. */
	SF_NODE_READ,
	SF_NODE_READ_JOBS,
	SF_NODE_READ_CLUSTER,
	SF_NODE_SEND_DRAIN,
	SF_NODE_SEND_DOWN,
	SF_NODE_SEND_REASON,
	SF_NODE_SEND_REBOOT,
	SF_NODE_SEND_OK,
	SF_NODE_SEND_EARLIER,
	SF_NODE_SEND_RESUME,
};

/* A drain has at most one reboot that slurmctld has accepted. */
enum sf_reboot {
	SF_REBOOT_NONE,
	SF_REBOOT_PLANNED, /* it waits until the reports in ReportDir say so */
	SF_REBOOT_SENT,
	SF_REBOOT_ACCEPTED,
	SF_REBOOT_FAILED,
	SF_REBOOT_DONE,
};

/* One stretch of time out of service. Each of its incidents keeps a copy, which is all that outlasts a reboot. */
struct sf_node_drain {
	char id[SF_ID_SIZE]; /* of the incident that began it */
	int64_t revision;
	enum sf_node_phase phase;
	bool drained, downed;          /* by us */
	bool earlier_known;            /* Slurm cannot have overwritten somebody's reason before we read it */
	bool lifts_itself;             /* it found the node in service, and has been only for hung mounts */
	bool resume_refused;           /* the incidents have cleared, and something has spoken against RESUME */
	double missed_at;              /* when a hook ended before the node had been read for it */
	int64_t ended_job, ended_date; /* a stuck job that slurmctld says has ended */
	struct sf_note note;
	enum sf_reboot reboot;
	char reboot_note[240];         /* the REBOOT row of a report */
	char reason[SF_REASON_SIZE];   /* stored before it is sent */
	char previous[SF_REASON_SIZE]; /* which the node still has if that one never arrived */
	char earlier[SF_REASON_BYTES]; /* the node's reason before ours */
};

/* Whose reason the node had when it was last read. */
enum sf_seen { SF_SEEN_NOTHING, SF_SEEN_IN_SERVICE, SF_SEEN_OTHERS, SF_SEEN_SLURMS, SF_SEEN_OUTDATED, SF_SEEN_OURS };

/* What stands against DOWN, as far as the node itself shows. */
enum sf_obstacle {
	SF_OBSTACLE_UNDECIDED,
	SF_OBSTACLE_HUNG,
	SF_OBSTACLE_SETTING,
	SF_OBSTACLE_CAUSE,
	SF_OBSTACLE_NOT_STUCK,
	SF_OBSTACLE_NEIGHBOURS,
	SF_OBSTACLE_NONE
};

struct sf_node_fence {
	struct {
		double asked_at, at; /* slurmctld has made the reading between the two */
		enum sf_seen reason;
		bool drain, busy;
	} seen;
	struct {
		struct sf_ration ration;
		enum sf_node_effect unanswered; /* a change that may or may not have arrived */
		int64_t failures;
		double retry_at, recheck_at;
	} calls;
	struct {
		enum sf_obstacle obstacle;
		int64_t neighbours;
		bool own_steps;
		double ask_at, sample_wanted_at, done_at;
	} down;
	struct {
		bool obstructed;
		int64_t tries, looks;
		double try_at, began_at; /* the next try, and the one that is under way */
		double expires_at;       /* of the answers that a plan rests on */
		double sent_at, look_at;
	} reboot;
	/* A new drain starts the four above afresh, and keeps the rest. */

	/* slurmstepd overwrites the reason soon after each hook has ended. */
	struct {
		double hook_at, check_at;
		int64_t checks_left;
	} overwrite;
	/* Incidents that opened before that time belong to the administrator. */
	struct {
		double through;
		struct sf_note note;
	} takeover;
	/* Incidents whose tasks had gone by that time may close, but for the one that kept the node drained then. */
	struct {
		double through;
		char except[SF_ID_SIZE];
		struct sf_note note;
	} closing;
	double resumed_at[SF_MOST_RESUMES]; /* oldest first */
	bool from_copy; /* the drain is an incident's copy, which may be out of date, and the node has not been read
			   since */
	struct sf_node_drain drain;
};

/* Which row of a machine's table has fired, and what the driver has to do about it. */
struct sf_transition {
	int row;      /* or -1 for none */
	bool changed; /* the state must be saved before the effect */
	int effect;
};

#endif

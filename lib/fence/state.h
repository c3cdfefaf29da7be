/*
 * What the three machines remember. A time whose name ends in "_at" or "_through" is in seconds since boot, and 0 means
 * never. A date is in seconds since the epoch.
 */
#ifndef SF_FENCE_STATE_H
#define SF_FENCE_STATE_H

#include "lib/causes/diagnosis.h"
#include "lib/evidence/progress.h"
#include "lib/fence/objection.h"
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

enum sf_incident_phase { SF_INCIDENT_OPENED, SF_INCIDENT_CAPTURED, SF_INCIDENT_TASKS_GONE, SF_INCIDENT_CLOSED };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by subject */
struct sf_incident_state {
	enum sf_incident_phase phase;
	char id[SF_ID_SIZE], step[16]; /* the first step that stuck */
	int64_t job, steps;
	int64_t opened, killed, cleared; /* dates */
	int64_t lasted;                  /* seconds from the kill, or else from the opening, until the tasks had gone */
	double opened_at, hook_at, gone_at; /* opened_at is 0 after a reboot */
	bool partial, rebooted, admin_took_over;
	bool hung; /* it is about a mount or device that hangs while its jobs run; they count as gone once it answers */
	/* What the evidence says. */
	const struct sf_cause *cause;
	char brief[200];
	char keys[180];     /* the part of that which names the place */
	int64_t hung_since; /* the date since which its mount has hung, or 0 */
	enum sf_progress progress;
	bool users_place;              /* it waits for a mount that root has not made */
	enum sf_server_answer servers; /* of the file servers that it waits for */
	bool awaits_server;            /* it is unmeasured because one of them may only be slow */
	int64_t captures, retakes;     /* retakes: how many more may follow one that did not see every wait */
	double sampled_at, sample_at;
	/* What people have been told. */
	enum sf_action action;
	char reason[SF_REASON_SIZE];
	int64_t drain_revision; /* of its copy of the node's drain */
	bool unpublished, logged, told_opened, told_cleared, told_reboot_failed;
	double publish_at, notify_at;
};

enum sf_node_phase {
	SF_NODE_FREE, /* stepfence does not hold the node */
	SF_NODE_DRAINING,
	SF_NODE_DRAINED,
	SF_NODE_RETURNING,  /* all incidents have cleared */
	SF_NODE_WAITING,    /* to try the return again */
	SF_NODE_GIVING_BACK /* the node is someone else's, and slurmstepd is about to overwrite their reason */
};

/* A drain has at most one reboot that slurmctld has accepted. */
enum sf_reboot_phase {
	SF_REBOOT_NONE,
	SF_REBOOT_PLANNED, /* it waits until the reports in ReportDir say so */
	SF_REBOOT_SENT,
	SF_REBOOT_ACCEPTED,
	SF_REBOOT_FAILED,
	SF_REBOOT_DONE,
	SF_REBOOT_SCHEDULED, /* only the checks that cost a call are left */
	SF_REBOOT_CHECKING,
	SF_REBOOT_DONE_LATE,
};

/* One stretch of time out of service. Each of its incidents keeps a copy, which is all that outlasts a reboot. */
struct sf_node_drain {
	int64_t revision; /* rises with every change to this struct */
	enum sf_node_phase phase;
	enum sf_reboot_phase reboot;
	bool drained, downed;          /* by us */
	bool earlier_known;            /* Slurm cannot have overwritten somebody's reason before we read it */
	bool found_in_service;         /* and Slurm has not drained it since */
	int64_t in_service_date;       /* when a reading last showed the node in service */
	int64_t resume_date;           /* of somebody's ResumeAfter, by slurmctld's clock; or 0 */
	int64_t ended_job, ended_date; /* a stuck job that slurmctld says has ended */
	struct sf_objection objection; /* to the next change of the node */
	struct sf_objection reboot_objection;
	char reason[SF_REASON_SIZE];   /* stored before it is sent */
	char previous[SF_REASON_SIZE]; /* which the node still has if that one never arrived */
	char earlier[SF_REASON_BYTES]; /* the node's reason before ours */
};

/* Whose reason the node had when it was last read. */
enum sf_seen { SF_SEEN_NOTHING, SF_SEEN_IN_SERVICE, SF_SEEN_OTHERS, SF_SEEN_SLURMS, SF_SEEN_OUTDATED, SF_SEEN_OURS };

enum sf_change {
	SF_CHANGE_NONE,
	SF_CHANGE_DRAIN,
	SF_CHANGE_DOWN,
	SF_CHANGE_REASON,
	SF_CHANGE_OK,
	SF_CHANGE_EARLIER,
	SF_CHANGE_RESUME,
};

enum sf_ending {
	SF_ENDING_UNDRAINED,
	SF_ENDING_MARKED_OK,
	SF_ENDING_RESTORED,
	SF_ENDING_RESUMED,
	SF_ENDING_RESUMED_AFTER_HANG,
	/* With these, the node is someone else's. */
	SF_ENDING_ADMIN_RESUMED,
	SF_ENDING_ADMIN_RELABELLED,
	SF_ENDING_REASON_LOST,
	SF_ENDING_INVALID,
};

/* How a drain has ended. It is kept until the incidents have taken it in, and the next drain may have begun by then. */
struct sf_drain_end {
	double through;
	enum sf_ending ending;
	enum sf_action done;           /* before the end: none, drained or downed */
	struct sf_objection objection; /* to RESUME; or only a detail, which is the other's reason */
};

struct sf_node_fence {
	struct {
		double at;
		int64_t date; /* by slurmctld's clock */
		enum sf_seen reason;
		bool drain, down;
		bool forbids_down;
	} seen;
	struct {
		struct sf_ration ration;
		enum sf_change unanswered; /* it may or may not have arrived */
		int64_t failures;
		double retry_at, recheck_at;
	} calls;
	struct {
		int64_t tries;
		double try_at;
		double quiet_since; /* no daemon and no epilog of a stuck job has been seen since then */
	} resume;
	struct {
		int64_t tries;
		double try_at;
		double since; /* when the checks began, the plan's last sample was taken, or the request was sent */
	} reboot;
	struct {
		double ask_at; /* 0 after slurmctld has objected, until a reading gives reason to ask again */
		bool own_steps;
		double sent_at;
	} down;
	double sample_wanted_at; /* the stuck jobs are to be sampled again unless they have been since */
	/* slurmstepd overwrites the reason soon after each hook has ended. */
	struct {
		double hook_seen_at;
		bool awaited;
	} overwrite;
	struct sf_drain_end takeover;       /* for the incidents that opened before its time */
	struct sf_drain_end closing;        /* for the incidents whose tasks had gone by its time */
	double resumed_at[SF_MOST_RESUMES]; /* oldest first */
	bool from_copy;                     /* the drain is an incident's copy, and the node has not been read since */
	struct sf_node_drain drain;
};

bool sf_incident_is_open(const struct sf_incident_state *state);
/* These two say what the node's machine has decided, whether or not the incident has taken it in. */
bool sf_incident_is_taken_over(const struct sf_incident_state *state, const struct sf_node_fence *node);
bool sf_incident_is_done(const struct sf_incident_state *state, const struct sf_node_fence *node);
/* Whether the node is out of service for stepfence's incidents, or is about to be. */
bool sf_node_is_held(enum sf_node_phase phase);

/* The row that a machine has fired, and what the driver has to do about it. */
struct sf_transition {
	int event;    /* or 0 for none */
	bool changed; /* the state must be saved before the effect */
	int effect;
};

/* For the tables, in which a row starts from a set of phases. */
#define SF_PHASE(phase) (1U << (phase))
#define SF_SAME_PHASE (-1)

#endif

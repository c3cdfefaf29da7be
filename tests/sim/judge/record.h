/* What the judge has seen so far. */
#ifndef SIM_JUDGE_RECORD_H
#define SIM_JUDGE_RECORD_H

#include "tests/sim/judge/judge.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The figures of docs/architecture.md, each with a second for slurmctld's whole seconds. */
#define SHARED_SECONDS 11  /* a reading covers the steps that stick this soon after it */
#define TRUSTED_SECONDS 10 /* and an overwrite that comes this soon */
#define PROMPT_SECONDS 3   /* from a hook's end to its overwrite, and from its last reading to its end */
#define CALL_SECONDS 23
#define DAY 86400

/* The conditions under which a node may stay out of service after its incidents. Each ends when the node is back. */
enum stays_out {
	OUT_FOR_SOMEONE = 1,   /* someone else has drained it, or has taken an incident over */
	OUT_UNREAD = 2,        /* slurmstepd overwrote its reason long after the last reading */
	OUT_LATE_DRAIN = 4,    /* slurmstepd drained it late, or for a step that stepfence could not store in time */
	OUT_STALE_REPORT = 8,  /* it rebooted while ReportDir did not have its reason */
	OUT_FLAPPING = 16,     /* it has been resumed three times within a day */
	OUT_POWER_DOWN = 32,   /* it is to be powered down */
	OUT_SCRIPT_FAILED = 64 /* an epilog has failed on it */
};

struct reading {
	double at; /* or 0 */
	int process;
	struct model_node node;
	int outside_resumes, outside_reasons;
};

struct action_record {
	bool is_untold; /* an attempt */
	int owed_by;    /* the process that has got slurmctld's answer */
	int teller;     /* the process that has yet to record that it has told; or -1 if it could not */
	int boot;
};

struct node_record {
	/* Other people. */
	int outside_resumes, outside_reasons;
	double resumed_at, relabelled_at, requested_at;
	struct {
		char reason[MODEL_REASON]; /* empty if nobody holds the node */
		double at, read_at;
		double lost_at; /* to an overwrite that stepfence could not foresee */
		int64_t resume_date;
		bool unseen; /* it was overwritten within a moment of a reading, so nobody could see it */
		bool owed;   /* stepfence has read it, and must leave it on the node */
	} hold;
	unsigned stays_out;
	double out_since; /* when it was last in service */
	/* stepfence. A reading is kept once the process that made it has written the node's file. */
	struct reading last, kept;
	bool last_is_unspent; /* no other call has followed it */
	bool drain_was_kept;  /* the node had DRAIN at the kept reading, or has since got it by an answered call */
	bool drain_was_answered;
	char others_reason[MODEL_REASON];    /* the last that was read */
	char stale_reasons[2][MODEL_REASON]; /* the last two of ours from a drain that was taken over or forgotten */
	double first_drained_at;             /* when our DRAIN last took it out of service */
	double drained_at, downed_at, table_read_at, log_read_at, log_unreadable_at;
	int table_reader, found_alone, passed_check; /* processes */
	bool only_hangs;                             /* no step has stuck since a reading showed it in service */
	bool table_read_in_service, resume_unanswered;
	double resumes[3], sent_resumes[3]; /* oldest first: those that it knows of, and all */
	int resumer, changer;
	double changed_at, put_back_at;
	int calls; /* since the node last had no incident */
	double budget, earned, budget_at;
	bool may_start_afresh;
	struct action_record actions[ACTIONS];
};

/* What the samples whose results were kept have shown of an incident's steps. */
struct seen {
	double sampled_at;
	bool servers_answer;
	double stuck_until; /* when one last showed anything else; NEVER while the last allows DOWN */
};

struct sample_record {
	int process;
	unsigned steps;
	enum pace pace;
	bool servers_answer;
	double at;
};

struct incident_record {
	int node;
	char id[64];
	unsigned steps;
	int64_t hang;
	double stored_at, last_step_at;
	double opened_at; /* at the earliest: when the process that opened it began */
	struct seen seen;
	int boot; /* in which it opened */
	bool in_run, cleared, seen_empty;
	int forbidden; /* the process that read someone's change while the incident was open; or 0 */
	int told_opened, told_cleared, told_reboot_failed;
	bool may_repeat; /* a message's record was lost */
	int teller;
	struct {
		bool there, cleared, partial, planned, finished;
		bool follows_takeover;
		int writer; /* a process that began before a change need not know of it */
		double at;
		char reason[256];
	} report; /* in ReportDir */
};

struct records {
	struct node_record nodes[HOST_NODES];
	struct sample_record samples[DEEPEST + 1]; /* that are not kept yet, by the depth of their process */
	double failure_at;
	struct {
		double counted_at;
		bool was_alone; /* by the look that came before the count */
		int counted;
		double recorded_at[64], asked_at[64]; /* for each boot */
	} reboot;
	int incident_count;
	struct incident_record incidents[MOST_INCIDENTS];
};

extern struct records records;

#define EACH_INCIDENT(one) \
	for (struct incident_record *one = records.incidents; one < records.incidents + records.incident_count; one++)
#define COPY(to, from) copy_text(to, sizeof(to), from)

void copy_text(char *to, size_t size, const char *from);
bool starts(const char *text, const char *prefix);
bool is_our_reason(const char *reason);
bool is_slurms_reason(const char *reason);
bool is_stale_reason(int node, const char *reason);
void note_stale_reason(struct node_record *record, const char *reason);
/* Whether the reason is that text, with only slurmctld's additions after it. */
bool has_reason(const char *reason, const char *text);
/* id may be followed by the rest of a reason. */
struct incident_record *incident_named(int node, const char *id);
struct incident_record *incident_in(int node, const char *reason);
/* Whether someone else resumed or relabelled the node while the step's job had an incident there. */
bool is_left_to_admin(const struct step *step);
bool is_hang_left_to_admin(const struct incident_record *incident);
/* Whether the step is stuck and stepfence had it in store at that time. */
bool was_known(const struct step *step, double time);
/* Whether someone else's reason keeps the node out of service, and stepfence could know that. */
bool is_held(int node);

/* Invariants 1 and 3, for any change. reason may be NULL. */
void judge_any_change(int node, const char *reason);
void judge_actions_kept(int node, bool written);
void judge_down(int node);
void judge_resume(int node, bool answered);
/* For a RESUME, or for a timer that leads to one. */
void judge_job_has_gone(int node, const char *change);
void judge_script_failures(int node, const char *change);
bool is_flapping(const double resumes[3]);
void add_resume(double resumes[3]);
const struct step *first_step(const struct incident_record *incident);
bool cause_allows_down(const struct incident_record *incident);
bool may_be_downed_for(const struct step *step);
const char *missing_reboot(int node);

#endif

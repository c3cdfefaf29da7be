/* Findings, and the one way from the checks' results to their opening and closing. Nothing here reads anything. */
#ifndef SF_FINDING_H
#define SF_FINDING_H

#include "lib/findings/kinds.h"
#include "lib/jobs/job.h"

/* What a check says of a condition that holds. The job's owner can read all of a job's. */
struct sf_finding_text {
	char node[SF_NAME]; /* for a finding of the node, which has no job to name the node */
	char cause[16], evidence[1024], advice[256];
	char message[640]; /* for the owner; for a finding of the node, what syslog gets at its end */
	int64_t revision;  /* syslog hears again of an open finding whose revision has changed */
	bool silences;     /* a job's output may be on what hangs, so no message goes out while the finding is open */
	bool only_here;    /* no other node is likely to see it, so this one tells the owner even in a large job */
};

struct sf_check_result {
	enum sf_finding_kind kind;
	int64_t key;                 /* tells apart the node's findings of one kind */
	bool certain;                /* it need not last for FindingHold */
	struct sf_finding_text text; /* without evidence, the finding keeps the text that it has */
	char kernel_log[1024];       /* lines for syslog alone, when the finding opens */
	char *details;               /* a JSON object with more fields for NotifyProgram, from malloc; or NULL */
};

/* One round of checks, on one job or on the node. A kind that is in neither part stays as it is. */
struct sf_check_results {
	struct SF_VEC(struct sf_check_result) holding;
	bool over[SF_FINDING_KINDS]; /* but for those that hold */
};

enum sf_announcement { SF_UNANNOUNCED, SF_LOGGED, SF_ANNOUNCED };
enum sf_message { SF_MESSAGE_NONE, SF_MESSAGE_DUE, SF_MESSAGE_DONE };

/* It is stored as it stands, so any change to it needs a new number. */
#define SF_FINDING_LAYOUT 3

struct sf_finding {
	uint32_t layout;
	enum sf_finding_kind kind;
	int64_t key, job_started;
	int64_t opened; /* a date */
	double opened_at;
	bool open;
	enum sf_announcement opening, closing; /* to the administrator */
	int64_t logged_revision;
	enum sf_message message;
	int32_t tries; /* to send that */
	double retry_at;
	struct sf_finding_text text;
	char details[20480];
};

/* Those of one job, open and closed, or those of the node. SF_FREE releases them. */
struct sf_findings {
	struct sf_finding *at;
	size_t n, room;
	bool unsaved; /* the run folder has refused them */
};

/* For how long a check's condition has held. Starts zeroed. */
struct sf_hold {
	double since; /* or 0 */
	int misses;
};

/* Adds a check's answer to the results, once it counts. Takes over result->details. */
void sf_results_add(struct sf_check_results *results, const struct sf_check_result *result, enum sf_tristate holds,
		    struct sf_hold *hold, int64_t finding_hold);
void sf_results_free(struct sf_check_results *results);
/* Whether one more answer of yes would count. */
bool sf_hold_has_lasted(const struct sf_hold *hold, int64_t finding_hold);

/* Opens and closes findings by the results. job is NULL for the node. */
void sf_findings_take(struct sf_findings *findings, const struct sf_job *job, const struct sf_check_results *results);
/* The first of that kind, or one that is all zero. */
const struct sf_finding *sf_finding_of(const struct sf_findings *findings, enum sf_finding_kind kind);

#endif

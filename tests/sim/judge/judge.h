/*
 * The judge of a history. It sees the world, and the calls that stepfence makes, and includes nothing of stepfence's.
 * Its functions end the program if an invariant of docs/architecture.md does not hold. Each exception is a condition of
 * the world, has a name in record.h, and ends with that condition.
 */
#ifndef SIM_JUDGE_H
#define SIM_JUDGE_H

#include "tests/sim/world.h"

void judge_reset(void);

/* What happens outside stepfence. Each is called just after the change, unless it says otherwise. */
void judge_outside_resume(int node);
void judge_outside_reason(int node);
void judge_outside_request(int node); /* for a reboot or a power-down */
void judge_outside_down(int node);    /* for the reboot of a node that was not drained */
void judge_outside_failure(void);     /* of another node */
void judge_script_failure(int node, bool has_drained);
void judge_overwrite(const struct step *step); /* just before */
void judge_boot(void);
void judge_hook_end(const struct step *step);

/* stepfence's calls to slurmctld. All but the first are called when the request arrives. */
enum change { CHANGE_DRAIN, CHANGE_DOWN, CHANGE_REASON, CHANGE_RESUME };

void judge_call(int node);
/* The process crashed or ran out of time just before it. */
void judge_unsent_call(int node);
void judge_reading(int node);
void judge_table_reading(int node);
void judge_cluster_count(void);
void judge_change(int node, enum change change, const char *reason, int64_t resume_after, bool answered);
void judge_own_resume(int node); /* once it has taken effect */
void judge_reboot_request(int node);

/* What NotifyProgram must hear of. An attempt is a call that may have left the host. */
enum action { ACTION_DOWN, ACTION_REBOOT, ACTION_RESUME, ACTION_REFUSAL, ACTIONS };

void judge_attempt(int node, enum action action);
void judge_answer(int node, enum action action);
void judge_action_event(int node, const char *event, bool heard);

/* What stepfence is told on the host. steps has a bit for each step's number. */
void judge_neighbours(int node, bool surely_none);
void judge_sample(unsigned steps, enum pace pace, bool servers_answer);
void judge_count(int node, const char *id, bool surely_empty);
void judge_check(int node, bool passed);
void judge_log_reading(int node, bool readable);
void judge_reboot_record(void);

/* The fields of incident.json that docs/formats.md describes. */
struct report {
	int node;
	const char *id, *action, *reboot, *reason;
	unsigned steps;
	int64_t hang; /* the finding that it is about, or 0 */
	bool cleared, rebooted, partial;
	bool finished; /* a watcher that starts after a reboot leaves it in ReportDir */
	int64_t lasted_seconds;
};

/* What stepfence writes. An answer that it could not write down is lost to it, as after a crash. */
void judge_node_file(int node, bool written);
void judge_incident_file(const struct report *report, bool written);
void judge_incident_removal(int node, const char *id);
void judge_publication(const struct report *report);
void judge_notification(const struct report *report, const char *event);

/* These give what has yet to happen once the faults have stopped, or NULL: while steps are stuck, and after. */
const char *judge_fenced(void);
const char *judge_returned(void);

#endif

/* Drain or down, and whose reason a node carries. Nothing here reads or changes anything. */
#ifndef SF_DECIDE_H
#define SF_DECIDE_H

#include "lib/config/config.h"
#include "lib/evidence/progress.h"

struct sf_facts {
	int64_t node_action;
	bool epilog;
	enum sf_progress progress;
	bool neighbours; /* another job has a step here, an epilog, or a place in the controller's records */
	bool job_ended;
	bool confirmed; /* the controller has just said, after our DRAIN, that the node is empty */
};

/* Every choice but the first and the last means DRAIN, and says why. */
enum sf_choice {
	SF_LEAVE,
	SF_BY_SETTING,
	SF_FOR_EPILOG,
	SF_NOT_STUCK,
	SF_FOR_NEIGHBOURS,
	SF_JOB_RUNS,
	SF_IN_DOUBT,
	SF_DOWN,
};

enum sf_choice sf_decide(const struct sf_facts *facts);

/* Whether Slurm itself wrote this reason for a step that would not end. */
bool sf_reason_is_stock(const char *reason);
/* Whether the node's reason is the one that we sent. Slurm may have added that the node does not respond. */
bool sf_reason_is(const char *reason, const char *sent);

struct sf_reason_parts {
	const char *tag, *step, *what, *id, *earlier;
	int64_t job;
};

/* One ASCII line of at most 255 bytes. The description gives way first, and then the earlier reason. */
void sf_reason_compose(const struct sf_reason_parts *parts, char reason[256]);

#endif

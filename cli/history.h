/* What a site's job records and incidents say about a cap and a timeout. */
#ifndef SF_HISTORY_H
#define SF_HISTORY_H

#include "common/json.h"

/* One job on one node. */
struct sf_past_job {
	int64_t id, uid, cpus, peak;
	bool capped; /* it was refused, so it may have wanted any number more */
};

struct sf_history {
	struct SF_VEC(struct sf_past_job) jobs;
	int64_t damaged, exits;
	double slowest_exit;
};

/* Takes in one line of a *.jsonl file, or counts it as damaged. */
void sf_history_add_record(const char *line, struct sf_history *history);
/* Reads every *.jsonl and incident in dir and below it. */
int sf_history_read(const char *dir, struct sf_history *history, struct sf_err *err);

/* Adds "cap": the lowest that would have refused at most percent of the jobs. Null, with "cap_note", if unsure. */
void sf_history_advise_cap(struct sf_history *history, double percent, json_object *advice);

#endif

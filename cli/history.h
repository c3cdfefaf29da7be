/* What a site's job records and incidents say about a cap and a timeout. */
#ifndef SF_HISTORY_H
#define SF_HISTORY_H

#include "lib/base/json.h"

/* One job on one node. */
struct sf_past_job {
	int64_t id, uid, cpus, peak;
	bool capped; /* the site's cap refused it, so it may have wanted any number more */
	double exit_seconds;
};

struct sf_history {
	struct SF_VEC(struct sf_past_job) jobs;
	struct SF_VEC(int64_t) hung; /* the ids of jobs whose incident was a hang */
	int64_t damaged, exits;
	double slowest_exit;
};

void sf_history_free(struct sf_history *history);

/* Takes in one line of a *.jsonl file, or counts it as damaged. */
void sf_history_add_record(const char *line, struct sf_history *history);
/* Reads every *.jsonl and incident in dir and below it. */
int sf_history_read(const char *dir, struct sf_history *history, struct sf_err *err);

/* Adds the jobs' exits to those of the incidents, once all is read. */
void sf_history_count_exits(struct sf_history *history);
/* Adds "cap": the lowest that would have refused at most percent of the jobs. Null, with "cap_note", if unsure. */
void sf_history_advise_cap(struct sf_history *history, double percent, json_object *advice);

#endif

/* Reading a site's job records and incidents, for "stepfence advise". */
#ifndef SF_HISTORY_H
#define SF_HISTORY_H

#include "cli/advise/past_jobs.h"
#include "lib/base/json.h"

#define SF_MOST_PARTITIONS 1024

struct sf_history {
	struct sf_past_jobs jobs;
	struct sf_names partitions;  /* a record's number for its partition is one more than the index here */
	struct SF_VEC(int64_t) hung; /* the ids of jobs whose incident was a hang; sorted */
	int64_t damaged, exits;
	int64_t sampled; /* records whose peak can lack a burst */
	double slowest_exit;
	json_object *skipped;
	bool no_memory;
};

void sf_history_free(struct sf_history *history);

/* Takes in one line of a *.jsonl file, or counts it as damaged. */
int sf_history_add_record(const char *line, size_t length, struct sf_history *history, struct sf_err *err);
/* Each path is a folder, in and below which every incident and *.jsonl is read, or a file of records. */
int sf_history_read(char *const *paths, int count, struct sf_history *history, struct sf_err *err);

#endif

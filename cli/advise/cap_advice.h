/* From a site's job records to the lines of stepfence.conf that set its cap. */
#ifndef SF_CAP_ADVICE_H
#define SF_CAP_ADVICE_H

#include "cli/advise/history.h"
#include "cli/advise/needs.h"

#define SF_MOST_HITS 100
#define SF_MOST_USER_LINES 16

struct sf_partition_cap {
	const char *name;
	struct sf_pair pair;
	int64_t jobs;
};

struct sf_user_cap {
	uint32_t uid;
	struct sf_pair pair;
	int64_t jobs;
};

struct sf_hit {
	struct sf_past_job job;
	int64_t excess;
};

struct sf_cap_advice {
	int64_t jobs;
	struct sf_line refusal; /* why the records give no cap; the rest is then zero */
	struct sf_pair general;
	struct sf_partition_cap partitions[SF_MOST_PARTITIONS]; /* those that need a higher cap */
	size_t partition_count;
	struct sf_user_cap users[SF_MOST_USER_LINES]; /* likewise; their lines come last */
	size_t user_count;
	int64_t hit_count;
	struct sf_hit hits[SF_MOST_HITS + 1]; /* the worst first */
};

/* Finds the lowest cap that would have refused at most percent of the jobs. advice starts zeroed. */
int sf_advise_cap(struct sf_history *history, double percent, struct sf_cap_advice *advice, struct sf_err *err);

#endif

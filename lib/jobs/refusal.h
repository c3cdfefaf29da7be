/* The cap finding. The watcher and the plugin share it, since a job can hit its cap and end within a second. */
#ifndef SF_REFUSAL_H
#define SF_REFUSAL_H

#include "lib/jobs/census.h"

/* Whether the job has met its cap, and no finding says so yet. */
bool sf_refusal_is_new(const struct sf_job *job);
/* Opens the finding and words the message to the user. */
void sf_refusal_open(struct sf_job *job, const struct sf_census *census, int64_t host_cpus);

/* Counts a login that pam_stepfence has refused, and opens the adoption finding. */
void sf_refusal_count_login(struct sf_job *job, int64_t sessions, int64_t most);

#define SF_REFUSED_WORDS \
	"New ones are refused (\"Resource temporarily unavailable\"); nothing was killed, and more memory will not help."

/* Who holds a job's PIDs when it meets a limit. */
struct sf_holders {
	char brief[256], advice[256]; /* for the administrator */
	char words[320];              /* for the owner */
};

/* Also sets the job's shape. */
struct sf_holders sf_holders_of(struct sf_job *job, const struct sf_census *census, int64_t limit, int64_t host_cpus);

#define SF_NODE_ADVICE \
	"Have the largest jobs start fewer processes at a time, lower their cap, or raise kernel.pid_max and kernel.threads-max."

/* Whether the node's reserve has refused the job, and its owner has no message about that yet. */
bool sf_refusal_by_node_is_new(const struct sf_job *job);
/* Opens the job's node finding, or brings it up to date. */
void sf_refusal_open_node(struct sf_job *job, const struct sf_host *host);

#endif

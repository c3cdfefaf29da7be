/* A node's answer to "stepfence why": one line of JSON. The job's owner could forge it, so the reader trusts nothing.
 */
#ifndef SF_RANK_ANSWER_H
#define SF_RANK_ANSWER_H

#include "lib/ranks/rank.h"

/* In the run folder. A question is "JOB.NODE\n". */
#define SF_WHY_SOCKET "why"
#define SF_ANSWER_BYTES_OF_RANK 256
#define SF_MOST_ANSWER_BYTES ((size_t)(SF_MOST_RANKS_OF_NODE + 64) * SF_ANSWER_BYTES_OF_RANK)

/* Shortens the stacks until the answer fits into SF_ANSWER_BYTES_OF_RANK for each rank, or for 64 if there are fewer.
 */
void sf_answer_write(const struct sf_ranks *ranks, struct sf_buf *line);
void sf_answer_write_failure(const char *reason, struct sf_buf *line);
/* Appends the ranks of the node with that index, and sets the node's reply. */
void sf_answer_read(const char *line, size_t length, size_t node, struct sf_ranks *ranks);

#endif

/* What the log lines of filesystems, drivers and slurmd say about a hang. */
#ifndef SF_CLUES_H
#define SF_CLUES_H

#include "lib/evidence/server.h"

#define SF_MOST_CAUSES 40

/* What the lines about one cause amount to. */
struct sf_clue {
	const struct sf_cause *cause;
	int64_t last_line; /* its number among the clues, or 0 if there is none */
	bool grave;        /* a line says that something hangs, and none that it has recovered */
	int urgency;       /* of the line that gave the rest */
	struct sf_server server;
	char silent[8][2 * SF_NAME]; /* the servers that have not recovered, latest first */
	bool recovered;              /* all of them have */
	char device[SF_NAME];
	int64_t xid; /* or 0 */
	struct sf_line note, advice;
};

/* Starts zeroed. */
struct sf_clues {
	struct sf_clue of_cause[SF_MOST_CAUSES];
	int64_t lines;
	char step[32]; /* that Slurm has last given up on, and when */
	int64_t given_up;
};

/* For a line of any log, under any prefix. Returns whether it is a clue. */
bool sf_clues_read_line(struct sf_clues *clues, const char *line);
/* For this node's own log. Only the start of a message counts, because further on the kernel quotes users' names. */
void sf_clues_read_kernel_log(struct sf_clues *clues, const char *log);

/* NVIDIA's action for it, as a sentence or two. */
const char *sf_xid_advice(int64_t xid);

/* These give NULL if there is no such line. The best clue is a grave one, then a specific one, then the latest. */
const struct sf_clue *sf_clues_about(const struct sf_clues *clues, const struct sf_cause *cause);
const struct sf_clue *sf_clues_best(const struct sf_clues *clues);
/* The same among the filesystems and the block layer. */
const struct sf_clue *sf_clues_best_of_storage(const struct sf_clues *clues);

#endif

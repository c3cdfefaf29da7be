/* What the log lines about one cause say of a hang. */
#ifndef SF_CLUE_H
#define SF_CLUE_H

#include "lib/causes/server.h"

#define SF_HOST_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Starts zeroed. */
struct sf_clue {
	int64_t lines; /* that show trouble */
	bool grave;    /* a line says that something hangs, and none that it has recovered */
	int urgency;   /* of the line that gave the rest */
	struct sf_server server;
	char silent[8][2 * SF_NAME]; /* the servers that have not recovered, latest first */
	bool recovered;              /* all of them have */
	char device[SF_NAME];
	int64_t xid;   /* or 0 */
	char step[32]; /* that Slurm has last given up on, and when */
	int64_t given_up;
	struct sf_line note, advice;
	/* Times are in seconds, on whichever clock the log has; 0 if it has none. */
	double now; /* of the line that is being read */
	double noted_at, timed_out_at;
};

/* rest follows the pattern's source. */
typedef void sf_clue_reader(const char *line, const char *rest, struct sf_clue *clue);

/* A line must hold the source, and after it one of the words, if there are any. The first pattern that fits counts. */
struct sf_log_pattern {
	const char *source, *words;
	sf_clue_reader *read; /* or NULL */
};

#define SF_LOG_PATTERNS(...) ((const struct sf_log_pattern[]){ __VA_ARGS__, { 0 } })

/* For a line of any log, under any prefix. Returns whether a pattern fits. */
bool sf_clue_read_line(const struct sf_log_pattern *patterns, const char *line, struct sf_clue *clue);
/* For this node's own log. Only the start of a message counts, because further on the kernel quotes users' names. */
void sf_clue_read_kernel_log(const struct sf_log_pattern *patterns, const char *log, double since,
			     struct sf_clue *clue);

/* For the patterns. A server's name may go on after a space, with an address. SF_SERVER_UNKNOWN says that it is back.
 */
sf_clue_reader sf_clue_is_grave;
void sf_clue_note_server(struct sf_clue *clue, const char *name, enum sf_server_answer answer);

#endif

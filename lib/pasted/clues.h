/* What the log lines in saved text say, for all the causes. */
#ifndef SF_CLUES_H
#define SF_CLUES_H

#include "lib/evidence/evidence.h"

/* Starts zeroed. The arrays follow the table of causes. */
struct sf_clues {
	struct sf_clue of_cause[SF_MOST_CAUSES];
	int64_t last_line[SF_MOST_CAUSES], lines; /* the lines that are clues are numbered from 1 */
};

/* Returns whether the line is a clue. */
bool sf_clues_read_line(struct sf_clues *clues, const char *line);
/* Whether a line says that something hangs, and none that it has recovered. */
bool sf_clues_are_grave(const struct sf_clues *clues);
/* Lets the lines add to what the stacks show, or name the cause where those show little. */
void sf_clues_add_to(const struct sf_clues *clues, struct sf_evidence *evidence);

#endif

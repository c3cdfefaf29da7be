/* The parts of "stepfence why". All but the carrier run in a child that has started libslurm. */
#ifndef SF_WHY_H
#define SF_WHY_H

#include "lib/base/json.h"
#include "lib/ranks/groups.h"
#include "lib/slurm/job_parts.h"

/* srun keeps a line whole only if it is short. A task prints "NODE " and then a piece of the answer. */
#define SF_PIECE_BYTES 800
/* The pieces of its first and last line. */
#define SF_PIECE_HELLO "hello"
#define SF_PIECE_END "end"

/* carrier.c: the step's task. It starts no process, so it also runs in a job that is at its cap. Returns an exit
 * status. */
int sf_why_carry(const char *job);

/* step.c: fills ranks with the running parts' nodes, and with the answers that come in time. */
int sf_why_ask_nodes(const struct sf_config *config, const struct sf_job_parts *parts, struct sf_ranks *ranks,
		     struct sf_err *err);

/* What the command prints. */
struct sf_why_view {
	const char *job; /* as the user has named it */
	bool names_step;
	const char *state; /* in Slurm's words */
	struct sf_line verdict, file, server, next;
	struct sf_lines notes;
	const struct sf_ranks *ranks;
	struct sf_comparison comparison;
	struct sf_rank_groups groups;
};

/* verdict.c: these put into words a comparison, and a job that does not run. */
void sf_why_word_comparison(struct sf_why_view *view);
void sf_why_word_idle_job(const struct sf_job_parts *parts, struct sf_why_view *view);
const char *sf_suspicion_name(enum sf_suspicion suspicion);
/* Empty if it is not known. */
const char *sf_why_node_of(const struct sf_why_view *view, const struct sf_rank *rank);

/* view.c */
void sf_why_print(const struct sf_why_view *view, bool stacks);
void sf_why_print_json(const struct sf_why_view *view);

#endif

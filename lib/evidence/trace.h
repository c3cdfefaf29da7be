/* Finding waits in saved text of any length and under any prefix: stacks, the output of ps, and log lines. */
#ifndef SF_TRACE_H
#define SF_TRACE_H

#include "lib/evidence/clues.h"
#include "lib/evidence/groups.h"

/* Adds every stack to groups, and ranks them. Memory does not grow with the input. */
int sf_trace_read(FILE *in, struct sf_groups *groups, struct sf_clues *clues, struct sf_err *err);

#endif

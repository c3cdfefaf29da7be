/* Finding stacks in saved text of any length: /proc/PID/stack, sysrq-w and hung-task output, under any prefix. */
#ifndef SF_TRACE_H
#define SF_TRACE_H

#include "lib/evidence/groups.h"

/* Adds every stack to groups, and ranks them. Memory does not grow with the input. */
int sf_trace_read(FILE *in, struct sf_groups *groups, struct sf_err *err);

#endif

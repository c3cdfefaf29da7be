/* Tasks that cannot end only because a tracer, such as strace or gdb, holds them. The node is healthy then. */
#ifndef SF_TRACER_H
#define SF_TRACER_H

#include "lib/kernel/cgroup.h"
#include "lib/kernel/procfs.h"

struct sf_traced {
	int64_t held, others;  /* tasks */
	struct sf_task tracer; /* of one that is held */
};

/* Adds the tasks of one step to the counts. Never blocks. */
void sf_traced_count(const struct sf_place *place, uint32_t step, pid_t stepd, struct sf_traced *traced);
bool sf_traced_are_all(const struct sf_traced *traced);

#endif

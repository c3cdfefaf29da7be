/* Which node the hook may change. Slurm does not tell it, and a wrong name would drain somebody else's node. */
#ifndef SF_NODE_NAME_H
#define SF_NODE_NAME_H

#include "lib/base/util.h"

/* Takes the name only from what root wrote, and fails if none of that is certain. */
int sf_node_name(uint32_t job, uint32_t step, pid_t stepd, char node[SF_NAME], struct sf_err *err);

#endif

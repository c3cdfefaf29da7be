/* Which nodes this host is, before any step has said so. */
#ifndef SF_NODE_NAMES_H
#define SF_NODE_NAMES_H

#include "lib/base/file.h"
#include "lib/config/config.h"

/* Appends the node that each of those slurmds serves. Reads slurm.conf in a child, and makes no call. */
int sf_slurm_node_names(const struct sf_config *config, const struct sf_pids *slurmds, struct sf_names *names,
			struct sf_err *err);

#endif

/* The host's CPUs, from hwloc. Loading takes up to seconds on a large host, so the watcher does it once for all. */
#ifndef SF_TOPOLOGY_H
#define SF_TOPOLOGY_H

#include "lib/base/util.h"

struct sf_topology {
	int64_t sockets, cores, cpus, threads_per_core;
	char model[SF_NAME];
};

int sf_topology_load(struct sf_topology *topology, struct sf_err *err);

#endif

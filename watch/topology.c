/* Keeps the CPU topology in the run folder up to date, for the plugin and the watcher. */
#include "watch/watch.h"

#include "lib/base/log.h"
#include "lib/kernel/topology.h"

#define TOPOLOGY_SECONDS 120

static int publish_topology(void *unused, struct sf_err *err)
{
	struct sf_topology topology;

	(void)unused;
	if (sf_topology_load(&topology, err) < 0)
		return -1;
	return sf_host_publish(topology.cpus, topology.threads_per_core, err);
}

void sf_watch_topology(pid_t slurmd)
{
	static pid_t read_for = -1;
	static double quiet_until;
	struct sf_err err;

	if (slurmd == read_for)
		return;
	if (sf_child_launch(SF_POOL_DEVICE, TOPOLOGY_SECONDS, publish_topology, NULL, &err) < 0)
		sf_log_rarely(&quiet_until, "%s", err.text);
	else
		read_for = slurmd;
}

/* The watcher's loop. */
#include "watch/watch.h"

#include "common/child.h"
#include "common/detach.h"
#include "common/lock.h"
#include "common/log.h"
#include "common/spawn.h"
#include "common/topology.h"
#include "incident/archive.h"

#include <poll.h>

#define CONFIG_SECONDS 30
#define PULSE_SECONDS 20
/* Enough for slurmd to restart. */
#define LINGER_SECONDS 30

static int publish_topology(void *unused, struct sf_err *err)
{
	struct sf_topology topology;

	(void)unused;
	if (sf_topology_load(&topology, err) < 0)
		return -1;
	return sf_host_publish(topology.cpus, topology.threads_per_core, err);
}

/* Sleeps, unless the parent dies. */
static bool parent_lives(int pulse, double seconds)
{
	struct pollfd broken = { .fd = pulse };

	return poll(&broken, 1, (int)(SF_MAX(seconds, 0.01) * 1000)) <= 0;
}

static bool is_due(double *when, double interval)
{
	if (sf_now() < *when)
		return false;
	*when = sf_now() + interval;
	return true;
}

void sf_watch_work(int pulse, bool detached)
{
	struct sf_watcher watcher = { 0 };
	double config_due = 0, look_due = 0, pulse_due = 0, slurmd_seen = -LINGER_SECONDS;
	struct sf_err err;

	if (sf_child_start(SF_POOL_DEVICE, 120, publish_topology, NULL, &err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
	sf_settle_config(&watcher.config, true);
	sf_archive_recover(&watcher.config);
	config_due = sf_now() + CONFIG_SECONDS;
	for (double started = sf_now();;) {
		size_t jobs;

		if (is_due(&config_due, CONFIG_SECONDS))
			sf_settle_config(&watcher.config, false);

		bool full = is_due(&look_due, (double)watcher.config.watch_interval - 0.05);

		if (full || watcher.host.cpus <= 0)
			sf_host_read(&watcher.host);

		double pause = sf_watch_jobs(&watcher, full, &jobs);
		bool incidents = sf_watch_incidents(&watcher.config);

		sf_child_reap();
		if (detached && full && sf_host_slurmd())
			slurmd_seen = sf_now();
		if (detached && full && !jobs && !incidents && sf_now() - slurmd_seen > LINGER_SECONDS &&
		    sf_now() - started > 2) {
			/* These came from a plugstack.conf line that may be gone. */
			sf_file_remove(sf_roots.run, "plugstack");
			return;
		}
		if (is_due(&pulse_due, PULSE_SECONDS) && write(pulse, ".", 1) < 0)
			pulse_due = 0;
		if (!parent_lives(pulse, pause))
			break;
	}
	if (detached && sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

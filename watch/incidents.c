/* The process that follows up incidents. */
#include "watch/watch.h"

#include "lib/incident/driver.h"
#include "lib/incident/store.h"
#include "watch/follower.h"

static double drive(const struct sf_config *config)
{
	return sf_drive_from_watcher(config) ? 1 : 0;
}

bool sf_watch_incidents(const struct sf_config *config)
{
	static struct sf_follower follower = { "stepfence-fence", SF_POOL_FENCE, .round = drive };
	SF_FREE struct sf_store_entries entries = { 0 };

	if (sf_follower_runs(&follower))
		return true;
	sf_store_list_steps(&entries);
	sf_store_list_incidents(&entries);
	/* After a reboot, no step has yet said which node this is, and NodeName= needs that. */
	if (entries.n && !sf_file_exists(sf_roots.run, "node"))
		sf_publish("node", entries.at->node, NULL);
	if (entries.n)
		sf_follower_start(&follower, config);
	return entries.n;
}

/* In slurmd: publish what only slurmd knows, and start the watcher. */
#include "spank/plugin.h"

#include "lib/base/file.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/jobs/spawn.h"

void sf_slurmd_start(int argc, char **argv)
{
	struct sf_config config;
	struct sf_err err;
	char pid[24];

	sf_settings_load(&config, NULL, argc, argv);
	SF_SET(pid, "%d\n", getpid());
	if (sf_publish("slurmd", pid, &err) < 0)
		sf_log(LOG_ERR, "%s; jobs will run without a cap", err.text);
	/* Never released: a slurmd that forks into the background inherits it. See sf_slurmd_pid. */
	sf_lock_shared(SF_LOCK_SLURMD, 0);
	if (sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

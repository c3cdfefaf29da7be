/* In slurmd: publish what only slurmd knows, and start the watcher. */
#include "spank/plugin.h"

#include "lib/base/file.h"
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
	if (sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

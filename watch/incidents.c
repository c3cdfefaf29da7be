/* The process that follows up incidents. Its waits for slurmctld must not hold up the caps. */
#include "watch/watch.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/config/deadline.h"
#include "lib/incident/driver.h"
#include "lib/incident/store.h"

#include <signal.h>
#include <sys/prctl.h>

#define CONFIG_SECONDS 30

static void follow(struct sf_config config, pid_t worker)
{
	prctl(PR_SET_NAME, "stepfence-fence");
	sf_child_close_all(-1, -1);
	/* An orphan finishes its round first, so that it leaves no change half made. */
	for (double loaded = 0; getppid() == worker; sf_sleep(1)) {
		if (loaded == 0 || sf_now() - loaded > CONFIG_SECONDS) {
			sf_config_load_with_deadline(&config, false);
			loaded = sf_now();
		}
		if (!sf_drive_from_watcher(&config))
			return;
		sf_child_reap();
	}
}

bool sf_watch_incidents(const struct sf_config *config)
{
	static pid_t follower;
	SF_FREE struct sf_store_entries entries = { 0 };
	pid_t worker = getpid();

	if (follower > 0 && kill(follower, 0) == 0)
		return true;
	follower = 0;
	sf_store_list_steps(&entries);
	sf_store_list_incidents(&entries);
	if (!entries.n)
		return false;
	follower = fork();
	if (follower == 0) {
		follow(*config, worker);
		_exit(0);
	}
	if (follower < 0)
		sf_log(LOG_ERR, "cannot follow up incidents: %m");
	return true;
}

#include "watch/follower.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/config/deadline.h"

#include <signal.h>
#include <sys/prctl.h>

#define CONFIG_SECONDS 30

static void follow(const struct sf_follower *follower, struct sf_config config, pid_t worker)
{
	double loaded = 0, next = 0;

	prctl(PR_SET_NAME, follower->name);
	sf_child_close_all(-1, -1);
	/* An orphan finishes its round first, so that it leaves no change half made. */
	for (; getppid() == worker; sf_sleep(SF_MIN(next - sf_now(), 1))) {
		if (sf_now() < next)
			continue;
		if (loaded == 0 || sf_now() - loaded > CONFIG_SECONDS) {
			sf_config_load_with_deadline(&config, false);
			loaded = sf_now();
		}

		double pause = follower->round(&config);

		if (pause <= 0)
			return;
		next = sf_now() + pause;
		sf_child_reap();
	}
}

bool sf_follower_runs(struct sf_follower *follower)
{
	if (follower->pid <= 0 || kill(follower->pid, 0) < 0)
		follower->pid = 0;
	return follower->pid;
}

void sf_follower_start(struct sf_follower *follower, const struct sf_config *config)
{
	pid_t worker = getpid();

	follower->pid = fork();
	if (follower->pid == 0) {
		follow(follower, *config, worker);
		_exit(0);
	}
	if (follower->pid < 0)
		sf_log(LOG_ERR, "cannot start %s: %m", follower->name);
}

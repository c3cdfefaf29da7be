#include "watch/follower.h"

#include "lib/base/log.h"
#include "lib/config/deadline.h"

#include <sys/prctl.h>

#define CONFIG_SECONDS 30

/* An orphan finishes its round first, so that it leaves no change half made. */
static int follow(void *data, struct sf_err *err)
{
	const struct sf_follower *follower = data;
	struct sf_config config = *follower->config;
	double pause = 0, config_due = 0;

	(void)err;
	prctl(PR_SET_NAME, follower->name);
	while (sf_child_pause(pause)) {
		if (sf_now() >= config_due) {
			sf_config_load_with_deadline(&config, false);
			config_due = sf_now() + CONFIG_SECONDS;
		}
		if ((pause = follower->round(&config)) <= 0)
			break;
	}
	return 0;
}

bool sf_follower_runs(struct sf_follower *follower)
{
	struct sf_err err;

	if (sf_child_collect(&follower->child, 0, NULL, &err) == SF_CHILD_FAILED) {
		sf_log(LOG_ERR, "%s; the watcher starts another %s", err.text, follower->name);
		follower->has_failed = true;
	}
	return follower->child;
}

void sf_follower_start(struct sf_follower *follower, const struct sf_config *config)
{
	static double quiet_until;
	struct sf_err err;

	follower->config = config;
	follower->has_failed = false;
	follower->child = sf_child_start(follower->pool, SF_STILL_SECONDS, follow, follower, 0, &err);
	if (!follower->child)
		sf_log_rarely(&quiet_until, "cannot start %s: %s", follower->name, err.text);
}

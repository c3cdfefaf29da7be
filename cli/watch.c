/* stepfence watch */
#include "cli/cli.h"

#include "lib/base/log.h"
#include "lib/jobs/identity.h"
#include "watch/watch.h"

/* A step's start waits for this. */
#define LOOK_UP_SECONDS 3

static int look_up(const char *entry)
{
	struct sf_config config;
	struct sf_err err;

	sf_log_use(sf_log_to_syslog);
	if (sf_identity_look_up_entry(entry, LOOK_UP_SECONDS, &config, &err) == 0)
		return SF_EXIT_OK;
	sf_log(LOG_ERR, "job %s: %s", entry, err.text);
	return SF_EXIT_FAILURE;
}

static int run(const struct sf_call *call)
{
	bool detached = sf_call_option(call, "detach");

	if (geteuid() != 0)
		return sf_call_fail("the watcher must run as root");
	if (sf_call_option(call, "look-up"))
		return look_up(sf_call_option(call, "look-up"));
	if (detached)
		sf_log_use(sf_log_to_syslog);
	return sf_watch(detached);
}

const struct sf_command sf_command_watch = {
	.name = "watch",
	.operands = "",
	.summary = "Run the node's watcher. The plugin and stepfence-unkillable start it for you.",
	.run = run,
	.options = { { "detach", NULL, "log to syslog, and end when there is no slurmd, job or incident" },
		     { "look-up", "JOB.NODE",
		       "for the plugin: only find out which lines of stepfence.conf apply to that job" } },
};

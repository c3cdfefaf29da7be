/* stepfence watch */
#include "cli/cli.h"

#include "lib/base/log.h"
#include "watch/watch.h"

static int run(const struct sf_call *call)
{
	bool detached = sf_call_option(call, "detach");

	if (geteuid() != 0)
		return sf_call_fail("the watcher must run as root");
	if (detached)
		sf_log_use(sf_log_to_syslog);
	return sf_watch(detached);
}

const struct sf_command sf_command_watch = {
	.name = "watch",
	.operands = "",
	.summary = "Run the node's watcher. The plugin and the hook do this for you.",
	.run = run,
	.options = { { "detach", NULL, "log to syslog, and end when there is no slurmd, job or incident" } },
};

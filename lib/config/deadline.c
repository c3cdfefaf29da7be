#include "lib/config/deadline.h"

#include "lib/base/child.h"
#include "lib/base/log.h"

#define CONFIG_SECONDS 2

struct loading {
	struct sf_config config;
	bool loud;
};

static int load(void *data, struct sf_err *err)
{
	struct loading *loading = data;

	sf_config_load(&loading->config, loading->loud ? sf_config_log_complaint : NULL);
	return loading->config.unreadable ? sf_fail(err, "it cannot be read") : 0;
}

void sf_config_load_with_deadline(struct sf_config *config, bool loud)
{
	struct loading loading = { .loud = loud };
	struct sf_err err;

	if (sf_child_run(SF_POOL_CONFIG, CONFIG_SECONDS, load, &loading, sizeof(loading), &err) == 0) {
		*config = loading.config;
	} else if (!config->watch_interval) {
		sf_log(LOG_ERR, "%s: %s; using the defaults, and never downing the node", sf_roots.config, err.text);
		sf_config_defaults(config);
		config->node_action = SF_NODE_ACTION_DRAIN;
		sf_config_read_published(config, NULL);
	}
}

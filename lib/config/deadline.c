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

	sf_config_load(&loading->config,
		       &(struct sf_config_query){ .complain = loading->loud ? sf_config_log_complaint : NULL });
	return loading->config.unreadable ? sf_fail(err, "%s", loading->config.first_problem.text) : 0;
}

void sf_config_load_with_deadline(struct sf_config *config, bool loud)
{
	struct loading loading = { .loud = loud };
	struct sf_err err;

	if (sf_child_run(SF_POOL_CONFIG, CONFIG_SECONDS, load, &loading, sizeof(loading), &err) == 0) {
		*config = loading.config;
		return;
	}
	if (!config->watch_interval) {
		sf_config_defaults(config);
		sf_config_read_plugstack(config, NULL, NULL);
	}
	if (loud && !loading.config.unreadable)
		sf_config_log_complaint(err.text);
	config->problems = 1;
	config->first_problem = err;
	sf_config_soften(config);
}

#include "lib/config/deadline.h"

#include "lib/base/child.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"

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

static int try_dir(void *data, struct sf_err *err)
{
	const char *dir = data;

	if (sf_dir_ensure(dir, 0755, err) < 0 || sf_file_replace(dir, ".probe", "\n", 1, SF_FILE_PRIVATE, err) < 0)
		return -1;
	sf_file_remove(dir, ".probe");
	return 0;
}

static int try_spare(void *data, struct sf_err *err)
{
	char parent[SF_PATH];

	SF_SET(parent, "%.*s", (int)(strrchr(data, '/') - (char *)data), (char *)data);
	return sf_dir_ensure(parent, 0700, err) < 0 ? -1 : try_dir(data, err);
}

void sf_settle_run_dir(const struct sf_config *config)
{
	static char spare[SF_PATH];
	char host[SF_NAME] = "";
	struct sf_err err;

	if (try_dir((char *)sf_roots.run, &err) == 0)
		return;
	sf_log(LOG_ERR, "%s", err.text);
	gethostname(host, sizeof(host) - 1);
	SF_SET(spare, "%s/.run-%s", config->report_dir, host);
	if (sf_child_run(SF_POOL_STORE, 1, try_spare, spare, 0, &err) == 0)
		sf_roots.run = spare;
	else
		sf_log(LOG_ERR, "%s", err.text);
}

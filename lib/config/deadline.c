#include "lib/config/deadline.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/config/copies.h"

#define CONFIG_SECONDS 2

struct loading {
	struct sf_config config;
	bool loud;
};

/* The file that the child is at. Only a process that keeps the copies has this. */
static struct sf_path *current;

void sf_config_keep_copies(void)
{
	current = sf_shared_new(sizeof(*current));
}

static struct sf_path copy_file(const char *path)
{
	SF_SET(current->text, "%s", path);
	sf_config_copy_renew(path);
	return *current;
}

static int load(void *data, struct sf_err *err)
{
	struct loading *loading = data;

	sf_config_load(&loading->config,
		       &(struct sf_config_query){ .complain = loading->loud ? sf_config_log_complaint : NULL,
						  .locate = current ? copy_file : NULL });
	if (current)
		current->text[0] = '\0';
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
	if (current && current->text[0])
		sf_config_copy_refuse(current->text);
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

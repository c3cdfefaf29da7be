#include "lib/config/deadline.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/config/copies.h"

#define CONFIG_SECONDS 2

struct loading {
	struct sf_config config;
	bool loud, copies;
};

/* Shared with the keeper's child. */
static struct copying {
	pid_t keeper;
	struct sf_path current;              /* the file that the child is at, unless that is on the system's disk */
	uint64_t local[SF_CONFIG_FILES + 1]; /* the hashes of those that were. A slow read of one means only load. */
} * copying;

void sf_config_keep_copies(void)
{
	if ((copying = sf_shared_new(sizeof(*copying))))
		copying->keeper = getpid();
}

static struct sf_path copy_file(const char *path)
{
	const uint64_t hash = sf_hash(path, strlen(path));
	uint64_t *slot = copying->local;
	struct sf_path same;

	while (*slot && *slot != hash && slot < copying->local + SF_CONFIG_FILES)
		slot++;
	SF_SET(same.text, "%s", path);
	SF_SET(copying->current.text, "%s", *slot == hash ? "" : path);
	if (sf_config_copy_renew(path)) {
		*slot = hash;
		copying->current.text[0] = '\0';
	}
	return same;
}

static int load(void *data, struct sf_err *err)
{
	struct loading *loading = data;

	sf_config_load(&loading->config,
		       &(struct sf_config_query){ .complain = loading->loud ? sf_config_log_complaint : NULL,
						  .locate = loading->copies ? copy_file : NULL });
	if (loading->copies)
		copying->current.text[0] = '\0';
	return loading->config.unreadable ? sf_fail(err, "%s", loading->config.first_problem.text) : 0;
}

void sf_config_load_with_deadline(struct sf_config *config, bool loud)
{
	struct loading loading = { .loud = loud, .copies = copying && copying->keeper == getpid() };
	struct sf_err err;

	if (sf_child_run(SF_POOL_CONFIG, CONFIG_SECONDS, load, &loading, sizeof(loading), &err) == 0) {
		*config = loading.config;
		return;
	}
	if (loading.copies && copying->current.text[0])
		sf_config_copy_refuse(copying->current.text);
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

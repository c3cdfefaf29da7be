/* The settings as the plugin sees them. Configless Slurm ships only plugstack.conf, so keys may stand there too. */
#include "spank/plugin.h"

#include "lib/base/log.h"
#include "lib/config/copies.h"
#include "lib/jobs/spawn.h"
#include "lib/jobs/identity.h"

#include <dlfcn.h>
#include <slurm/slurm.h>

/* A little more than "stepfence watch --look-up" allows itself. */
#define LOOK_UP_SECONDS 4

static void join_arguments(int argc, char **argv, struct sf_buf *line)
{
	for (int i = 0; i < argc; i++)
		sf_buf_printf(line, "%s ", argv[i]);
}

/* For "stepfence selftest": the setting that this daemon really has, whatever slurm.conf says by now. */
static void publish_hook(void)
{
	const slurm_conf_t *conf = dlsym(RTLD_DEFAULT, "slurm_conf");

	if (conf)
		sf_publish("hook", conf->unkillable_program ? conf->unkillable_program : "", NULL);
}

void sf_settings_load(struct sf_config *config, const struct sf_job_identity *identity, int argc, char **argv)
{
	const char *slurm_conf = getenv("SLURM_CONF");
	SF_FREE struct sf_buf line = { 0 };

	join_arguments(argc, argv, &line);
	sf_config_load_with(config, sf_buf_text(&line),
			    &(struct sf_config_query){ .identity = identity,
						       .complain = sf_config_log_complaint,
						       .locate = sf_config_copy_of });
	/* Callers write to the same folder next, and report what is wrong with it. */
	sf_publish("plugstack", sf_buf_text(&line), NULL);
	if (slurm_conf)
		sf_publish("slurm_conf", slurm_conf, NULL);
	publish_hook();
}

static void add_number(struct sf_job_identity *identity, enum sf_selector selector, unsigned id)
{
	char number[16];

	SF_SET(number, "%u", id);
	sf_identity_add(identity, selector, number);
}

/* These come from the job's credential, which slurmctld has signed. */
static void add_ids(spank_t spank, uid_t uid, struct sf_job_identity *identity)
{
	gid_t gid, *gids = NULL;
	int count = 0;

	add_number(identity, SF_SELECTOR_USER, uid);
	if (spank_get_item(spank, S_JOB_GID, &gid) == ESPANK_SUCCESS)
		add_number(identity, SF_SELECTOR_GROUP, gid);
	spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &gids, &count);
	for (int i = 0; gids && i < count; i++)
		add_number(identity, SF_SELECTOR_GROUP, gids[i]);
}

/* "stepfence advise" groups the records by this. No setting depends on it, so the job's own word will do. */
static void name_partition(spank_t spank, const struct sf_job_identity *identity, struct sf_job *job)
{
	if (identity->complete & SF_SELECTS(PARTITION))
		SF_SET(job->partition, "%s", sf_buf_text(&identity->names[SF_SELECTOR_PARTITION]));
	else if (spank_getenv(spank, "SLURM_JOB_PARTITION", job->partition, sizeof(job->partition)) != ESPANK_SUCCESS)
		job->partition[0] = '\0';
	sf_plain(job->partition);
}

void sf_settings_load_for_job(spank_t spank, struct sf_job *job, struct sf_config *config, int argc, char **argv)
{
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	SF_FREE struct sf_buf line = { 0 };
	const struct sf_config_query query = { .identity = &identity, .locate = sf_config_copy_of };
	struct sf_name entry = sf_job_entry(job->id, job->node);

	sf_identity_set(&identity, SF_SELECTOR_NODE, job->node);
	sf_settings_load(config, &identity, argc, argv);
	if (config->undecided) {
		join_arguments(argc, argv, &line);
		add_ids(spank, job->uid, &identity);
		sf_identity_load(entry.text, &identity);
		sf_config_load_with(config, sf_buf_text(&line), &query);
	}
	if (config->undecided && sf_identity_save(entry.text, &identity, NULL) == 0) {
		sf_spawn_look_up(entry.text, LOOK_UP_SECONDS);
		sf_identity_load(entry.text, &identity);
		sf_config_load_with(config, sf_buf_text(&line), &query);
	}
	if (config->undecided)
		sf_log(LOG_WARNING,
		       "it is not known yet which lines of %s apply to job %u, so its cap is only observed for now",
		       sf_roots.config, job->id);
	name_partition(spank, &identity, job);
}

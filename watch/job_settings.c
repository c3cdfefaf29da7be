/*
 * Brings running jobs up to date with stepfence.conf, after it has changed. Also for a job whose selectors could not be
 * judged when it started, because slurmctld or the name service did not answer.
 */
#include "watch/job_memory.h"

#include "lib/base/log.h"
#include "lib/config/copies.h"
#include "lib/jobs/identity.h"

#define LOOK_UP_SECONDS 20
#define ERRAND_SECONDS 60
#define FIRST_PAUSE 5.0
/* A looser cap is never taken back, so an edit counts only if the file is still the same after this time. */
#define SETTLE_SECONDS 5

static struct sf_names due;
static uint32_t fingerprint; /* that the worker has read */

static int follow(struct sf_job *job, void *data, struct sf_err *err)
{
	const bool was_undecided = job->undecided;

	(void)err;
	if (job->id)
		sf_job_follow_settings(job, data);
	if (was_undecided && !job->undecided)
		sf_log(LOG_NOTICE, "job %u on %s now has its settings, with CapMode=%s", job->id, job->node,
		       sf_cap_modes[job->limits.mode]);
	return 0;
}

static void update_job(const char *entry, double look_up_seconds)
{
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	struct sf_config config;
	struct sf_word uid;

	if (sf_job_read(entry, &job, NULL) < 0)
		return;
	sf_identity_load(entry, &identity);
	sf_identity_set(&identity, SF_SELECTOR_NODE, job.node);
	if (!identity.names[SF_SELECTOR_USER].length && SF_SET(uid.text, "%u", job.uid))
		sf_identity_add(&identity, SF_SELECTOR_USER, uid.text);
	/* Only the groups that the old file named have been looked up. */
	if (job.fingerprint != fingerprint)
		identity.complete &= ~SF_SELECTS(GROUP);
	sf_config_load(&config, &(struct sf_config_query){ .identity = &identity, .locate = sf_config_copy_of });
	if (config.undecided && look_up_seconds > 0) {
		sf_identity_look_up(job.id, look_up_seconds, sf_config_copy_of, &identity, &config, NULL);
		sf_identity_save(entry, &identity, NULL);
	}
	if (!config.undecided && (config.fingerprint == fingerprint || config.fingerprint == job.fingerprint))
		sf_job_update(entry, 10, follow, &config, NULL);
}

/* The jobs that need nothing looked up come first, because a look-up can hang. */
static int update_jobs(void *data, struct sf_err *err)
{
	const struct sf_names *entries = data;
	const double end = sf_now() + ERRAND_SECONDS - LOOK_UP_SECONDS - 10;

	(void)err;
	SF_EACH(entry, *entries)
		update_job(entry->text, 0);
	for (size_t i = 0; i < entries->n && sf_now() < end; i++)
		update_job(entries->at[i].text, LOOK_UP_SECONDS);
	return 0;
}

void sf_job_settings_check(const struct sf_config *config, const struct sf_job *job, struct sf_job_memory *memory)
{
	if (memory->settings_seen != config->fingerprint) {
		memory->settings_seen = config->fingerprint;
		memory->look_up_at = job->fingerprint == config->fingerprint ? 0 : sf_now() + SETTLE_SECONDS;
		memory->look_ups = 0;
	}
	if (!job->steps.n || (!job->undecided && (config->problems || job->fingerprint == config->fingerprint)) ||
	    sf_now() < memory->look_up_at || !SF_GROW(due))
		return;
	SF_LAST(due) = memory->entry;
	fingerprint = config->fingerprint;
	memory->look_up_at = sf_now() + sf_back_off(FIRST_PAUSE, memory->look_ups++, (double)config->recheck_interval);
}

void sf_job_settings_update(void)
{
	if (due.n)
		sf_child_launch(SF_POOL_SETTINGS, ERRAND_SECONDS, update_jobs, &due, NULL);
	due.n = 0;
}

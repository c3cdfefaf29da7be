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

static struct sf_names due;
static uint32_t fingerprint; /* that the worker has read */

/* How to tell which lines select a job. Only the names that the job's last settings needed have been looked up. */
enum means { BY_WHAT_IS_KNOWN, BY_LOOKING_UP, BY_KNOWN_NAMES };

struct update {
	struct sf_config config;
	enum means means;
};

static int follow(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct update *update = data;
	const bool was_undecided = job->undecided;

	(void)err;
	if (job->id)
		sf_job_follow_settings(job, &update->config);
	/* The job is then tried again. */
	if (update->means == BY_KNOWN_NAMES)
		job->fingerprint = ~update->config.fingerprint;
	if (was_undecided && !job->undecided)
		sf_log(LOG_NOTICE, "job %u on %s now has its settings, with CapMode=%s", job->id, job->node,
		       sf_cap_modes[job->limits.mode]);
	return 0;
}

/* Returns false if it is not known which lines select the job. */
static bool update_job(const char *entry, enum means means)
{
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	struct update update = { .means = means };
	struct sf_config *config = &update.config;
	struct sf_word uid;

	/* A job that has yet to get its first settings could be given too low a cap by a guess. */
	if (sf_job_read(entry, &job, NULL) < 0 ||
	    (means == BY_KNOWN_NAMES && (job.undecided || job.fingerprint == fingerprint)))
		return true;
	sf_identity_load(entry, &identity);
	sf_identity_set(&identity, SF_SELECTOR_NODE, job.node);
	if (!identity.names[SF_SELECTOR_USER].length && SF_SET(uid.text, "%u", job.uid))
		sf_identity_add(&identity, SF_SELECTOR_USER, uid.text);

	const unsigned known_groups = identity.complete & SF_SELECTS(GROUP);

	if (means == BY_KNOWN_NAMES)
		identity.complete |= SF_SELECTS(USER) | SF_SELECTS(GROUP);
	else if (job.fingerprint != fingerprint)
		identity.complete &= ~known_groups;
	sf_config_load(config, &(struct sf_config_query){ .identity = &identity, .locate = sf_config_copy_of });
	if (config->undecided && means == BY_LOOKING_UP) {
		sf_identity_look_up(job.id, LOOK_UP_SECONDS, sf_config_copy_of, &identity, config, NULL);
		/* Otherwise each of the job's later steps would wait for a look-up that has just failed. */
		identity.complete |= known_groups;
		sf_identity_save(entry, &identity, NULL);
	}
	if (!config->undecided && (config->fingerprint == fingerprint || config->fingerprint == job.fingerprint))
		sf_job_update(entry, 10, follow, &update, NULL);
	return !config->undecided;
}

static void update_each(const struct sf_names *entries, enum means means)
{
	SF_EACH(entry, *entries)
		update_job(entry->text, means);
}

/* The jobs that need nothing looked up come first, because a look-up can hang. Once one has failed, no job waits. */
static int update_jobs(void *data, struct sf_err *err)
{
	const struct sf_names *entries = data;
	const double end = sf_now() + ERRAND_SECONDS - LOOK_UP_SECONDS - 10;
	bool has_failed = false;

	(void)err;
	update_each(entries, BY_WHAT_IS_KNOWN);
	for (size_t i = 0; i < entries->n && sf_now() < end; i++) {
		if (update_job(entries->at[i].text, BY_LOOKING_UP) || has_failed)
			continue;
		has_failed = true;
		update_each(entries, BY_KNOWN_NAMES);
	}
	return 0;
}

void sf_job_settings_check(const struct sf_config *config, const struct sf_job *job, struct sf_job_memory *memory)
{
	if (memory->settings_seen != config->fingerprint) {
		memory->settings_seen = config->fingerprint;
		memory->look_up_at = job->fingerprint == config->fingerprint ? 0 : sf_now() + SF_SETTLE_SECONDS;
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

#include "lib/jobs/identity.h"

#include "lib/base/trust.h"
#include "lib/jobs/cap.h"

#include <sys/stat.h>

#define IDENTITY_BYTES (1 << 20)
#define ORPHAN_SECONDS 3600

#define IDENTITIES sf_in_run("identities").text

/* A line for each selector: "User=1000,alice" if that is all, and "User?1000" if more may be looked up. */
void sf_identity_load(const char *entry, struct sf_job_identity *identity)
{
	SF_FREE struct sf_buf text = { 0 };

	sf_file_load(IDENTITIES, entry, IDENTITY_BYTES, &text, NULL);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		char *names = line + strcspn(line, "=?"), mark = *names;

		*names = '\0';

		enum sf_selector selector = sf_selector_named(line);

		if (!mark || selector == SF_SELECTORS || (mark == '?' && identity->names[selector].length))
			continue;
		sf_identity_set(identity, selector, "");
		sf_buf_printf(&identity->names[selector], "%s", names + 1);
		identity->complete &= mark == '=' ? ~0U : ~(1U << selector);
	}
}

int sf_identity_save(const char *entry, const struct sf_job_identity *identity, struct sf_err *err)
{
	SF_FREE struct sf_buf text = { 0 };

	for (size_t i = 0; i < SF_SELECTORS; i++)
		sf_buf_printf(&text, "%s%c%s\n", sf_selector_keys[i], identity->complete >> i & 1 ? '=' : '?',
			      sf_buf_text(&identity->names[i]));
	if (text.failed)
		return sf_fail(err, "no memory for the names of job %s", entry);
	if (sf_dir_ensure(sf_roots.run, 0755, err) < 0 || sf_dir_ensure(IDENTITIES, 0700, err) < 0)
		return -1;
	return sf_file_replace(IDENTITIES, entry, text.data, text.length, SF_FILE_PRIVATE, err);
}

void sf_identity_remove(const char *entry)
{
	sf_file_remove(IDENTITIES, entry);
}

void sf_identity_sweep(void)
{
	SF_FREE struct sf_names names = { 0 };
	char path[2 * SF_PATH];
	struct stat about;

	sf_dir_list(IDENTITIES, SF_FILES, &names);
	SF_EACH(name, names) {
		SF_SET(path, "%s/%s", IDENTITIES, name->text);
		if (!sf_job_is_listed(name->text) && stat(path, &about) == 0 &&
		    sf_date() - about.st_mtime > ORPHAN_SECONDS)
			sf_identity_remove(name->text);
	}
}

void sf_job_take_settings(struct sf_job *job, const struct sf_config *config)
{
	const bool is_softened = config->source[sf_config_key("CapMode") - sf_keys] == SF_FROM_MISTAKE;

	job->limits = config->limits;
	job->meant_mode = is_softened ? SF_CAP_ENFORCE : config->limits.mode;
	job->fingerprint = config->fingerprint;
	job->quiet = !config->tell_users;
	job->undecided = config->undecided;
	/* The line that we cannot judge might have given the job a higher cap. */
	if (job->undecided && job->limits.mode == SF_CAP_ENFORCE)
		job->limits.mode = SF_CAP_OBSERVE;
	job->own_keys = config->selected_keys;
	for (const struct sf_key *key = sf_keys; job->own_keys && key->name; key++)
		if (key->per_job)
			job->own_values[key - sf_keys] = (int32_t)sf_config_number(config, key);
}

void sf_job_assume_settings(struct sf_job *job, const struct sf_config *config)
{
	sf_job_take_settings(job, config);
	/* The job gets the cap that its cgroups have. These settings then count as an edit, which can only loosen it.
	 */
	if (job->limits.mode != SF_CAP_ENFORCE)
		job->fingerprint = ~config->fingerprint;
}

void sf_job_follow_settings(struct sf_job *job, const struct sf_config *config)
{
	/* The settings with which a job has started count as soon as it is known which of their lines apply. */
	const bool are_its_first = job->undecided && job->fingerprint == config->fingerprint;
	const int64_t meant_mode = job->meant_mode;
	struct sf_limits limits = job->limits;

	if (config->undecided || (config->problems && !are_its_first))
		return;
	sf_job_take_settings(job, config);
	if (are_its_first)
		return;
	sf_limits_loosen(&limits, &job->limits, SF_MAX(job->cpus, job->step_cpus));
	job->meant_mode = meant_mode == SF_CAP_ENFORCE ? job->meant_mode : limits.mode;
	job->limits = limits;
}

void sf_job_apply_settings(const struct sf_job *job, struct sf_config *config)
{
	for (const struct sf_key *key = sf_keys; job->own_keys && key->name; key++)
		if (job->own_keys >> (key - sf_keys) & 1)
			memcpy((char *)config + key->offset, &(int64_t){ job->own_values[key - sf_keys] },
			       sizeof(int64_t));
}

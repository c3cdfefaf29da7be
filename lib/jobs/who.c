#include "lib/jobs/who.h"

#include "lib/base/trust.h"

#include <sys/stat.h>

#define WHO_BYTES (1 << 20)
#define ORPHAN_SECONDS 3600

static struct sf_path who_dir(void)
{
	struct sf_path dir;

	SF_SET(dir.text, "%s/who", sf_roots.run);
	return dir;
}

/* A line for each selector: "User=1000,alice" if that is all, and "User?1000" if more may be looked up. */
void sf_who_load(const char *entry, struct sf_who *who)
{
	SF_FREE struct sf_buf text = { 0 };

	sf_file_load(who_dir().text, entry, WHO_BYTES, &text, NULL);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		char *names = line + strcspn(line, "=?"), mark = *names;

		*names = '\0';

		enum sf_selector selector = sf_selector_named(line);

		if (!mark || selector == SF_SELECTORS || (mark == '?' && who->names[selector].length))
			continue;
		sf_who_set(who, selector, "");
		sf_buf_printf(&who->names[selector], "%s", names + 1);
		who->complete &= mark == '=' ? ~0U : ~(1U << selector);
	}
}

int sf_who_save(const char *entry, const struct sf_who *who, struct sf_err *err)
{
	SF_FREE struct sf_buf text = { 0 };

	for (size_t i = 0; i < SF_SELECTORS; i++)
		sf_buf_printf(&text, "%s%c%s\n", sf_selector_keys[i], who->complete >> i & 1 ? '=' : '?',
			      sf_buf_text(&who->names[i]));
	if (text.failed)
		return sf_fail(err, "no memory for the names of job %s", entry);
	if (sf_dir_ensure(sf_roots.run, 0755, err) < 0 || sf_dir_ensure(who_dir().text, 0700, err) < 0)
		return -1;
	return sf_file_replace(who_dir().text, entry, text.data, text.length, SF_FILE_PRIVATE, err);
}

void sf_who_remove(const char *entry)
{
	sf_file_remove(who_dir().text, entry);
}

void sf_who_sweep(void)
{
	SF_FREE struct sf_names names = { 0 };
	char path[2 * SF_PATH], entry[SF_PATH];
	struct stat about;

	sf_dir_list(who_dir().text, SF_FILES, &names);
	SF_EACH(name, names) {
		SF_SET(path, "%s/%s", who_dir().text, name->text);
		SF_SET(entry, "jobs/%s", name->text);
		if (!sf_file_exists(sf_roots.run, entry) && stat(path, &about) == 0 &&
		    sf_date() - about.st_mtime > ORPHAN_SECONDS)
			sf_who_remove(name->text);
	}
}

void sf_job_take_settings(struct sf_job *job, const struct sf_config *config)
{
	job->limits = config->limits;
	job->quiet = !config->tell_users;
	job->undecided = config->undecided;
	/* The line that we cannot judge might have given the job a higher cap. */
	if (job->undecided && job->limits.mode == SF_CAP_ENFORCE)
		job->limits.mode = SF_CAP_OBSERVE;
	job->own_slots = 0;
	for (const struct sf_key *key = sf_keys; config->selected_keys && key->name; key++) {
		if (key->slot <= 0 || !(config->selected_keys >> (key - sf_keys) & 1))
			continue;
		job->own_slots |= 1U << (key->slot - 1);
		job->own_settings[key->slot - 1] = (int32_t)sf_config_number(config, key);
	}
}

void sf_job_apply_settings(const struct sf_job *job, struct sf_config *config)
{
	for (const struct sf_key *key = sf_keys; job->own_slots && key->name; key++)
		if (key->slot > 0 && (job->own_slots >> (key->slot - 1) & 1))
			memcpy((char *)config + key->offset, &(int64_t){ job->own_settings[key->slot - 1] },
			       sizeof(int64_t));
}

/* Applying the lines of the files, and of plugstack.conf, that are meant for this job and node. */
#include "lib/config/config.h"

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/config/config_text.h"

#include <errno.h>
#include <sys/stat.h>

#define MAX_COMPLAINTS 50

/* One reading of a file and of all that it includes. */
struct reading {
	struct sf_config *config;
	struct sf_config_query query;
	enum sf_source source;
	int files;
	uint64_t selected_keys; /* that any line with a selector sets, whether or not it applies */
	struct sf_job_identity here;
};

struct place {
	const char *origin;
	int line;
	const struct place *includer;
	struct stat file;
};

void sf_config_log_complaint(const char *text)
{
	sf_log(LOG_ERR, "%s; " SF_SOFTENED, text);
}

static struct sf_path name_of(const struct reading *reading, const struct place *place)
{
	struct sf_path name;

	if (reading->source == SF_FROM_FILE)
		SF_SET(name.text, "%s:%d", place->origin, place->line);
	else
		SF_SET(name.text, "%s", place->origin);
	return name;
}

/* place is NULL for a cause that names its own file. */
static void report(const struct reading *reading, const struct place *place, const char *cause, const char *consequence)
{
	char text[SF_PATH + 2 * sizeof(struct sf_err)];

	SF_SET(text, "%s%s%s%s", place ? name_of(reading, place).text : "", place ? ": " : "", cause, consequence);
	sf_plain(text);
	if (!reading->config->problems++)
		SF_SET(reading->config->first_problem.text, "%s", text);
	if (reading->config->problems <= MAX_COMPLAINTS && reading->query.complain)
		reading->query.complain(text);
}

/* The plugin publishes the node's name when a step starts. */
static const struct sf_job_identity *identity_for(struct reading *reading, enum sf_selector selector)
{
	const struct sf_job_identity *identity = reading->query.identity;
	char name[SF_NAME] = "";

	if (identity && (selector != SF_SELECTOR_NODE || identity->complete & SF_SELECTS(NODE)))
		return identity;
	if (selector == SF_SELECTOR_NODE && !reading->here.complete) {
		if (sf_file_read(sf_roots.run, "node", name, sizeof(name)) <= 0 &&
		    gethostname(name, sizeof(name) - 1) == 0)
			*strchrnul(name, '.') = '\0';
		sf_identity_set(&reading->here, SF_SELECTOR_NODE, name);
	}
	return &reading->here;
}

/* What a line's selectors, and its mistakes, say about whether to apply it. */
struct verdict {
	unsigned selectors, undecided;
	bool mismatch, dropped;
	int settings;
};

static int judge_selector(struct reading *reading, const struct place *place, const struct sf_setting *setting,
			  struct verdict *verdict, struct sf_err *err)
{
	enum sf_selector selector = sf_selector_named(setting->name);

	verdict->selectors |= 1U << selector;
	if (reading->source != SF_FROM_FILE)
		return sf_fail(err, "%s is allowed only in stepfence.conf", setting->name);
	if (verdict->settings)
		return sf_fail(err, "%s must come before the line's settings", setting->name);
	if (sf_selector_check(selector, setting->value, err) < 0)
		return -1;
	if (reading->query.select)
		reading->query.select(selector, setting->value, name_of(reading, place).text);
	if (selector == SF_SELECTOR_GROUP && reading->query.group_names)
		sf_buf_printf(reading->query.group_names, "%s,", setting->value);

	enum sf_tristate matches = sf_selector_matches(selector, setting->value, identity_for(reading, selector));

	verdict->mismatch |= matches == SF_NO;
	verdict->undecided |= matches == SF_UNKNOWN ? 1U << selector : 0;
	return 0;
}

static int check_setting(const struct sf_setting *setting, const struct verdict *verdict, struct sf_err *err)
{
	const struct sf_key *key = sf_config_key(setting->name);
	struct sf_config scratch;

	if (key && !key->per_job && (verdict->selectors & SF_JOB_SELECTORS))
		return sf_fail(err, "%s is a setting of the whole node, so its line can have no selector but NodeName",
			       key->name);
	return sf_config_set(&scratch, setting->name, setting->value, SF_FROM_FILE, err);
}

/* An unknown key among the first of a line might be a misspelt selector, and a line without it might reach more jobs.
 */
static struct verdict judge_line(struct reading *reading, const struct place *place, const char *line)
{
	struct verdict verdict = { 0 };
	struct sf_setting setting;
	struct sf_err err;

	for (enum sf_tristate read; (read = sf_config_next_setting(&line, &setting, &err)) != SF_NO;
	     free(setting.value)) {
		bool selects = sf_selector_named(setting.name) < SF_SELECTORS, known = sf_config_key(setting.name);
		bool good = read == SF_YES && (selects ? judge_selector(reading, place, &setting, &verdict, &err) :
							 check_setting(&setting, &verdict, &err)) == 0;
		/* plugstack.conf has one line for all keys, and no selectors. */
		bool drops = !good && reading->source == SF_FROM_FILE &&
			     (selects || (!known && (!verdict.settings || verdict.selectors)));

		if (!good)
			report(reading, place, err.text, drops ? ", so this line applies to no job" : "");
		verdict.dropped |= drops;
		verdict.settings += known;
	}
	/* The settings that were meant for it probably stand on the next line, where they reach every job. */
	if (verdict.selectors && !verdict.settings && !verdict.dropped && reading->source == SF_FROM_FILE)
		report(reading, place, "this line selects jobs or nodes, but sets nothing for them", "");
	return verdict;
}

static void apply(struct reading *reading, const struct place *place, const struct sf_setting *setting,
		  const struct verdict *verdict)
{
	struct sf_config *config = reading->config;
	const struct sf_key *key = sf_config_key(setting->name);
	uint64_t bit = key ? (uint64_t)1 << (key - sf_keys) : 0;
	bool for_jobs = verdict->selectors & SF_JOB_SELECTORS;

	if (!verdict->selectors && (reading->selected_keys & bit))
		sf_fail(&config->warning,
			"%s: %s here overrides the lines with selectors above it; put general settings first",
			name_of(reading, place).text, key->name);
	if (reading->source == SF_FROM_FILE && (config->plugstack_keys & bit))
		sf_fail(&config->warning,
			"%s: %s here has no effect, because plugstack.conf sets it too; remove it there",
			name_of(reading, place).text, key->name);
	reading->selected_keys |= verdict->selectors ? bit : 0;
	if (!key || verdict->mismatch || verdict->undecided || (for_jobs && !key->per_job) ||
	    sf_config_set(config, setting->name, setting->value, reading->source, NULL) < 0)
		return;
	config->selected_keys = for_jobs ? config->selected_keys | bit : config->selected_keys & ~bit;
	if (reading->query.take)
		reading->query.take(key, name_of(reading, place).text);
}

static void take_line(struct reading *reading, const struct place *place, const char *line)
{
	struct verdict verdict = judge_line(reading, place, line);
	struct sf_setting setting;

	if (verdict.dropped)
		return;
	if (reading->source != SF_FROM_FILE)
		verdict.selectors = 0;
	reading->config->selectors |= verdict.selectors;
	reading->config->undecided |= verdict.mismatch ? 0 : verdict.undecided;
	for (enum sf_tristate read; (read = sf_config_next_setting(&line, &setting, NULL)) != SF_NO;
	     free(setting.value))
		if (read == SF_YES)
			apply(reading, place, &setting, &verdict);
}

static struct sf_path locate(const struct reading *reading, const char *path)
{
	struct sf_path same;

	SF_SET(same.text, "%s", path);
	return reading->query.locate ? reading->query.locate(path) : same;
}

/* Fills included, and loads the file's text. A relative path starts at the folder of the file that includes it. */
static int open_include(struct reading *reading, struct place *included, const char *path, char full[SF_PATH],
			struct sf_buf *text, struct sf_err *err)
{
	const char *origin = included->includer->origin, *slash = strrchr(origin, '/');

	if (reading->source != SF_FROM_FILE)
		return sf_fail(err, "Include is allowed only in stepfence.conf");
	if (!*path ||
	    !sf_format(full, SF_PATH, "%.*s%s", *path == '/' || !slash ? 0 : (int)(slash - origin) + 1, origin, path))
		return sf_fail(err, "Include needs one path, of fewer than %d bytes", SF_PATH);
	if (++reading->files > SF_CONFIG_FILES)
		return sf_fail(err, "more than %d files are included", SF_CONFIG_FILES);

	const struct sf_path real = locate(reading, full);

	if (stat(real.text, &included->file) < 0)
		return sf_fail(err, "cannot read %s: %m%s", full,
			       strpbrk(path, "*%") ? "; Include takes no patterns" : "");
	if (!S_ISREG(included->file.st_mode))
		return sf_fail(err, "%s is not a plain file", full);
	for (const struct place *outer = included->includer; outer; outer = outer->includer)
		if (outer->file.st_ino == included->file.st_ino && outer->file.st_dev == included->file.st_dev)
			return sf_fail(err, "%s includes itself", full);
	return sf_file_load(real.text, NULL, SF_CONFIG_BYTES, text, err);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most SF_CONFIG_FILES deep */
static void take_text(struct reading *reading, struct place *place, const char *bytes, size_t length)
{
	SF_FREE struct sf_buf text = { 0 };
	char path[SF_PATH], full[SF_PATH];
	struct sf_err err;

	if (length)
		reading->config->fingerprint = 31 * reading->config->fingerprint + (uint32_t)sf_hash(bytes, length);
	sf_config_normalise(bytes, length, &text);
	if (text.failed)
		report(reading, place, "no memory to read the file", "");
	for (char *rest = text.data; rest;) {
		int first = place->line + 1, last = place->line;
		const char *line = sf_config_next_line(&rest, &last);
		struct place included = { .origin = full, .includer = place };
		SF_FREE struct sf_buf more = { 0 };

		place->line = first;
		if (!sf_config_is_include(line, path))
			take_line(reading, place, line);
		else if (open_include(reading, &included, path, full, &more, &err) < 0)
			report(reading, place, err.text, "");
		else
			take_text(reading, &included, more.data, more.length);
		place->line = last;
	}
}

static struct reading reading_for(struct sf_config *config, enum sf_source source, const struct sf_config_query *query)
{
	return (struct reading){ config, query ? *query : (struct sf_config_query){ 0 }, .source = source };
}

void sf_config_parse(struct sf_config *config, const char *bytes, size_t length, const char *origin,
		     enum sf_source source, const struct sf_config_query *query)
{
	struct reading reading = reading_for(config, source, query);
	struct place place = { .origin = origin };

	if (source == SF_FROM_FILE)
		stat(locate(&reading, origin).text, &place.file);
	take_text(&reading, &place, bytes, length);
	sf_identity_free(&reading.here);
}

void sf_config_read(struct sf_config *config, const char *path, bool required, const struct sf_config_query *query)
{
	const struct reading reading = reading_for(config, SF_FROM_FILE, query);
	SF_FREE struct sf_buf text = { 0 };
	struct sf_err err;
	const struct sf_path real = locate(&reading, path);
	struct stat link;

	if (sf_file_load(real.text, NULL, SF_CONFIG_BYTES, &text, &err) == 0) {
		sf_config_parse(config, text.data, text.length, path, SF_FROM_FILE, query);
		return;
	}
	/* A link that leads nowhere stands for a file on a filesystem that is not mounted yet. */
	if (required || errno != ENOENT || lstat(real.text, &link) == 0) {
		config->unreadable = true;
		report(&reading, NULL, err.text, "");
	}
}

void sf_config_read_plugstack(struct sf_config *config, const char *line, const struct sf_config_query *query)
{
	SF_FREE struct sf_buf published = { 0 };

	if (!line && sf_file_load(sf_roots.run, "plugstack", SF_CONFIG_BYTES, &published, NULL) == 0)
		line = sf_buf_text(&published);
	if (line)
		sf_config_parse(config, line, strlen(line), "plugstack.conf", SF_FROM_PLUGSTACK, query);
}

void sf_config_load_with(struct sf_config *config, const char *plugstack_line, const struct sf_config_query *query)
{
	uint64_t overridden = 0;

	sf_config_defaults(config);
	sf_config_read_plugstack(config, plugstack_line, NULL);
	for (const struct sf_key *key = sf_keys; key->name; key++)
		overridden |= (uint64_t)(config->source[key - sf_keys] == SF_FROM_PLUGSTACK) << (key - sf_keys);
	if (config->fingerprint)
		sf_config_defaults(config);
	config->plugstack_keys = overridden;
	sf_config_read(config, sf_roots.config, false, query);
	sf_config_read_plugstack(config, plugstack_line, query);
	sf_config_soften(config);
}

void sf_config_load(struct sf_config *config, const struct sf_config_query *query)
{
	sf_config_load_with(config, NULL, query);
}

/* stepfence config */
#include "cli/cli.h"

#include "cli/unknown_names.h"
#include "lib/base/lock.h"
#include "lib/jobs/identity.h"

#define LOOK_UP_SECONDS 30

static const char *const sources[] = { "default", "file", "plugstack.conf", "mistake" };
/* In the order of enum sf_selector. */
static const char *const options[SF_SELECTORS] = { "partition", "qos", "account", "group", "user", "node" };
static json_object *problems;
static int problems_shown;
static struct sf_path lines[SF_CONFIG_KEYS]; /* that set each key last */

static void take(const struct sf_key *key, const char *line)
{
	SF_SET(lines[key - sf_keys].text, "%s", line);
	sf_plain(lines[key - sf_keys].text);
}

static void complain(const char *text)
{
	sf_json_add_text(problems, NULL, "%s", text);
	fprintf(stderr, "%s\n", text);
	problems_shown++;
}

static void print_setting(const struct sf_config *config, const struct sf_key *key, bool with_lines)
{
	enum sf_source source = config->source[key - sf_keys];
	char value[SF_PATH], setting[SF_PATH + SF_NAME];

	sf_config_show(config, key, value, sizeof(value));

	const char *quote = value[strcspn(value, " #,;'")] ? "\"" : "";

	SF_SET(setting, "%s=%s%s%s", key->name, quote, value, quote);
	if (!value[0])
		printf("%-32s # unset: %s\n", setting, key->unset_means);
	else if (source == SF_FROM_MISTAKE)
		printf("%-32s # because of a mistake in the settings\n", setting);
	else if (source == SF_FROM_FILE && with_lines)
		printf("%-32s # from %s\n", setting, lines[key - sf_keys].text);
	else if (source == SF_FROM_FILE)
		printf("%s\n", setting);
	else
		printf("%-32s # %s%s\n", setting, source == SF_FROM_DEFAULT ? "" : "from ", sources[source]);
}

static void store_setting(const struct sf_config *config, const struct sf_key *key, json_object *document)
{
	json_object *settings = sf_json_get(document, "settings");
	char value[SF_PATH];

	sf_config_show(config, key, value, sizeof(value));
	if (!value[0])
		sf_json_add(settings, key->name, NULL);
	else if (key->type == SF_KEY_COUNT || key->type == SF_KEY_DURATION)
		sf_json_add_int(settings, key->name, sf_config_number(config, key));
	else if (key->type == SF_KEY_SWITCH)
		sf_json_add_bool(settings, key->name, sf_config_number(config, key));
	else
		sf_json_add_text(settings, key->name, "%s", value);
	sf_json_add_text(sf_json_get(document, "sources"), key->name, "%s", sources[config->source[key - sf_keys]]);
	if (config->source[key - sf_keys] == SF_FROM_FILE)
		sf_json_add_text(sf_json_get(document, "lines"), key->name, "%s", lines[key - sf_keys].text);
}

/* Returns whether any option describes a job or a node. */
static bool describe(const struct sf_call *call, struct sf_job_identity *identity)
{
	bool any = false;

	for (enum sf_selector selector = 0; selector < SF_SELECTORS; selector++) {
		const char *given = sf_call_option(call, options[selector]);
		SF_FREE char *groups = given && selector == SF_SELECTOR_GROUP ? strdup(given) : NULL;

		any |= given != NULL;
		for (char *rest = groups, *group; (group = strsep(&rest, ","));)
			sf_identity_add(identity, selector, group);
		/* The name service may know a user or a group by a second name or number. */
		if (given && selector == SF_SELECTOR_USER)
			sf_identity_add(identity, selector, given);
		else if (!groups)
			sf_identity_set(identity, selector, given);
	}
	return any;
}

static void print_notes(const struct sf_config *config, bool described)
{
	SF_FREE struct sf_buf missing = { 0 };

	if (config->problems > problems_shown)
		fprintf(stderr, "and %d more\n", config->problems - problems_shown);
	if (config->problems)
		sf_call_fail("THE SETTINGS HAVE A MISTAKE: " SF_SOFTENED);
	if (config->warning.text[0])
		sf_call_fail("warning: %s", config->warning.text);
	for (enum sf_selector selector = 0; selector < SF_SELECTORS; selector++)
		if (config->undecided >> selector & 1)
			sf_buf_printf(&missing, "%s--%s", missing.length ? ", " : "", options[selector]);
	if (missing.length)
		sf_call_fail("some lines apply only to certain jobs, and are left out here; to see them, %s %s",
			     described ? "add" : "give --job, or", missing.data);
}

/* A running job keeps a looser cap than the file has now. Only the job's nodes know that cap. */
static void show_in_force(uint32_t id, bool prints, json_object *caps)
{
	SF_FREE struct sf_names entries = { 0 };
	bool found = false;

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_entry_id(entry->text) != id || sf_job_read(entry->text, &job, NULL) < 0 || !job.steps.n)
			continue;

		json_object *cap = sf_json_add_object(caps, NULL);

		found = true;
		sf_json_add_text(cap, "node", "%s", job.node);
		sf_json_add_text(cap, "cap_mode", "%s", sf_cap_modes[job.limits.mode]);
		sf_json_add_int(cap, "pids_max", job.cap);
		if (prints)
			printf("# In force for job %u on %s: a cap of %s, with CapMode=%s.\n", id, job.node,
			       sf_count(job.cap).text, sf_cap_modes[job.limits.mode]);
	}
	if (prints)
		printf("# %s like it would get these settings if it started now.\n",
		       found ? "A job" : "To see the cap that is in force, run this on one of the job's nodes. A job");
}

static void warn(const char *text, void *warnings)
{
	sf_json_add_text(warnings, NULL, "%s", text);
	sf_call_fail("warning: %s", text);
}

static int run(const struct sf_call *call)
{
	SF_JSON document = sf_json_document();
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };
	const struct sf_config_query query = {
		.identity = &identity, .complain = complain, .take = take, .select = sf_names_note
	};
	struct sf_config config;
	struct sf_err err;
	int64_t job = 0;

	if (!sf_call_number(call, "job", 1, UINT32_MAX, &job))
		return SF_EXIT_USAGE;

	bool described = describe(call, &identity) || job, piped = call->count && strcmp(call->operands[0], "-") == 0;

	if (call->count)
		sf_roots.config = piped ? "/dev/stdin" : call->operands[0];
	if (piped && (job || identity.names[SF_SELECTOR_USER].length || identity.names[SF_SELECTOR_GROUP].length))
		return sf_call_misuse(call, "--job, --user and --group read the file twice, so FILE cannot be stdin");
	sf_lock_create_nothing();
	if (described && !piped &&
	    sf_identity_look_up((uint32_t)job, LOOK_UP_SECONDS, NULL, &identity, &config, &err) < 0)
		return sf_call_fail("%s", err.text);
	sf_json_add_object(document, "settings");
	sf_json_add_object(document, "sources");
	sf_json_add_object(document, "lines");
	problems = sf_json_add_array(document, "problems");
	if (call->count) {
		sf_config_defaults(&config);
		sf_config_read(&config, sf_roots.config, true, &query);
		sf_config_soften(&config);
	} else {
		sf_config_load(&config, &query);
	}
	if (job)
		show_in_force((uint32_t)job, !call->json, sf_json_add_array(document, "in_force"));
	sf_names_check(&config, warn, sf_json_add_array(document, "warnings"));
	for (const struct sf_key *key = sf_keys; key->name; key++) {
		if (call->json)
			store_setting(&config, key, document);
		else
			print_setting(&config, key, described);
	}
	if (call->json)
		puts(sf_json_pretty(document));
	print_notes(&config, described);
	return config.problems ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_command_config = {
	.name = "config",
	.operands = "[FILE]",
	.summary = "Show the settings in force, and name any bad line.\n"
		   "With FILE, check that file and those that it includes. Exits 1 if a line is bad.\n"
		   "With options that describe a job, show what such a job would get, and from which lines.",
	.most = 1,
	.run = run,
	.options = { { "job", "ID", "take the job's names from slurmctld, and on its node show the cap in force" },
		     { "partition", "NAME", "the job's partition" },
		     { "qos", "NAME", "the job's QOS" },
		     { "account", "NAME", "the job's account" },
		     { "user", "NAME", "the job's user" },
		     { "group", "LIST", "the job's groups (default: its user's groups)" },
		     { "node", "NAME", "the node (default: this node)" } },
};

/* stepfence config */
#include "cli/cli.h"

static const char *const sources[] = { "default", "file", "plugstack.conf" };
static json_object *problems;

static void complain(const char *text)
{
	sf_json_add_text(problems, NULL, "%s", text);
	fprintf(stderr, "%s\n", text);
}

static void print_setting(const struct sf_config *config, const struct sf_key *key)
{
	enum sf_source source = config->source[key - sf_keys];
	char value[SF_PATH], setting[SF_PATH + SF_NAME];

	sf_config_show(config, key, value, sizeof(value));

	const char *quote = value[strcspn(value, " #,;'")] ? "\"" : "";

	SF_SET(setting, "%s=%s%s%s", key->name, quote, value, quote);
	if (!value[0])
		printf("%-32s # unset: %s\n", setting, key->unset_means);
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
}

static int run(const struct sf_call *call)
{
	SF_JSON document = sf_json_document();
	struct sf_config config;

	sf_json_add_object(document, "settings");
	sf_json_add_object(document, "sources");
	problems = sf_json_add_array(document, "problems");
	if (call->count) {
		sf_config_defaults(&config);
		sf_config_read(&config, strcmp(call->operands[0], "-") == 0 ? "/dev/stdin" : call->operands[0], true,
			       complain);
	} else {
		sf_config_load(&config, complain);
	}
	if ((size_t)config.problems > sf_json_length(problems))
		fprintf(stderr, "and %zu more\n", (size_t)config.problems - sf_json_length(problems));
	for (const struct sf_key *key = sf_keys; key->name; key++) {
		if (call->json)
			store_setting(&config, key, document);
		else
			print_setting(&config, key);
	}
	if (call->json)
		puts(sf_json_pretty(document));
	return config.problems ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_command_config = {
	.name = "config",
	.operands = "[FILE]",
	.summary = "Show the settings in force, and name any bad line.\n"
		   "With FILE, check that file alone. Exits 1 if a line is bad.",
	.most = 1,
	.run = run,
};

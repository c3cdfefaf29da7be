#include "lib/base/command.h"

#include "lib/base/log.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>

#define PROGRAM program_invocation_short_name

enum { JSON = SF_MOST_OPTIONS + 256, HELP };

static void print_plain(FILE *out, const char *format, va_list args)
{
	SF_FREE char *text = NULL;

	if (vasprintf(&text, format, args) < 0) {
		text = NULL;
		return;
	}
	for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
		text[--length] = '\0';
	fprintf(out, "%s\n", sf_plain(text));
}

void sf_print_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_plain(stdout, format, args);
	va_end(args);
}

int sf_call_fail(const char *format, ...)
{
	va_list args;

	fflush(stdout);
	fprintf(stderr, "%s: ", PROGRAM);
	va_start(args, format);
	print_plain(stderr, format, args);
	va_end(args);
	return SF_EXIT_FAILURE;
}

int sf_call_misuse(const struct sf_call *call, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s: ", PROGRAM);
	va_start(args, format);
	print_plain(stderr, format, args);
	va_end(args);
	fprintf(stderr, "Try '%s %s%s--help'.\n", PROGRAM, call ? call->command->name : "", call ? " " : "");
	return SF_EXIT_USAGE;
}

const char *sf_call_option(const struct sf_call *call, const char *name)
{
	for (size_t i = 0; call->command->options[i].name; i++)
		if (strcmp(call->command->options[i].name, name) == 0)
			return call->values[i];
	return NULL;
}

bool sf_call_number(const struct sf_call *call, const char *name, int64_t least, int64_t most, int64_t *value)
{
	const char *text = sf_call_option(call, name);

	if (!text || (sf_parse_count(text, most, value) && *value >= least))
		return true;
	sf_call_misuse(call, "--%s takes a whole number from %lld to %lld, not \"%.40s\"", name, (long long)least,
		       (long long)most, text);
	return false;
}

bool sf_call_percent(const struct sf_call *call, const char *name, double most, double *value)
{
	const char *text = sf_call_option(call, name);
	char *end;

	if (!text)
		return true;
	*value = strtod(text, &end);
	if ((!*end || strcmp(end, "%") == 0) && *value >= 0.001 && *value <= most)
		return true;
	sf_call_misuse(call, "--%s takes a percentage from 0.001 to %g, not \"%.40s\"", name, most, text);
	return false;
}

static int command_help(const struct sf_command *command)
{
	char form[64];

	sf_print_line("usage: %s %s [OPTION]... %s", PROGRAM, command->name, command->operands);
	printf("\n%s\n\n", command->summary);
	for (const struct sf_option *option = command->options; option->name; option++) {
		SF_SET(form, "--%s %s", option->name, option->value ? option->value : "");
		printf("  %-20s %s\n", form, option->help);
	}
	printf("  %-20s print JSON\n  %-20s show this help\n", "--json", "--help");
	return SF_EXIT_OK;
}

static int run(const struct sf_command *command, int argc, char **argv)
{
	struct option options[SF_MOST_OPTIONS + 3] = { { "json", no_argument, NULL, JSON },
						       { "help", no_argument, NULL, HELP } };
	struct sf_call call = { .command = command };

	for (int i = 0; command->options[i].name; i++)
		options[i + 2] =
			(struct option){ command->options[i].name,
					 command->options[i].value ? required_argument : no_argument, NULL, i + 256 };
	opterr = 0;
	for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		if (found == HELP || found == 'h')
			return command_help(command);
		if (found == ':')
			return sf_call_misuse(&call, "%s needs a value", argv[optind - 1]);
		if (found == '?')
			return optopt > 0 && optopt < 256 ?
				       sf_call_misuse(&call, "unknown option -%c", optopt) :
				       sf_call_misuse(&call, "unknown option %.60s", argv[optind - 1]);
		if (found == JSON)
			call.json = true;
		else
			call.values[found - 256] = optarg ? optarg : "";
	}
	call.operands = argv + optind;
	call.count = argc - optind;
	if (call.count < command->least)
		return sf_call_misuse(&call, "%s needs %s", command->name, command->operands);
	if (command->most >= 0 && call.count > command->most)
		return sf_call_misuse(&call, "unexpected argument \"%.60s\"", call.operands[command->most]);
	return command->run(&call);
}

static int dispatch(const struct sf_command *const *commands, const char *summary, int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";

	for (size_t i = 0; commands[i]; i++)
		if (strcmp(word, commands[i]->name) == 0)
			return run(commands[i], argc - 1, argv + 1);
	if (strcmp(word, "--version") == 0) {
		printf("%s %s\n", PROGRAM, PACKAGE_VERSION);
		return SF_EXIT_OK;
	}
	if (*word && !sf_list_has("--help -h help", ' ', word))
		return sf_call_misuse(NULL, "unknown command \"%.60s\"", word);

	FILE *out = *word ? stdout : stderr;

	fprintf(out, "usage: %s COMMAND [OPTION]...\n\n%s\n\n", PROGRAM, summary);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-9s %.*s\n", commands[i]->name, (int)strcspn(commands[i]->summary, "\n"),
			commands[i]->summary);
	fprintf(out, "\nEach command takes --help and --json.\n");
	return *word ? SF_EXIT_OK : SF_EXIT_USAGE;
}

int sf_command_main(const struct sf_command *const *commands, const char *summary, int argc, char **argv)
{
	sf_log_use(sf_log_to_stderr);

	int status = dispatch(commands, summary, argc, argv);

	return fflush(stdout) != 0 || ferror(stdout) ? sf_call_fail("cannot write the output: %m") : status;
}

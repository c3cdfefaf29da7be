/* Programs made of subcommands: options, help and exit statuses, the same for all of them. */
#ifndef SF_COMMAND_H
#define SF_COMMAND_H

#include "lib/base/json.h"

enum { SF_EXIT_OK, SF_EXIT_FAILURE, SF_EXIT_USAGE };

#define SF_MOST_OPTIONS 16

struct sf_option {
	const char *name, *value; /* value names the argument; NULL for a flag */
	const char *help;
};

struct sf_call {
	const struct sf_command *command;
	bool json;
	const char *values[SF_MOST_OPTIONS];
	char **operands;
	int count;
};

struct sf_command {
	const char *name, *operands, *summary;
	int least, most; /* operands; -1 for any number */
	int (*run)(const struct sf_call *call);
	struct sf_option options[SF_MOST_OPTIONS];
};

/* commands ends with NULL. Adds --json and --help to each. Returns the exit status. */
int sf_command_main(const struct sf_command *const *commands, const char *summary, int argc, char **argv);

/* The option's value, "" for a flag, or NULL if it was not given. */
const char *sf_call_option(const struct sf_call *call, const char *name);
/* Leaves *value alone if the option was not given. Complains and returns false if it is out of range. */
bool sf_call_number(const struct sf_call *call, const char *name, int64_t least, int64_t most, int64_t *value);
bool sf_call_percent(const struct sf_call *call, const char *name, double most, double *value);

/* These print the message and return the status to exit with. */
int sf_call_misuse(const struct sf_call *call, const char *format, ...) SF_PRINTF(2, 3);
int sf_call_fail(const char *format, ...) SF_PRINTF(1, 2);

/* Prints a line of a table, as plain text. */
void sf_print_line(const char *format, ...) SF_PRINTF(1, 2);

#endif

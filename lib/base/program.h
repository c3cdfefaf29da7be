/* Running the site's own programs, as root, with a deadline. */
#ifndef SF_PROGRAM_H
#define SF_PROGRAM_H

#include "lib/base/json.h"

/*
 * Gives the program input on stdin, and fails unless it exits 0 in time. Its process group is killed after that. The
 * error quotes the end of what the program has printed.
 */
int sf_program_run(const char *path, json_object *input, unsigned seconds, struct sf_err *err);

/* The same, but does not wait, and logs a failure without the quote. */
int sf_program_start(const char *path, json_object *input, unsigned seconds, struct sf_err *err);

#endif

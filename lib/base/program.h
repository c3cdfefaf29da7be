/* Running the site's own programs, as root, with a deadline. */
#ifndef SF_PROGRAM_H
#define SF_PROGRAM_H

#include "lib/base/json.h"
#include "lib/config/config.h"

#define SF_NOTIFY_SECONDS 30

/* Gives the program input on stdin, and fails unless it exits 0 in time. Its process group is killed after that. */
int sf_program_run(const char *path, json_object *input, unsigned seconds, struct sf_err *err);

/* Hands the document to NotifyProgram, if there is one, as the named event. Does not wait, and logs a failure. */
int sf_notify(const struct sf_config *config, const char *event, json_object *document, struct sf_err *err);

#endif

/* NotifyProgram. */
#ifndef SF_NOTIFY_H
#define SF_NOTIFY_H

#include "lib/base/json.h"
#include "lib/config/config.h"

/* Hands the document to NotifyProgram, if there is one, as the named event. Does not wait, and logs a failure. */
int sf_notify(const struct sf_config *config, const char *event, json_object *document, struct sf_err *err);

#endif

/* One-line messages for the administrator. Logging never waits. */
#ifndef SF_LOG_H
#define SF_LOG_H

#include "lib/base/util.h"

#include <syslog.h>

typedef void sf_log_sink(int priority, const char *line);

void sf_log_to_syslog(int priority, const char *line); /* the default */
void sf_log_to_stderr(int priority, const char *line);
void sf_log_use(sf_log_sink *sink);

/* The line reaches the sink as printable ASCII. */
void sf_log(int priority, const char *format, ...) SF_PRINTF(2, 3);

#endif

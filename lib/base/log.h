/* One-line messages for the administrator. Logging never waits. */
#ifndef SF_LOG_H
#define SF_LOG_H

#include "lib/base/util.h"

#include <syslog.h>

typedef void sf_log_sink(int priority, const char *line);

/* In the run folder. It takes syslog's place where there is none, as in most containers, or syslog is backed up. */
#define SF_LOG_FILE "log"
bool sf_log_has_syslog(void);
void sf_log_to_run_folder(const char *line);

void sf_log_to_syslog(int priority, const char *line); /* the default */
void sf_log_to_stderr(int priority, const char *line);
void sf_log_use(sf_log_sink *sink);

/* The line reaches the sink as printable ASCII. */
void sf_log(int priority, const char *format, ...) SF_PRINTF(2, 3);

/* For an error that would come every second: logs it at most once a minute. *quiet_until starts at 0. */
#define sf_log_rarely(quiet_until, ...) \
	(sf_now() < *(quiet_until) ? (void)0 : (*(quiet_until) = sf_now() + 60, sf_log(LOG_ERR, __VA_ARGS__)))

#endif

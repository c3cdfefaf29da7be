/* Choosing the lines of the kernel's log that bear on a hang. */
#ifndef SF_LOG_LINES_H
#define SF_LOG_LINES_H

#include "lib/causes/cause.h"

/*
 * Appends the last few. A line about a device or a server must name this one. If the device is not known, the line
 * must be newer than began, in seconds since boot, and so must one about the node as a whole.
 */
void sf_log_lines_choose(const char *log, const struct sf_cause *cause, const struct sf_where *where, double began,
			 struct sf_lines *lines);

#endif

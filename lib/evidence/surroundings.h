/* What surrounds a hang. Each part that can block has its own deadline, and is listed as missing if it passes that. */
#ifndef SF_SURROUNDINGS_H
#define SF_SURROUNDINGS_H

#include "lib/evidence/evidence.h"

/* Adds the mount or device, the node's load, log lines and notes to evidence that has been diagnosed. */
void sf_surroundings_add(struct sf_evidence *evidence, const char *log, double deadline);

/* Appends the last few lines of the log that bear on the cause. */
void sf_surroundings_log_lines(const char *log, const struct sf_cause *cause, struct sf_lines *lines);

#endif

/* What surrounds a hang. Each part that can block has a deadline of its own, and is listed as missing if it passes it.
 */
#ifndef SF_SURROUNDINGS_H
#define SF_SURROUNDINGS_H

#include "lib/evidence/groups.h"

/* Adds "where", "node", "kernel_log" and "notes" to evidence that sf_evidence_diagnose has filled. */
void sf_surroundings_add(json_object *evidence, const struct sf_groups *groups, const char *log, double deadline);

/* Appends the last few lines of the log that bear on the cause. */
void sf_surroundings_log_lines(const char *log, const struct sf_cause *cause, json_object *lines);

#endif

/* What surrounds a hang. Each part that can block has its own deadline, and is listed as missing if it passes that. */
#ifndef SF_SURROUNDINGS_H
#define SF_SURROUNDINGS_H

#include "lib/evidence/evidence.h"

/*
 * Adds the servers' state, the node's load, log lines and notes to evidence that has been diagnosed. began is when the
 * first of the blocked processes started, or 0.
 */
void sf_surroundings_add(struct sf_evidence *evidence, const char *log, double began, double deadline);
/* Judges the servers again. Where the watcher has a hung finding for one, goes on from what that has seen. */
int sf_surroundings_ask_servers(struct sf_blocked_places *places, const char *log, double seconds, struct sf_err *err);

#endif

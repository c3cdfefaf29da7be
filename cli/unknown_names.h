/* The names in the selectors of stepfence.conf that no partition, QOS, account, user or group has. */
#ifndef SF_UNKNOWN_NAMES_H
#define SF_UNKNOWN_NAMES_H

#include "lib/config/config.h"

/* For sf_config_query.select. */
void sf_names_note(enum sf_selector selector, const char *list, const char *line);
/* Warns of each noted name that is sure not to exist. Asks the name service and Slurm, for a few seconds at most. */
void sf_names_check(const struct sf_config *config, void (*warn)(const char *text, void *data), void *data);

#endif

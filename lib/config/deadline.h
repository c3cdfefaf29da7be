/* Loading the settings on a node where the file may hang. */
#ifndef SF_CONFIG_DEADLINE_H
#define SF_CONFIG_DEADLINE_H

#include "lib/config/config.h"

/*
 * Loads the settings within a deadline, since the file may be on a hung filesystem. If it cannot be read, *config
 * keeps its values, or gets the defaults if it is zeroed, and is softened. Bad lines are logged if loud.
 */
void sf_config_load_with_deadline(struct sf_config *config, bool loud);
/* From now on, this process, and none of its children, also keeps the copies of copies.h up to date when it loads the
 * settings. */
void sf_config_keep_copies(void);

#endif

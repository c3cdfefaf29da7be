/* How the hook and the watcher begin: free of whatever started them, and with settings in hand. */
#ifndef SF_DETACH_H
#define SF_DETACH_H

#include "lib/config/config.h"

/* Leaves the caller's cgroups, mount namespace, CPU binding, signal mask and descriptors behind. */
void sf_detach(void);

/*
 * Loads the settings within a deadline, since the file may be on a hung filesystem. If it cannot be read, and *config
 * is zeroed, the defaults apply but for NodeAction=drain; otherwise *config stays. Bad lines are logged if loud.
 */
void sf_settle_config(struct sf_config *config, bool loud);

/* Moves the run folder into ReportDir if the usual one cannot be written. */
void sf_settle_run_dir(const struct sf_config *config);

#endif

/* Starting the watcher. */
#ifndef SF_SPAWN_H
#define SF_SPAWN_H

#include "lib/base/util.h"

/* Runs "stepfence watch --detach" as nobody's child. It leaves again if a watcher runs already. */
int sf_spawn_watcher(struct sf_err *err);

/* Whether another program has been installed in place of the one that runs. */
bool sf_spawn_is_outdated(void);

/* Has "stepfence watch --look-up" complete what is known of the job, and waits for at most that many seconds. */
void sf_spawn_look_up(const char *entry, double seconds);

#endif

/* FUSE connections, as /sys/fs/fuse/connections shows them. Nothing here touches a mount. */
#ifndef SF_FUSE_H
#define SF_FUSE_H

#include "lib/causes/cause.h"

extern const struct sf_cause sf_cause_fuse;

/* Appends the folders of the connections that were mounted for that user, and have a request waiting. */
void sf_fuse_waiting_of(uid_t owner, struct sf_paths *connections);

#endif

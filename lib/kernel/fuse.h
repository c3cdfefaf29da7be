/* FUSE connections, as /sys/fs/fuse/connections shows them. Nothing here touches a mount. */
#ifndef SF_FUSE_H
#define SF_FUSE_H

#include "lib/base/file.h"

/* Whether any connection has a request that its server has not answered. */
bool sf_fuse_has_requests(void);
/* Appends the folders of those connections that were mounted for that user. */
void sf_fuse_waiting_of(uid_t owner, struct sf_paths *connections);

#endif

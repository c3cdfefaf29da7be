/* Asking an NFS server whether it is there, over a connection of our own. The mount is not touched. */
#ifndef SF_NFS_PING_H
#define SF_NFS_PING_H

#include "lib/base/util.h"

/*
 * Calls NFS's NULL procedure over TCP, at the address and port in the options of the mount with that device number.
 * SF_UNKNOWN if there is no such mount any more. Takes at most twice that many seconds.
 */
enum sf_tristate sf_nfs_ping(const char *number, double seconds);

#endif

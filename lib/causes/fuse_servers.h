/*
 * Who serves a FUSE connection. A server holds /dev/fuse open, but /proc does not say for which connection, and shows
 * no descriptor at all of a process that hangs in its exit. Only types of the kernel itself are used, not the module's.
 */
#ifndef SF_FUSE_SERVERS_H
#define SF_FUSE_SERVERS_H

#include "lib/kernel/kcore.h"

/* The connection that one of a task's descriptors in /sys/fs/fuse/connections belongs to, or 0. */
uint64_t sf_fuse_connection(struct sf_kcore *kcore, pid_t tid, int control_fd);
/* Appends every thread on the node that holds the connection's /dev/fuse. Returns false if there may be more. */
bool sf_fuse_servers(struct sf_kcore *kcore, uint64_t connection, struct sf_pids *tids);

#endif

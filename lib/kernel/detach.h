/* How the hook and the watcher begin: free of whatever started them. */
#ifndef SF_DETACH_H
#define SF_DETACH_H

#include "lib/base/util.h"

/* Leaves the caller's cgroups, working folder, CPU binding, signal mask and descriptors behind. */
void sf_detach(void);

/* False for a process of another container, or on the other side of a chroot. */
bool sf_shares_root(pid_t pid);
/* Enters the mount namespace of a process that shares our root. Returns whether we are now in it. */
bool sf_join_mounts(pid_t pid);
/* Binds this process, and the children that it starts later, to the CPUs that pid may use. */
void sf_use_cpus_of(pid_t pid);

#endif

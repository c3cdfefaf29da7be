/* How the hook and the watcher begin: free of whatever started them. */
#ifndef SF_DETACH_H
#define SF_DETACH_H

/* Leaves the caller's cgroups, mount namespace, CPU binding, signal mask and descriptors behind. */
void sf_detach(void);

#endif

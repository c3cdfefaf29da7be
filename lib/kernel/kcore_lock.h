/* The rwsem or mutex that a task waits for, and the task that holds it. */
#ifndef SF_KCORE_LOCK_H
#define SF_KCORE_LOCK_H

#include "lib/kernel/kcore_vfs.h"

struct sf_kernel_lock {
	const char *kind; /* "inode", "mmap_lock", "superblock", "rwsem" or "mutex"; NULL if the task waits for none */
	pid_t holder;     /* a thread, or 0 if it is not known */
	bool probably;    /* readers hold the lock, and the kernel keeps no list of those */
	struct sf_vfs_object object; /* that the lock is part of */
};

/* Whether this kernel's locks have the fields that show their waiters. */
bool sf_kcore_shows_locks(const struct sf_kcore *kcore);
struct sf_kernel_lock sf_kcore_lock(struct sf_kcore *kcore, const struct sf_kernel_stack *stack);

#endif

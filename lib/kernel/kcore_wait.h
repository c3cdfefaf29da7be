/* The mount, the file and the lock that a sleeping task waits for, from its kernel stack. */
#ifndef SF_KCORE_WAIT_H
#define SF_KCORE_WAIT_H

#include "lib/kernel/kcore_lock.h"

/* What the frames of the task's stack suggest. A page or a lock that it waits for counts whatever they say. */
struct sf_kernel_question {
	pid_t tid;
	const char *types; /* the filesystems that it may be at work in, for sf_matches; or NULL */
	bool frozen;       /* only a frozen one */
	bool any_lookup;   /* a path that it is looking up counts in any filesystem */
};

struct sf_kernel_wait {
	int64_t mount;      /* its id in mountinfo, or -1 */
	bool unmounted;     /* its filesystem has no mount that can be named, as after "umount -l" */
	char file[SF_PATH]; /* or empty */
	struct sf_kernel_lock lock;
};

/* Leaves out whatever is in doubt, and everything if the task has woken meanwhile. */
void sf_kcore_wait(struct sf_kcore *kcore, const struct sf_kernel_question *question, struct sf_kernel_wait *wait);

#endif

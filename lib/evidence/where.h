/*
 * The mount, server or device that a thread waits on, learned from /proc and /sys alone. No path is looked up and
 * no memory of the job is read, so the mount itself is never touched. What is not certain is left out.
 */
#ifndef SF_WHERE_H
#define SF_WHERE_H

#include "lib/evidence/cause.h"
#include "lib/kernel/procfs.h"

struct sf_where {
	char mount[SF_PATH], source[SF_PATH], type[32], server[SF_NAME], device[SF_NAME];
	bool suspended; /* the device is a suspended dm device */
	bool public;    /* root made the mount, so its name may stand in the node's reason */
};

/* Can block on a process that is stuck inside exec. log is the kernel's, and names servers that do not answer. */
void sf_where_find(pid_t tid, const struct sf_diagnosis *diagnosis, const char *log, struct sf_where *where);
/* Whether it names a mount, a server or a device. */
bool sf_where_is_known(const struct sf_where *where);

#endif

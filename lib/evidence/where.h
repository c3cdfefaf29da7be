/*
 * The mount, server, device and file that a thread waits on. No path is looked up and no memory of the job is read, so
 * the mount itself is never touched. What is not certain is left out.
 */
#ifndef SF_WHERE_H
#define SF_WHERE_H

#include "lib/causes/diagnosis.h"

/* The mount tables and mounts that a search has read, for its next thread. Starts zeroed. */
struct sf_mount_tables {
	struct sf_buf ours, theirs;
	char their_namespace[48];
	struct SF_VEC(struct sf_known_mount) mounts;
};

void sf_mount_tables_free(struct sf_mount_tables *tables);

/* Fills where for the mount with that id, which we or the thread must be able to see. */
bool sf_where_of_mount(struct sf_mount_tables *tables, pid_t tid, int64_t id, struct sf_where *where);
/*
 * From /proc and /sys alone. Can block on a process that is stuck inside exec. log is the kernel's, and names servers
 * that do not answer. If it is NULL or the thread runs, no mount is chosen for being in trouble.
 */
void sf_where_find(struct sf_mount_tables *tables, pid_t tid, const struct sf_diagnosis *diagnosis, const char *log,
		   struct sf_where *where);
/* Whether it names a mount, a server or a device. */
bool sf_where_is_known(const struct sf_where *where);
/* Removes the file, and all of a mount that root has not made. */
void sf_where_remove_private(struct sf_where *where);

#endif

/*
 * The mount, server, device and file that a thread waits on. No path is looked up and no memory of the job is read, so
 * the mount itself is never touched. What is not certain is left out.
 */
#ifndef SF_WHERE_H
#define SF_WHERE_H

#include "lib/evidence/cause.h"
#include "lib/kernel/procfs.h"

struct sf_where {
	char mount[SF_PATH], source[SF_PATH], type[32], server[SF_NAME], device[SF_NAME];
	char number[24];    /* of the filesystem or the device, such as 0:45 */
	char file[SF_PATH]; /* a user's text, and private */
	bool suspended;     /* the device is a suspended dm device */
	bool public;        /* root made the mount, so its name may stand in the node's reason */
};

/* The mount tables and mounts that a search has read, for its next thread. Starts zeroed. */
struct sf_places {
	struct sf_buf ours, theirs;
	char their_namespace[48];
	struct SF_VEC(struct sf_known_mount) mounts;
};

void sf_places_free(struct sf_places *places);

/* Fills where for the mount with that id, which we or the thread must be able to see. */
bool sf_where_of_mount(struct sf_places *places, pid_t tid, int64_t id, struct sf_where *where);
/*
 * From /proc and /sys alone. Can block on a process that is stuck inside exec. log is the kernel's, and names servers
 * that do not answer.
 */
void sf_where_find(struct sf_places *places, pid_t tid, const struct sf_diagnosis *diagnosis, const char *log,
		   struct sf_where *where);
/* Whether it names a mount, a server or a device. */
bool sf_where_is_known(const struct sf_where *where);
/* Removes the file, and all of a mount that root has not made. */
void sf_where_remove_private(struct sf_where *where);
/* A wait for a page is a wait for its filesystem, and a filesystem on a suspended device is only the first to notice.
 */
void sf_where_correct(const struct sf_where *where, struct sf_diagnosis *diagnosis);

#endif

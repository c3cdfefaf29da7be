/* What the kernel has counted of the requests to a file server or a device. None of these reads touches a mount. */
#ifndef SF_REQUESTS_H
#define SF_REQUESTS_H

#include "lib/base/file.h"

struct sf_requests {
	int64_t answered, unanswered;
	int64_t idle_seconds; /* for NFS, since a request last ended; 0 also while there is no connection */
};

/* Finds the mount in the text of mountstats, and adds up the connections to its server. */
bool sf_nfs_requests(const char *mountstats, const char *mount_point, struct sf_requests *requests);

/* number has the form 253:0. */
bool sf_block_requests(const char *number, struct sf_requests *requests);
/* Appends the kernel's names for the device, for its whole disk and for the devices below it, each with a space. */
void sf_block_names(const char *number, struct sf_buf *names);

struct sf_lustre_targets {
	int64_t count, lost, in_flight;
	char name[SF_NAME], address[SF_NAME], state[16]; /* of the first that is lost */
};

/* The targets of the filesystem with that name. A read takes a lock in Lustre, and so can block. */
void sf_lustre_targets(const char *filesystem, struct sf_lustre_targets *targets);

#endif

/* The lines of /proc/PID/mountinfo. */
#ifndef SF_MOUNTS_H
#define SF_MOUNTS_H

#include "lib/base/text.h"

struct sf_mount {
	char device[24], root[SF_PATH], point[SF_PATH], type[32], source[SF_PATH], options[SF_PATH];
	int64_t id;
};

/* Copies one field, undoing the kernel's \ooo escapes. Returns where the next begins. */
const char *sf_mount_field(const char *at, char *out, size_t size);
/* Reads the mountinfo line at *cursor and moves past it. Returns false at the end. */
bool sf_mount_next(const char **cursor, struct sf_mount *mount);
/* Whether the table has a mount of that device, such as 0:45. */
bool sf_mounts_have(const char *mounts, const char *device);
/* Appends the mount table of a thread, or of this process for 0. */
int sf_mounts_load(pid_t tid, struct sf_buf *mounts);

#endif

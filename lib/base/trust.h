/* Paths that root runs or writes to. A path is refused unless it is known that no user can change where it leads. */
#ifndef SF_TRUST_H
#define SF_TRUST_H

#include "lib/base/util.h"

/* Fails if anyone but root, or the caller, could change the file or any folder or link on the way to it. */
int sf_path_trusted(const char *path, struct sf_err *err);
/* The same, and makes the folder and its parents where missing. Nothing is made below a part that fails the check. */
int sf_dir_ensure(const char *path, mode_t mode, struct sf_err *err);
/* Whether the file is on the same filesystem as / or /usr, without which the node could not run at all. Can block. */
bool sf_is_on_system_disk(const char *path);

#endif

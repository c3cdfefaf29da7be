/* Which partitions, QOSs and accounts exist. Call this as those of cluster.h, in a child after sf_slurm_start. */
#ifndef SF_SLURM_NAMES_H
#define SF_SLURM_NAMES_H

#include "lib/config/selector.h"

/* Makes one call for each kind of name. SF_UNKNOWN if that fails, or if PrivateData may hide the name from this user.
 */
enum sf_tristate sf_slurm_has_name(enum sf_selector selector, const char *name);

#endif

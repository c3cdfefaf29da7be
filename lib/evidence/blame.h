/* Whose fault a hang is, in words for the job's owner. */
#ifndef SF_BLAME_H
#define SF_BLAME_H

#include "lib/base/text.h"

/* cause is a cause's name, or "gpu". sites_place says that root made the mount. One or two whole sentences. */
const char *sf_blame(const char *cause, bool sites_place);

#endif

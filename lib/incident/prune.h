/* Keeping ReportDir within its size. */
#ifndef SF_PRUNE_H
#define SF_PRUNE_H

#include "lib/config/config.h"

/* Removes cleared incidents, oldest first, until the rest fit in ReportMaxMB. Can block on ReportDir. */
int sf_prune(const struct sf_config *config, struct sf_err *err);

#endif

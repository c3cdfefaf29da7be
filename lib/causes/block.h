/* What the rest of this folder needs of block devices. */
#ifndef SF_BLOCK_H
#define SF_BLOCK_H

#include "lib/causes/cause.h"

extern const struct sf_cause sf_cause_block, sf_cause_localfs;

/* Appends the kernel's names for the device, for its whole disk and for the devices below it, each with a space. */
void sf_block_names(const char *number, struct sf_buf *names);

#endif

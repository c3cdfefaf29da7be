/* Telling threads that are working their way out from threads that are stuck. */
#ifndef SF_PROGRESS_H
#define SF_PROGRESS_H

#include "lib/evidence/sample.h"

enum sf_progress { SF_PROGRESS_UNMEASURED, SF_PROGRESS_SLOW, SF_PROGRESS_STUCK, SF_PROGRESS_GONE };

extern const char *const sf_progress_names[];

/* Compares the held threads of one role. For SF_PROGRESS_SLOW, *sign says what moved. */
enum sf_progress sf_progress_between(const struct sf_sample *before, const struct sf_sample *after, enum sf_role role,
				     const char **sign);

#endif

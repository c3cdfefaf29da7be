/* Telling threads that are working their way out from threads that are stuck. */
#ifndef SF_PROGRESS_H
#define SF_PROGRESS_H

#include "lib/evidence/capture.h"

enum sf_progress { SF_UNMEASURED, SF_MOVING, SF_STILL, SF_GONE };

extern const char *const sf_progress_names[];
enum sf_progress sf_progress_named(const char *name);

struct sf_sample {
	struct sf_capture capture; /* read with counters */
	int64_t anonymous_bytes;   /* of the job's cgroup, which still shows memory that a dying process is freeing */
};

/* Compares the held threads of one role. For SF_MOVING, *sign says what moved. */
enum sf_progress sf_progress_between(const struct sf_sample *before, const struct sf_sample *after, enum sf_role role,
				     const char **sign);

#endif

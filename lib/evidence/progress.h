/* Telling threads that are working their way out from threads that are stuck. */
#ifndef SF_PROGRESS_H
#define SF_PROGRESS_H

#include "lib/evidence/blocked_places.h"

enum sf_progress { SF_PROGRESS_UNMEASURED, SF_PROGRESS_SLOW, SF_PROGRESS_STUCK, SF_PROGRESS_GONE };

extern const char *const sf_progress_names[];

struct sf_progress_context {
	const struct sf_blocked_places *places; /* with their servers judged */
	int64_t unwritten_before;               /* the job's bytes at the last comparison, or negative */
	double unwritten_seconds;               /* for how long those have not fallen, while others may use the mount */
};

/* Whether a server has kept the threads waiting for no longer than a slow one can. They are then not yet stuck. */
bool sf_progress_awaits_server(const struct sf_blocked_places *places);
/* Compares the held threads of one role. For SF_PROGRESS_SLOW, *sign says what moved. */
enum sf_progress sf_progress_between(const struct sf_sample *before, const struct sf_sample *after, enum sf_role role,
				     const struct sf_progress_context *context, const char **sign);

#endif

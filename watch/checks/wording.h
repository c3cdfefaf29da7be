/* What the texts of several checks share. */
#ifndef SF_WORDING_H
#define SF_WORDING_H

#include "watch/checks/check.h"

#define SF_REFUSED_WORDS \
	"New ones are refused (\"Resource temporarily unavailable\"); nothing was killed, and more memory will not help."

/* Who holds a job's PIDs when it meets a limit. */
struct sf_holders {
	char brief[256], advice[256]; /* for the administrator */
	char message[320];            /* for the owner */
};

/* Takes a census if the reading has none. */
struct sf_holders sf_holders_of(const struct sf_job_reading *reading, int64_t limit);
/* One sentence on how to size a pool, which says so if it was sized from the host. */
struct sf_name sf_workers_advice(const struct sf_workers *workers, int64_t host_cpus, int64_t job_cpus);
/* Appends a whole number between two texts, unless it is not known. */
void sf_add_figure(struct sf_buf *text, const char *before, double value, const char *after);

#endif

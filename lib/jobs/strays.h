/* Processes that a job started outside its cgroups, and that have outlived it. They are only listed. */
#ifndef SF_STRAYS_H
#define SF_STRAYS_H

#include "lib/jobs/job.h"
#include "lib/kernel/procfs.h"

#define SF_MOST_STRAYS 4096

struct sf_stray {
	pid_t pid;
	uid_t uid;
	char name[SF_COMM];
	int64_t started; /* a date */
	int64_t job;     /* or -1 */
};

struct sf_strays {
	size_t n;
	bool more; /* than there is room for */
	struct sf_stray at[SF_MOST_STRAYS];
};

/* For the watcher: keeps the job's user and times, by which its strays are known later. */
void sf_strays_note_job_end(const struct sf_job *job);
/* Lists them all for root, and an ordinary user's own for that user. Waits for a few seconds at most. */
int sf_strays_find(struct sf_strays *strays, struct sf_err *err);

#endif

/* In each task, just before its TaskProlog. The task writes to its own output, so that slurmstepd cannot hang on it. */
#include "spank/plugin.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

static char refusal_words[256];

static void before_fork(void)
{
	errno = 0;
}

/* When the fork for a TaskProlog is refused, Slurm runs the task without it, and so without what the site sets up
 * there. */
static void after_fork(void)
{
	siginfo_t child;

	if (errno != EAGAIN || waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
		return;
	dprintf(STDERR_FILENO, "%s", refusal_words);
	_exit(1);
}

void sf_task_prepare(const struct sf_job *job, const char *words)
{
	dprintf(STDERR_FILENO, "%s", words);
	if (job->limits.mode != SF_CAP_ENFORCE)
		return;
	if (!job->quiet)
		SF_SET(refusal_words,
		       "stepfence: a task of job %u does not start on %s: the job is at its limit of processes and threads, so the task's TaskProlog cannot run.\n",
		       job->id, job->node);
	/* The handlers end with the exec of the task's own program. */
	pthread_atfork(before_fork, after_fork, NULL);
}

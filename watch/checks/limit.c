/* Forks fail at a limit that is not ours. The kernel counts refusals only at a cgroup's, so this goes by counts of
 * threads. */
#include "watch/checks/wording.h"

#include "lib/jobs/pids.h"

/* Other processes come and go between the job's peak and our reading. */
#define SLACK 3

struct met {
	int64_t most;
	char name[2 * SF_NAME];
	const char *advice;
};

static int64_t threads_of_user(uid_t uid)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;
	int64_t threads = 0;

	sf_dir_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids)
		threads += sf_task_status(*pid, &task) && task.uid == uid ? task.threads : 0;
	return threads;
}

/* gone is how many of the peak's threads have ended since. */
static bool meets_ulimit(const struct sf_job *job, const struct sf_host *host, int64_t gone, struct met *met)
{
	*met = (struct met){
		job->process_limit, "ulimit -u, which counts all of your processes and threads on the node",
		"Raise 'ulimit -u' before you submit, since Slurm passes the limit to the job, or start fewer processes at a time."
	};
	/* Counting the user's threads takes a walk over the node. The kernel does not hold root to this limit. */
	return job->uid && met->most > 0 && host->in_use + gone >= met->most &&
	       threads_of_user(job->uid) + gone + SLACK >= met->most;
}

static bool meets_outer_cgroup(const struct sf_job *job, int64_t gone, struct met *met)
{
	struct sf_pids_tree tree = sf_pids_tree_of(job);
	struct sf_outer_limit outer = sf_pids_outer_limit(&tree);

	*met = (struct met){ outer.most, "", "Ask the administrators to raise that cgroup's pids.max or TasksMax." };
	SF_SET(met->name, "the limit of the cgroup %s, which contains your job", outer.name);
	return outer.most && (job->outer_refusals || outer.room - gone <= SLACK);
}

static bool meets_kernel(const struct sf_host *host, int64_t gone, struct met *met)
{
	*met = (struct met){ host->most,
			     "the node's own limit, kernel.pid_max or kernel.threads-max, which all its jobs share",
			     "Start fewer processes at a time, or ask the administrators to raise that limit." };
	/* Once the ids have wrapped around, the lowest 300 are never used again. */
	return host->most && host->in_use + gone + SF_MIN(host->most / 50, 300) >= host->most;
}

static bool meets_any(const struct sf_job *job, struct sf_host host, struct met *met)
{
	int64_t gone = SF_MAX(job->peak - job->holds, 0);

	host.in_use = sf_host_threads();
	return meets_outer_cgroup(job, gone, met) || meets_ulimit(job, &host, gone, met) ||
	       meets_kernel(&host, gone, met);
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	const struct sf_finding *finding = sf_finding_of(reading->findings, SF_FINDING_LIMIT);
	const struct sf_job *job = reading->job;
	struct met met;

	(void)memory;
	if (finding->opened)
		return job->holds * 2 < job->peak &&
				       sf_now() - finding->opened_at > (double)reading->config->finding_hold ?
			       SF_NO :
			       SF_UNKNOWN;
	if (!(reading->peak_is_new || (job->outer_refusals && job->steps.n)) ||
	    !meets_any(job, reading->node->host, &met))
		return SF_NO;
	SF_SET(result->text.evidence, "forks fail at %s, and not at the cap: that is %s; %s", sf_count(met.most).text,
	       met.name, sf_holders_of(reading, job->peak).brief);
	SF_SET(result->text.advice, "%s", met.advice);
	SF_SET(result->text.message,
	       "job %u has met a limit of %s processes and threads on %s: %s.\nThat is not the job's own cap. %s\n%s",
	       job->id, sf_count(met.most).text, job->node, met.name, SF_REFUSED_WORDS, met.advice);
	return SF_YES;
}

const struct sf_check sf_check_limit = { SF_FINDING_LIMIT, .of_job = check };

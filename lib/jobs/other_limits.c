#include "lib/jobs/other_limits.h"

#include "lib/jobs/pids.h"
#include "lib/jobs/refusal.h"

/* No limit that is worth a message lies below this, and most jobs never get here. */
#define LEAST_PEAK 16
/* Other processes come and go between the job's peak and our look. */
#define SLACK 3

struct met {
	int64_t most;
	char name[2 * SF_NAME];
	const char *advice;
};

/* A script sets ulimit -u for its own children, so the newest thread knows best. */
static void read_process_limit(struct sf_job *job)
{
	SF_FREE struct sf_pids tids = { 0 };
	char text[4096];

	SF_EACH(step, job->steps)
		if (step->id != SF_STEP_EXTERN)
			sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	if (tids.n && sf_task_read(SF_LAST(tids), "limits", text, sizeof(text)) > 0)
		job->process_limit = SF_MAX(sf_field_number(text, "Max processes"), 0);
}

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
static bool meets_ulimit(struct sf_job *job, const struct sf_host *host, int64_t gone, struct met *met)
{
	read_process_limit(job);
	*met = (struct met){
		job->process_limit, "ulimit -u, which counts all of your processes and threads on the node",
		"Raise 'ulimit -u' before you submit, since Slurm passes the limit to the job, or start fewer processes at a time."
	};
	/* Counting the user's threads takes a walk over the node. The kernel does not hold root to this limit. */
	return job->uid && met->most > 0 && host->in_use + gone >= met->most &&
	       threads_of_user(job->uid) + gone + SLACK >= met->most;
}

static bool meets_outer_cgroup(struct sf_job *job, const struct sf_host *host, int64_t gone, struct met *met)
{
	struct sf_pids_tree tree = sf_pids_tree_of(job);
	struct sf_outer_limit outer = sf_pids_outer_limit(&tree);

	(void)host;
	*met = (struct met){ outer.most, "", "Ask the administrators to raise that cgroup's pids.max or TasksMax." };
	SF_SET(met->name, "the limit of the cgroup %s, which contains your job", outer.name);
	return outer.most && (job->outer_refusals || outer.room - gone <= SLACK);
}

static bool meets_kernel(struct sf_job *job, const struct sf_host *host, int64_t gone, struct met *met)
{
	(void)job;
	*met = (struct met){ host->most,
			     "the node's own limit, kernel.pid_max or kernel.threads-max, which all its jobs share",
			     "Start fewer processes at a time, or ask the administrators to raise that limit." };
	/* Once the ids have wrapped around, the lowest 300 are never used again. */
	return host->most && host->in_use + gone + SF_MIN(host->most / 50, 300) >= host->most;
}

static void open_finding(struct sf_job *job, const struct sf_host *host, const struct met *met)
{
	struct sf_finding *finding = &job->findings[SF_FINDING_LIMIT];
	struct sf_census census;

	sf_census_take(job, &census);
	*finding = (struct sf_finding){ .opened = sf_date(), .open = true, .untold = sf_job_speaks(job) };
	SF_SET(finding->evidence, "forks fail at %s, and not at the cap: that is %s; %s", sf_count(met->most).text,
	       met->name, sf_holders_of(job, &census, job->peak, host->cpus).brief);
	SF_SET(finding->advice, "%s", met->advice);
	SF_SET(finding->message,
	       "job %u has met a limit of %s processes and threads on %s: %s.\nThat is not the job's own cap. %s\n%s",
	       job->id, sf_count(met->most).text, job->node, met->name, SF_REFUSED_WORDS, met->advice);
}

void sf_other_limits_check(struct sf_job *job, const struct sf_host *host)
{
	static bool (*const tests[])(struct sf_job *, const struct sf_host *, int64_t,
				     struct met *) = { meets_outer_cgroup, meets_ulimit, meets_kernel };
	struct sf_host now = *host;
	struct met met;

	if (job->findings[SF_FINDING_LIMIT].opened || !job->steps.n ||
	    (!job->outer_refusals && (job->peak <= job->checked_peak || job->peak < LEAST_PEAK)))
		return;
	job->checked_peak = job->peak;
	now.in_use = sf_host_threads();
	for (size_t i = 0; i < SF_LEN(tests); i++) {
		if (tests[i](job, &now, SF_MAX(job->peak - job->holds, 0), &met)) {
			open_finding(job, host, &met);
			return;
		}
	}
}

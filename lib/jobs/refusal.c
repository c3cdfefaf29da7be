#include "lib/jobs/refusal.h"

#include <time.h>

bool sf_refusal_is_new(const struct sf_job *job)
{
	if (job->findings[SF_FINDING_CAP].opened)
		return false;
	return job->limits.mode == SF_CAP_OBSERVE ? job->peak > job->cap : job->refusals + job->extern_refusals > 0;
}

void sf_refusal_open(struct sf_job *job, const struct sf_census *census, int64_t host_cpus)
{
	struct sf_finding *finding = &job->findings[SF_FINDING_CAP];
	const struct sf_workers *most = &census->largest;
	bool observing = job->limits.mode == SF_CAP_OBSERVE, ssh = !observing && !job->refusals;
	int64_t limit = ssh ? job->limits.extern_max : job->cap;
	/* What is left after a burst has ended says nothing about the burst. */
	bool seen = census->threads * 2 >= limit && most->threads > 0;
	struct sf_name advice = sf_workers_advice(seen ? most : &(struct sf_workers){ 0 }, host_cpus, job->cpus);
	char holders[2 * SF_NAME] = "";

	if (seen) {
		int64_t each = (most->threads + most->processes / 2) / most->processes;
		const char *share = most->threads * 2 > census->threads ? "Most are" : "The largest group is";

		SF_SET(job->shape, "%s", sf_workers_shape(most).text);
		if (most->processes == 1)
			SF_SET(holders, "%s the %s of one %s. ", share, sf_counted(each, "thread").text, most->name);
		else if (each > 1)
			SF_SET(holders, "%s %s %s workers with %s threads each. ", share,
			       sf_count(most->processes).text, most->name, sf_count(each).text);
		else
			SF_SET(holders, "%s %s %s workers. ", share, sf_count(most->processes).text, most->name);
	}
	*finding = (struct sf_finding){ .opened = time(NULL), .open = true, .untold = sf_job_speaks(job) };
	SF_SET(finding->evidence, "%s at %s of %s; %s%s", observing ? "forks would be refused" : "forks were refused",
	       ssh ? "the ssh sessions' limit" : "the cap", sf_count(limit).text,
	       seen ? "held by " : "the holders have ended", seen ? job->shape : "");
	SF_SET(finding->advice, "%s", advice.text);
	SF_SET(finding->message, "job %u %s limit of %s processes and threads%s on %s (%s).\n%s\n%s%s", job->id,
	       observing ? "passed its planned" : "reached its", sf_count(limit).text, ssh ? " in ssh sessions" : "",
	       job->node, sf_counted(job->cpus, "CPU").text,
	       observing ?
		       "Nothing was refused, because the limit is not enforced yet." :
		       "New ones are refused (\"Resource temporarily unavailable\"); nothing was killed, and more memory "
		       "will not help.",
	       holders, advice.text);
}

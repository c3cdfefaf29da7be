/* The cap has refused a fork, or would have if it were enforced. */
#include "watch/checks/wording.h"

#include "lib/jobs/pids.h"

static void describe(const struct sf_job_reading *reading, struct sf_finding_text *text)
{
	const struct sf_job *job = reading->job;
	bool observing = job->limits.mode == SF_CAP_OBSERVE, ssh = !observing && !job->refusals;
	bool own = !ssh && (observing ? job->lowered : job->own_refusals > 0);
	int64_t limit = ssh ? job->limits.extern_max : job->cap;
	struct sf_holders holders = sf_holders_of(reading, limit);

	SF_SET(text->evidence, "%s at %s of %s; %s", observing ? "forks would be refused" : "forks were refused",
	       ssh ? "the ssh sessions' limit" :
	       own ? "the job's own --max-pids" :
		     "the cap",
	       sf_count(limit).text, holders.brief);
	SF_SET(text->advice, "%s",
	       own ? "The job's owner set this limit with --max-pids, and can raise it or leave it out." :
		     holders.advice);
	SF_SET(text->message, "job %u %s limit of %s processes and threads%s on %s (%s).\n%s\n%s", job->id,
	       observing ? "passed the" : "reached its", sf_count(limit).text, ssh ? " in ssh sessions" : "", job->node,
	       sf_counted(job->cpus, "CPU").text,
	       observing ? "Nothing was refused, because the limit is not enforced for this job." : SF_REFUSED_WORDS,
	       own ? "You set this limit with --max-pids, below the site's limit. Raise --max-pids, or leave the option out." :
		     holders.message);
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	(void)memory;
	if (sf_finding_of(reading->findings, SF_FINDING_CAP)->opened)
		return sf_now() - reading->job->at_cap_at <=
				       (double)SF_MAX(reading->config->finding_hold, reading->config->watch_interval) ?
			       SF_YES :
			       SF_NO;
	if (!sf_pids_met_cap(reading->job))
		return SF_NO;
	describe(reading, &result->text);
	return SF_YES;
}

const struct sf_check sf_check_cap = { SF_FINDING_CAP, .of_job = check };

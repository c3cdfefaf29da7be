/* Far more busy workers than the job has CPUs. */
#include "watch/checks/wording.h"

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	const struct sf_census *census = &reading->census;
	const struct sf_job *job = reading->job;

	(void)memory;
	if (reading->counted != SF_YES)
		return reading->counted;
	if (census->workers < SF_MAX(reading->config->fanout_min, reading->config->fanout_ratio * job->cpus) ||
	    census->running + census->blocked <= job->cpus)
		return SF_NO;

	struct sf_name shape = sf_workers_shape(&census->busiest);

	SF_SET(result->text.advice, "%s",
	       sf_workers_advice(&census->busiest, reading->node->host.cpus, job->cpus).text);
	SF_SET(result->text.evidence, "%s on %s, %s running and %s blocked; most are %s",
	       sf_counted(census->workers, "worker").text, sf_counted(job->cpus, "CPU").text,
	       sf_count(census->running).text, sf_count(census->blocked).text, shape.text);
	SF_SET(result->text.message,
	       "job %u has run %s on %s on %s: %s.\n"
	       "The workers wait for each other, so the job is slower than it would be with fewer; nothing was killed.\n%s",
	       job->id, sf_counted(census->workers, "busy worker").text, sf_counted(job->cpus, "CPU").text, job->node,
	       shape.text, result->text.advice);
	return SF_YES;
}

const struct sf_check sf_check_fanout = { SF_FINDING_FANOUT, .of_job = check };

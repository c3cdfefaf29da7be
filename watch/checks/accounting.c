/* A slurmstepd that spends much of its time on accounting polls. */
#include "watch/checks/check.h"

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	(void)memory;
	if (!reading->poller.known)
		return SF_UNKNOWN;
	if (reading->poller.share * 100 <= (double)reading->config->accounting_cpu)
		return SF_NO;
	SF_SET(result->text.evidence,
	       "the slurmstepd of step %s spends %.0f%% of a core polling %s processes; the site's interval is %s",
	       sf_step_name(reading->poller.step).text, reading->poller.share * 100,
	       sf_count(sf_cgroup_count_processes(&reading->job->place, reading->poller.step)).text,
	       sf_span((double)reading->node->poll_interval).text);
	SF_SET(result->text.advice,
	       "Poll less often (JobAcctGatherFrequency, or the job's --acctg-freq), or lower the cap. "
	       "'stepfence-jobacct sweep' gives the figures.");
	return SF_YES;
}

const struct sf_check sf_check_accounting = { SF_FINDING_ACCOUNTING, .of_job = check };

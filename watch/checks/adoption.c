/* ssh logins that overload the extern step, or that pam_stepfence has refused. */
#include "watch/checks/check.h"

#include "lib/jobs/cap.h"

static void describe_refusal(const struct sf_job *job, int64_t most, struct sf_finding_text *text)
{
	SF_SET(text->evidence, "%s refused, with %s in the extern step (limit %s)",
	       job->login_refusals > 1 ? "ssh logins were" : "an ssh login was",
	       sf_counted(job->refused_sessions, "ssh session").text, sf_count(most).text);
	SF_SET(text->advice, "Have the job start its tasks with srun, or raise AdoptSessionsMax for the job.");
	SF_SET(text->message,
	       "job %u has reached its limit of %s on %s, so further logins are refused.\nStart tasks with srun, or open fewer sessions at a time.",
	       job->id, sf_counted(most, "ssh session").text, job->node);
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	const struct sf_job *job = reading->job;
	int64_t most = sf_cap_sessions(&job->limits, job->cpus);
	/* Each live session has a thread by right. */
	bool storm = reading->adopter.threads > reading->config->adopt_threads + 2 * job->sessions ||
		     reading->adopter.share * 100 >= (double)reading->config->adopt_cpu;

	(void)memory;
	result->certain =
		job->login_refusals && (!sf_finding_of(reading->findings, SF_FINDING_ADOPTION)->opened ||
					sf_now() - job->login_refused_at <= (double)reading->config->finding_hold);
	if (result->certain) {
		describe_refusal(job, most, &result->text);
		return SF_YES;
	}
	/* As a step manager, the extern slurmstepd is busy without any ssh. */
	if (!job->adopted || (!storm && job->sessions <= most))
		return SF_NO;
	SF_SET(result->text.evidence,
	       "the extern step holds %s (limit %s) and %s; its slurmstepd has %s and uses %.0f%% of a core",
	       sf_counted(job->sessions, "ssh session").text, sf_count(most).text,
	       sf_counted(job->orphans, "orphan").text, sf_counted(reading->adopter.threads, "thread").text,
	       SF_MAX(reading->adopter.share, 0) * 100);
	SF_SET(result->text.advice, "%s",
	       storm ? "Start sshd through stepfence-subreaper, or use Slurm 25.05 or later with a JobAcctGatherType." :
		       "Put pam_stepfence.so before pam_slurm_adopt.so to refuse further logins.");
	SF_SET(result->text.message,
	       "job %u's ssh logins overload Slurm on %s: %s, and %s left behind by earlier sessions.\n"
	       "Logins and sstat get slow, and the job may not end cleanly.\n"
	       "Start tasks with srun, and leave nothing running in the background when an ssh session ends.",
	       job->id, job->node, sf_counted(job->sessions, "session").text, sf_counted(job->orphans, "process").text);
	return SF_YES;
}

const struct sf_check sf_check_adoption = { SF_FINDING_ADOPTION, .of_job = check };

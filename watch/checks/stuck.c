/* A step or an epilog that should have ended. watch/ending/ finds them. */
#include "watch/checks/check.h"

#include "lib/causes/fuse.h"

static void describe_step(const struct sf_job *job, const struct sf_step_trouble *trouble, struct sf_finding_text *text)
{
	const struct sf_word step = sf_step_name(trouble->step), ago = sf_span(trouble->seconds);

	if (trouble->hold == SF_STEP_UNHOOKED) {
		SF_SET(text->evidence, "step %s was told to end %s ago and Slurm's hook has not run; %s", step.text,
		       ago.text, trouble->tasks_hold_it ? "its tasks hold the step" : "slurmstepd holds it");
		SF_SET(text->advice, "See 'stepfence report %u'.", job->id);
	} else if (trouble->hold == SF_STEP_TRACED) {
		SF_SET(text->cause, "%s", sf_cause_ptrace.name);
		SF_SET(text->evidence, "step %s was told to end %s ago and cannot, because %s (pid %d) traces it",
		       step.text, ago.text, trouble->tracer.name, trouble->tracer.pid);
		SF_SET(text->advice, "%s", sf_cause_ptrace.advice);
	} else {
		SF_SET(text->cause, "%s", sf_cause_fuse.name);
		SF_SET(text->evidence,
		       "the tasks of step %s were killed %s ago, and a %s mount of the job's owner has not answered",
		       step.text, ago.text, sf_cause_fuse.place);
		if (trouble->connection.text[0])
			SF_SET(text->advice,
			       "Cancel the whole job, or run 'echo 1 >%s/abort', which leaves that mount unusable.",
			       trouble->connection.text);
		else
			SF_SET(text->advice,
			       "Cancel the whole job, or run 'stepfence capture' to learn which mount it is.");
	}
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	const struct sf_job *job = reading->job;

	(void)memory;
	if (reading->trouble.hold != SF_STEPS_FREE && reading->trouble.hold != SF_STEP_REPORTED) {
		describe_step(job, &reading->trouble, &result->text);
		return SF_YES;
	}
	if (!sf_proc_alive(job->epilog))
		return reading->trouble.hold == SF_STEPS_FREE ? SF_NO : SF_UNKNOWN;
	SF_SET(result->text.evidence, "the job has ended, and its epilog (process %d) has kept it completing for %s",
	       job->epilog, sf_span(sf_now() - job->epilog_since).text);
	SF_SET(result->text.advice,
	       "Run 'stepfence capture --pid %d'. EpilogGrace decides whether stepfence drains the node.", job->epilog);
	return SF_YES;
}

const struct sf_check sf_check_stuck = { SF_FINDING_STUCK, .of_job = check };

/* Gives a stall finding its cause and context. That takes stacks, so a child does it, and the announcement waits. */
#include "watch/watch.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/evidence/collect.h"
#include "lib/evidence/verdict.h"

#define CAPTURE_SECONDS 5

static int enter(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct sf_evidence *evidence = data;
	struct sf_finding *finding = &job->findings[SF_FINDING_STALL];
	SF_FREE struct sf_buf text = { 0 };

	(void)err;
	if (finding->pending_until == 0)
		return 0;
	finding->pending_until = 0;
	sf_buf_printf(&text, "%s", finding->evidence);
	if (evidence->waiting) {
		SF_SET(finding->cause, "%s", evidence->diagnosis.cause->name);
		SF_SET(finding->advice, "%s", sf_verdict_advice(evidence).text);
		sf_buf_printf(&text, "; waits in %s", sf_verdict_place(evidence).text);
	}
	if (evidence->elsewhere)
		sf_buf_printf(&text, "; also waiting there: %s outside the job",
			      sf_counted(evidence->elsewhere, "task").text);
	sf_buf_printf(&text, "; node %s", sf_verdict_node(evidence).text);
	SF_EACH(note, evidence->notes)
		sf_buf_printf(&text, "; %s", note->text);
	SF_SET(finding->evidence, "%s", sf_buf_text(&text));

	/* The job's owner can read a finding, and may not be allowed to read the kernel's log. */
	SF_EACH(line, evidence->kernel_log)
		sf_log(LOG_WARNING, "job %u's stall, from the kernel log: %s", job->id, line->text);
	return 0;
}

struct errand {
	const struct sf_job *job;
	bool read_kernel;
};

static int explain(void *data, struct sf_err *err)
{
	const struct errand *errand = data;
	const struct sf_job *job = errand->job;
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
	struct sf_sample sample = { .deadline = sf_now() + CAPTURE_SECONDS };

	sf_sample_job(&sample, &job->place);
	sf_collect(&evidence, &sample, &(struct sf_collection){ job, 0, true, errand->read_kernel });
	/* The job's owner can read the finding, and a lock's holder may wait on a mount of another user's. */
	if (sf_evidence_lock_waiter(&evidence, 0) && !evidence.where.public) {
		evidence.where = (struct sf_where){ 0 };
		evidence.hangs.at->server = (struct sf_server){ 0 };
	}
	return sf_job_update(sf_job_entry(job->id, job->node).text, 10, enter, &evidence, err);
}

void sf_watch_explain_stall(const struct sf_config *config, struct sf_job *job)
{
	const unsigned seconds = 40;

	if (sf_child_start(SF_POOL_ERRAND, seconds, explain, &(struct errand){ job, config->read_kernel }, NULL) == 0)
		job->findings[SF_FINDING_STALL].pending_until = sf_now() + seconds;
}

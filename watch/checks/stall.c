/* Many threads wait, and the job uses little CPU. The cause takes their stacks, which a child reads. */
#include "watch/checks/wording.h"

#include "lib/evidence/collect.h"
#include "lib/evidence/verdict.h"

#define CAPTURE_SECONDS 5
#define CHILD_SECONDS 40

struct capture {
	const struct sf_job_reading *reading; /* valid only in the child */
	struct sf_check_result result;
};

static bool is_stalled(const struct sf_job_reading *reading, struct sf_check_result *result)
{
	const struct sf_census *census = &reading->census;
	bool measured = reading->cores_used >= 0;
	/* A thread that could run, in a job that gets no CPU time, is waiting too. */
	int64_t waiting = census->blocked + (measured ? census->running : 0);
	double cores = measured ? reading->cores_used : (double)census->running;
	SF_FREE struct sf_buf text = { 0 };

	if (waiting < reading->config->stall_min ||
	    cores * 100 >= (double)(reading->config->stall_cpu * reading->job->cpus))
		return false;
	sf_buf_printf(&text, "%s blocked", sf_counted(census->blocked, "thread").text);
	if (census->wchan_count)
		sf_buf_printf(&text, ", %s in %s", sf_count(census->wchan_count).text, census->wchan);
	sf_buf_printf(&text, "; %s runnable on %s; %s", sf_count(census->running).text,
		      sf_counted(reading->job->cpus, "CPU").text, sf_workers_shape(&census->busiest).text);
	sf_add_figure(&text, "; CPU use ", reading->cores_used * 100 / (double)reading->job->cpus, "%");
	sf_add_figure(&text, "; throttled ", reading->throttled_share * 100, "%");
	sf_add_figure(&text, "; CPU pressure ", reading->cpu_pressure, "%");
	sf_add_figure(&text, "; I/O pressure ", reading->io_pressure, "%");
	sf_add_figure(&text, "; memory pressure ", reading->memory.pressure, "%");
	sf_add_figure(&text, "; ", reading->faults_per_second, " major faults/s");
	SF_SET(result->text.evidence, "%s", sf_buf_text(&text));
	SF_SET(result->text.advice, "Run 'stepfence capture --job %u' for the stacks.", reading->job->id);
	return true;
}

/* The job's owner can read the finding, and a lock's holder may wait on a mount of another user's. */
static void remove_others_places(struct sf_evidence *evidence, uint32_t job)
{
	const struct sf_group *waiter = sf_evidence_lock_waiter(evidence, 0);

	if (waiter && !sf_wait_stays_in_job(waiter->wait, job)) {
		evidence->where = (struct sf_where){ 0 };
		evidence->blocked_places.at->server = (struct sf_server){ 0 };
	}
	sf_evidence_remove_private(evidence);
}

static int add_cause(void *data, struct sf_err *err)
{
	struct capture *capture = data;
	const struct sf_job *job = capture->reading->job;
	struct sf_finding_text *said = &capture->result.text;
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
	struct sf_sample sample = { .deadline = sf_now() + CAPTURE_SECONDS };
	SF_FREE struct sf_buf text = { 0 };
	SF_FREE struct sf_buf log = { 0 };

	(void)err;
	sf_sample_job(&sample, &job->place);
	sf_collect(&evidence, &sample, &(struct sf_collection){ job, 0, true, capture->reading->config->read_kernel });
	SF_EACH(line, evidence.kernel_log)
		sf_buf_printf(&log, "%s\n", line->text);
	SF_SET(capture->result.kernel_log, "%s", sf_buf_text(&log));
	remove_others_places(&evidence, job->id);
	sf_buf_printf(&text, "%s", said->evidence);
	if (evidence.waiting) {
		SF_SET(said->cause, "%s", evidence.diagnosis.cause->name);
		SF_SET(said->advice, "%s", sf_verdict_advice(&evidence).text);
		sf_buf_printf(&text, "; waits in %s", sf_verdict_place(&evidence).text);
	}
	if (evidence.elsewhere)
		sf_buf_printf(&text, "; also waiting there: %s outside the job",
			      sf_counted(evidence.elsewhere, "task").text);
	sf_buf_printf(&text, "; node %s", sf_verdict_node(&evidence).text);
	SF_EACH(note, evidence.notes)
		sf_buf_printf(&text, "; %s", note->text);
	SF_SET(said->evidence, "%s", sf_buf_text(&text));
	return 0;
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	struct capture *capture = memory->own;
	enum sf_child_state state = sf_child_collect(&memory->child, 0, capture, NULL);

	if (state == SF_CHILD_RUNS)
		return SF_UNKNOWN;
	/* If the child has failed, the result is as it was without the cause. */
	if (state != SF_CHILD_NONE) {
		*result = capture->result;
		return SF_YES;
	}
	if (reading->counted != SF_YES)
		return reading->counted;
	if (!is_stalled(reading, result))
		return SF_NO;
	if (sf_finding_of(reading->findings, SF_FINDING_STALL)->open ||
	    !sf_hold_has_lasted(&memory->hold, reading->config->finding_hold))
		return SF_YES;
	*capture = (struct capture){ reading, *result };
	memory->child = sf_child_start(SF_POOL_ERRAND, CHILD_SECONDS, add_cause, capture, sizeof(*capture), NULL);
	return memory->child ? SF_UNKNOWN : SF_YES;
}

const struct sf_check sf_check_stall = { SF_FINDING_STALL, .of_job = check, .own_size = sizeof(struct capture) };

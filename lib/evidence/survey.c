#include "lib/evidence/survey.h"

#include "lib/evidence/context.h"
#include "lib/kernel/kernel_log.h"

#define CONTEXT_SECONDS 5

void sf_survey_job(struct sf_capture *capture, const struct sf_place *place)
{
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(place->job, &dirs);
	SF_EACH(dir, dirs)
		sf_capture_cgroup(capture, dir->text,
				  sf_cgroup_is_daemons(place, dir->text) ? SF_BYSTANDER : SF_SUBJECT);
	SF_EACH(thread, capture->threads)
		if (thread->task.state == 'D')
			thread->role = SF_SUBJECT;
}

json_object *sf_survey(struct sf_sample *sample, const struct sf_job *job, double gap, bool others)
{
	SF_AUTO(sf_groups_free) struct sf_groups groups = { 0 };
	SF_FREE struct sf_buf log = { 0 };
	json_object *evidence = sf_json_document();
	const char *memory_dir = !job ? "" : sf_counters_memory_dir(sf_job_counters(job));
	struct sf_err err;
	bool blocked = false;

	SF_EACH(thread, sample->capture.threads)
		blocked = blocked || thread->task.state == 'D';
	if (blocked && others)
		sf_capture_blocked(&sample->capture, SF_ELSEWHERE);
	sf_capture_read(&sample->capture, gap > 0);
	sample->anonymous_bytes = sf_anonymous_bytes(memory_dir);

	double taken = sf_now();

	sf_groups_of_capture(&groups, &sample->capture);
	sf_evidence_describe(evidence, &sample->capture, &groups);
	if (job)
		sf_evidence_add_job(evidence, job, &sample->capture);
	if (sf_json_int(evidence, "waiting") && sf_kernel_log_read(&log, &err) < 0)
		sf_evidence_missing(evidence, "%s", err.text);
	sf_context_add(evidence, &groups, sf_buf_text(&log), sf_now() + CONTEXT_SECONDS);
	if (gap > 0)
		sf_evidence_compare(evidence, sample, SF_SUBJECT, memory_dir, taken, gap);
	return evidence;
}

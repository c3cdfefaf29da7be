#include "lib/evidence/collect.h"

#include "lib/evidence/surroundings.h"
#include "lib/evidence/wait_read.h"
#include "lib/kernel/kernel_log.h"

#define WAITS_SECONDS 10
#define SURROUNDINGS_SECONDS 5

void sf_sample_job(struct sf_sample *sample, const struct sf_place *place)
{
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(place->job, &dirs);
	SF_EACH(dir, dirs)
		sf_sample_cgroup(sample, dir->text,
				 sf_cgroup_is_daemons(place, dir->text) ? SF_ROLE_BYSTANDER : SF_ROLE_SUBJECT);
	sf_sample_read_sleepers(sample);
	SF_EACH(thread, sample->threads)
		if (sf_task_is_blocked(&thread->task))
			thread->role = SF_ROLE_SUBJECT;
}

static bool any_is_held(const struct sf_sample *sample)
{
	SF_AUTO(sf_groups_free) struct sf_groups groups = { 0 };

	sf_groups_of_sample(&groups, sample);
	return groups.list.n && sf_group_is_held(groups.list.at);
}

void sf_collect(struct sf_evidence *evidence, struct sf_sample *sample, const struct sf_collection *wanted)
{
	SF_AUTO(sf_groups_free) struct sf_groups groups = { 0 };
	SF_FREE struct sf_buf log = { 0 };
	const char *memory_dir = !wanted->job ? "" : sf_counters_memory_dir(sf_job_counters(wanted->job));
	struct sf_err err;
	bool blocked = false;

	sf_sample_read_sleepers(sample);
	SF_EACH(thread, sample->threads)
		blocked = blocked || sf_task_is_blocked(&thread->task);
	if (blocked && wanted->others)
		sf_sample_blocked(sample, SF_ROLE_ELSEWHERE);
	sf_sample_read(sample, wanted->gap > 0);
	sample->memory = sf_memory_held(memory_dir);

	double taken = sf_now();

	if (blocked || any_is_held(sample)) {
		if (sf_kernel_log_read(&log, &err) < 0)
			sf_lines_add(&evidence->missing, "%s", err.text);
		sf_waits_read(sample, &(struct sf_wait_search){ wanted->read_kernel, sf_buf_text(&log),
								sf_now() + WAITS_SECONDS, &evidence->missing });
	}
	sf_groups_of_sample(&groups, sample);
	sf_evidence_diagnose(evidence, sample, &groups);
	if (wanted->job)
		sf_evidence_add_job(evidence, wanted->job, sample);
	sf_surroundings_add(evidence, sf_buf_text(&log), sf_sample_began(sample), sf_now() + SURROUNDINGS_SECONDS);
	if (wanted->gap > 0)
		sf_evidence_compare(evidence, sample, SF_ROLE_SUBJECT, memory_dir, taken, wanted->gap);
}

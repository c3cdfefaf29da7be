#include "lib/evidence/evidence.h"

#include "lib/jobs/census.h"
#include "lib/kernel/load.h"

#include <stdarg.h>

#define SECOND_SAMPLE_SECONDS 1.5

void sf_evidence_missing(json_object *evidence, const char *format, ...)
{
	json_object *missing = sf_json_get(evidence, "missing");
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	sf_json_add_text(missing ? missing : sf_json_add_array(evidence, "missing"), NULL, "%s", text);
}

static void note_gaps(json_object *evidence, const struct sf_sample *sample)
{
	int64_t reads[SF_STACK_DENIED + 1] = { 0 };

	SF_EACH(thread, sample->threads)
		reads[thread->read]++;
	if (!sf_json_get(evidence, "missing"))
		sf_json_add_array(evidence, "missing");
	if (sample->cut_short)
		sf_evidence_missing(evidence, "time ran out before every thread was listed");
	if (reads[SF_STACK_TIMED_OUT])
		sf_evidence_missing(evidence, "%s timed out", sf_counted(reads[SF_STACK_TIMED_OUT], "stack").text);
	if (reads[SF_STACK_UNREAD])
		sf_evidence_missing(evidence, "%s not read, for lack of time or of a free reader",
				    sf_counted(reads[SF_STACK_UNREAD], "stack").text);
	if (reads[SF_STACK_DENIED])
		sf_evidence_missing(evidence, "%s refused by the kernel%s",
				    sf_counted(reads[SF_STACK_DENIED], "stack").text,
				    geteuid() ? "; they are for root only" : "");
}

static void list_processes(const struct sf_sample *sample, enum sf_role role, struct sf_pids *pids)
{
	size_t kept = 0;

	SF_EACH(thread, sample->threads)
		if (thread->role == role)
			sf_pids_add(pids, thread->task.pid);
	SF_SORT(*pids, sf_pid_order);
	SF_EACH(pid, *pids)
		if (!kept || pids->at[kept - 1] != *pid)
			pids->at[kept++] = *pid;
	pids->n = kept;
}

static void add_counts(json_object *evidence, const struct sf_sample *sample)
{
	SF_FREE struct sf_pids processes = { 0 };
	int64_t threads = 0;

	SF_EACH(thread, sample->threads)
		threads += thread->role == SF_ROLE_SUBJECT;
	list_processes(sample, SF_ROLE_SUBJECT, &processes);
	sf_json_add_int(evidence, "threads", threads);
	sf_json_add_int(evidence, "processes", (int64_t)processes.n);
	note_gaps(evidence, sample);
}

/* The group that the verdict rests on; NULL if the daemon is to blame and waits for nothing in the kernel. */
static const struct sf_group *find_lead(const struct sf_groups *groups, enum sf_role *role, bool *stopped)
{
	const struct sf_group *lead =
		groups->list.n && groups->list.at->role <= SF_ROLE_DAEMON ? groups->list.at : NULL;
	bool daemon = false, user_held = false;

	SF_EACH(group, groups->list) {
		daemon = daemon || group->role == SF_ROLE_DAEMON;
		user_held = user_held || (group->role == SF_ROLE_SUBJECT && sf_group_is_held(group));
		*stopped = *stopped || (group->role == SF_ROLE_DAEMON && (group->state == 'T' || group->state == 't'));
	}
	*role = daemon && (*stopped || !user_held) ? SF_ROLE_DAEMON : SF_ROLE_SUBJECT;
	return *role == SF_ROLE_DAEMON && (*stopped || !lead || !sf_group_is_held(lead)) ? NULL : lead;
}

enum sf_role sf_evidence_diagnose(json_object *evidence, const struct sf_sample *sample, const struct sf_groups *groups)
{
	enum sf_role role;
	bool stopped = false;
	const struct sf_group *lead = find_lead(groups, &role, &stopped);
	struct sf_name wait = lead && sf_group_is_held(lead) ? sf_group_wait(lead) : (struct sf_name){ "" };
	int64_t held = 0, elsewhere = 0;

	SF_EACH(group, groups->list) {
		bool alike = wait.text[0] && strcmp(sf_group_wait(group).text, wait.text) == 0 &&
			     group->diagnosis.cause == lead->diagnosis.cause;

		held += alike && group->role <= SF_ROLE_DAEMON ? group->count : 0;
		elsewhere += alike && group->role == SF_ROLE_ELSEWHERE ? group->count : 0;
	}

	if (lead)
		sf_diagnosis_store(&lead->diagnosis, evidence);
	else
		sf_json_add_text(evidence, "cause", "%s", role == SF_ROLE_DAEMON ? "slurmstepd" : "other");
	sf_json_add_text(evidence, "held_by", "%s", role == SF_ROLE_DAEMON ? "slurmstepd" : "tasks");
	sf_json_add_bool(evidence, "stopped", stopped);
	sf_json_add_text(evidence, "wchan", "%s", wait.text);
	sf_json_add_int(evidence, "waiting", held);
	sf_json_add_int(evidence, "elsewhere", elsewhere);
	if (sample)
		add_counts(evidence, sample);
	else
		sf_json_add_int(evidence, "threads", groups->threads);
	sf_groups_store(groups, evidence);
	return role;
}

void sf_evidence_add_job(json_object *evidence, const struct sf_job *job, const struct sf_sample *sample)
{
	json_object *about = sf_json_add_object(evidence, "job");
	SF_FREE struct sf_tasks tasks = { 0 };
	struct sf_census census;

	SF_EACH(thread, sample->threads) {
		struct sf_task *task = thread->role == SF_ROLE_SUBJECT ? SF_PUSH(tasks) : NULL;

		if (task)
			*task = thread->task;
	}
	sf_census_count(&tasks, &census);
	sf_json_add_int(about, "cpus", job->cpus);
	sf_json_add_int(about, "pids_peak", job->peak);
	/* The kill has taken most of the tree, unless most of it is stuck. */
	sf_json_add_text(about, "shape", "%s",
			 job->shape[0] || census.largest.threads * 2 <= job->peak ?
				 job->shape :
				 sf_workers_shape(&census.largest).text);
	sf_json_add_known(about, "oom_kills", sf_cgroup_memory(sf_job_counters(job)).oom_kills);
}

enum sf_progress sf_evidence_compare(json_object *evidence, const struct sf_sample *first, enum sf_role role,
				     const char *memory_dir, double taken, double gap)
{
	SF_FREE struct sf_pids processes = { 0 };
	struct sf_sample second = { 0 };
	const char *sign;

	list_processes(first, role, &processes);
	sf_sleep(taken + gap - sf_now());
	gap = sf_now() - taken;
	second.deadline = sf_now() + SECOND_SAMPLE_SECONDS;
	second.anonymous_bytes = sf_anonymous_bytes(memory_dir);
	SF_EACH(pid, processes)
		sf_sample_process(&second, *pid, role);
	/* What blocked once would only cost another child. */
	SF_EACH(thread, second.threads) {
		const struct sf_thread *earlier = sf_sample_find(first, thread->task.tid);

		if (earlier && earlier->read == SF_STACK_TIMED_OUT)
			thread->read = SF_STACK_TIMED_OUT;
	}
	sf_sample_read(&second, true);

	enum sf_progress progress = sf_progress_between(first, &second, role, &sign);

	sf_sample_free(&second);
	sf_json_add_text(evidence, "progress", "%s", sf_progress_names[progress]);
	sf_json_add_text(evidence, "progress_sign", "%s", sign ? sign : "");
	sf_json_add_real(evidence, "sample_seconds", gap);
	return progress;
}

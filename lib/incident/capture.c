#include "lib/incident/capture.h"

#include "lib/base/log.h"
#include "lib/evidence/collect.h"
#include "lib/evidence/surroundings.h"
#include "lib/evidence/wait_read.h"
#include "lib/incident/hung_incident.h"
#include "lib/incident/report.h"
#include "lib/incident/store.h"
#include "lib/incident/survivors.h"
#include "lib/jobs/tracer.h"
#include "lib/kernel/kernel_log.h"

#define MOST_RAW_CAPTURES 8

static bool is_inside(const char *dir, const char *top)
{
	return sf_starts(dir, top) && (dir[strlen(top)] == '/' || dir[strlen(top)] == '\0');
}

static bool is_stuck_steps(const struct sf_incident *incident, const char *dir)
{
	SF_EACH(step, incident->steps)
		if (step->trigger != SF_TRIGGER_EPILOG &&
		    is_inside(dir, sf_cgroup_user(&incident->place, (uint32_t)step->id).text))
			return true;
	return false;
}

static bool holds_process(const struct sf_sample *sample, pid_t pid)
{
	SF_EACH(thread, sample->threads)
		if (thread->task.pid == pid)
			return true;
	return false;
}

static bool holds_stuck_step(const struct sf_sample *sample)
{
	SF_EACH(thread, sample->threads)
		if (thread->role <= SF_ROLE_DAEMON)
			return true;
	return false;
}

/* Without a cgroup, a step's tasks are its slurmstepd's descendants. A stuck slurmstepd may have left its cgroup. */
static void choose_step_process(const struct sf_incident *incident, const struct sf_incident_step *step,
				struct sf_sample *sample)
{
	pid_t process = (pid_t)step->process;
	bool epilog = step->trigger == SF_TRIGGER_EPILOG;
	struct sf_task task;

	if (!epilog && (!sf_task_status(process, &task) || !sf_task_is_daemon(&task, "slurmstepd")))
		return;
	if (epilog || !incident->place.version)
		sf_sample_family(sample, process, SF_ROLE_SUBJECT);
	else if (!holds_process(sample, process))
		sf_sample_process(sample, process, SF_ROLE_DAEMON);
	SF_EACH(thread, sample->threads)
		if (!epilog && thread->task.pid == process)
			thread->role = SF_ROLE_DAEMON;
}

static void choose_threads(const struct sf_incident *incident, struct sf_sample *sample)
{
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(incident->place.job, &dirs);
	SF_EACH(dir, dirs)
		if (is_stuck_steps(incident, dir->text))
			sf_sample_cgroup(sample, dir->text, SF_ROLE_SUBJECT);
	SF_EACH(dir, dirs)
		if (!is_stuck_steps(incident, dir->text))
			sf_sample_cgroup(sample, dir->text, SF_ROLE_BYSTANDER);
	SF_EACH(step, incident->steps)
		choose_step_process(incident, step, sample);
	sf_sample_blocked(sample, SF_ROLE_ELSEWHERE);
}

/* Without the plugin, only this shows that the job has been requeued. */
static bool has_earlier_incident(const struct sf_incident *incident)
{
	SF_AUTO(sf_incident_free) struct sf_incident other = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	sf_store_list_incidents(&entries);
	SF_EACH(entry, entries)
		if (entry->job == incident->state.job && sf_store_load_incident(entry, &other) == SF_YES &&
		    other.state.opened_at < incident->state.opened_at && strcmp(other.state.step, "batch") == 0 &&
		    strcmp(incident->state.step, "batch") == 0)
			return true;
	return false;
}

static void learn_job(struct sf_incident *incident, const struct sf_sample *sample)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };

	if (!incident->memory_dir[0])
		SF_SET(incident->memory_dir, "%s",
		       sf_counters_memory_dir((struct sf_counters){ &incident->place, "", "" }));
	SF_EACH(thread, sample->threads) {
		if (thread->role != SF_ROLE_SUBJECT || incident->trigger == SF_TRIGGER_EPILOG)
			continue;
		incident->uid = thread->task.uid;
		if (!incident->memory_dir[0])
			sf_cgroup_of(thread->task.tid, "memory", incident->memory_dir);
		break;
	}
	if (has_earlier_incident(incident))
		incident->evidence.requeued_job = incident->state.job;
	if (sf_job_read(sf_job_entry((uint32_t)incident->state.job, incident->node).text, &job, NULL) < 0)
		return;
	incident->uid = job.uid;
	sf_evidence_add_job(&incident->evidence, &job, sample);
}

static void attach(struct sf_incident *incident, const char *stem, const char *bytes, size_t length)
{
	char name[SF_NAME];

	if (incident->state.captures <= 1)
		SF_SET(name, "%s.txt", stem);
	else
		SF_SET(name, "%s-%d.txt", stem, (int)SF_MIN(incident->state.captures, MOST_RAW_CAPTURES));
	sf_store_attach(incident, name, bytes, length);
}

static void attach_threads(struct sf_incident *incident, const struct sf_sample *sample)
{
	SF_FREE char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return;
	sf_sample_print(sample, out);
	fclose(out);
	attach(incident, "threads", text, length);
}

/* Comes before sysrq-w, because the dump can push older lines out. */
static void attach_kernel_log(struct sf_incident *incident, struct sf_buf *log)
{
	struct sf_err err;

	if (sf_kernel_log_read(log, &err) < 0)
		sf_lines_add(&incident->evidence.missing, "%s", err.text);
	else
		attach(incident, "kernel-log", log->data, log->length);
}

static void attach_sysrq(struct sf_incident *incident, const struct sf_config *config, const struct sf_sample *sample,
			 double seconds)
{
	SF_FREE struct sf_buf dump = { 0 };
	struct sf_err err;
	int64_t blocked = 0;

	if (!config->sysrq_w) {
		sf_lines_add(&incident->evidence.missing, "sysrq-w: turned off by SysrqW=no");
		return;
	}
	SF_EACH(thread, sample->threads)
		blocked += thread->task.state == 'D';
	if (sf_sysrq_dump(blocked, seconds, &dump, &err) < 0)
		sf_lines_add(&incident->evidence.missing, "sysrq-w: %s", err.text);
	if (dump.length)
		attach(incident, "sysrq-w", dump.data, dump.length);
}

/* The stacks of these two show nothing wrong, or only what the epilog happens to do. */
static void blame_epilog_or_tracer(struct sf_incident *incident)
{
	struct sf_evidence *evidence = &incident->evidence;
	struct sf_traced traced = { 0 };

	if (incident->trigger == SF_TRIGGER_EPILOG) {
		evidence->diagnosis.cause = &sf_cause_epilog;
		evidence->held_by = SF_HELD_BY_EPILOG;
		return;
	}
	SF_EACH(step, incident->steps)
		sf_traced_count(&incident->place, (uint32_t)step->id, (pid_t)step->process, &traced);
	if (!sf_traced_are_all(&traced))
		return;
	evidence->diagnosis = (struct sf_diagnosis){ .cause = &sf_cause_ptrace };
	evidence->tracer.pid = traced.tracer.pid;
	SF_SET(evidence->tracer.name, "%s", traced.tracer.name);
}

enum sf_progress sf_capture(struct sf_incident *incident, const struct sf_config *config, double seconds)
{
	SF_AUTO(sf_groups_free) struct sf_groups groups = { 0 };
	SF_AUTO(sf_sample_free) struct sf_sample first = { .deadline = sf_now() + seconds * 0.3 };
	SF_FREE struct sf_buf log = { 0 };
	struct sf_evidence *evidence = &incident->evidence;
	double last_sample = sf_now() + seconds - SF_SAMPLE_GAP;

	choose_threads(incident, &first);
	sf_sample_read(&first, true);
	sf_survivors_set_later_run_apart(incident, &first);
	/* Evidence from while the tasks were there says more than any from after. */
	if (evidence->taken && !first.cut_short && !first.unread && !holds_stuck_step(&first))
		return SF_PROGRESS_GONE;
	sf_evidence_free(evidence);
	learn_job(incident, &first);
	first.memory = sf_memory_held(incident->memory_dir);
	incident->captured_at = sf_now();
	attach_threads(incident, &first);
	attach_kernel_log(incident, &log);
	sf_waits_read(&first, &(struct sf_wait_search){ config->read_kernel, sf_buf_text(&log),
							last_sample - seconds * 0.2, &evidence->missing });
	sf_groups_of_sample(&groups, &first);

	enum sf_role blamed = sf_evidence_diagnose(evidence, &first, &groups);

	blame_epilog_or_tracer(incident);
	sf_survivors_note(incident, &first, blamed);
	/* What follows can take seconds, and a crash in it should not lose the stacks. */
	if (sf_store_has_incident(incident))
		sf_store_save_incident(incident);
	attach_sysrq(incident, config, &first, SF_MIN(seconds * 0.25, SF_MAX(last_sample - sf_now(), 0.5)));
	sf_surroundings_add(evidence, sf_buf_text(&log), sf_sample_began(&first), last_sample + SF_SAMPLE_GAP / 2);
	sf_evidence_compare(evidence, &first, blamed, incident->memory_dir, incident->captured_at, SF_SAMPLE_GAP);
	/* While the hook runs, slurmstepd waits for it, and so looks the same whether it is stuck or only late. */
	if (evidence->progress.result == SF_PROGRESS_STUCK && evidence->diagnosis.cause == &sf_cause_slurmstepd &&
	    !evidence->stopped && incident->trigger == SF_TRIGGER_HOOK)
		evidence->progress.result = SF_PROGRESS_UNMEASURED;
	/* DOWN waits for the next capture, which may find a server that is only slow. */
	if (evidence->progress.result == SF_PROGRESS_STUCK && incident->state.retakes &&
	    sf_evidence_missed_the_wait(evidence))
		evidence->progress.result = SF_PROGRESS_UNMEASURED;
	sf_incident_sum_up(incident);
	sf_hung_incident_relate(incident);
	sf_report_log_verdict(incident);
	return evidence->progress.result;
}

enum sf_progress sf_capture_hang(struct sf_incident *incident, const struct sf_config *config, double seconds)
{
	SF_AUTO(sf_hung_mounts_free) struct sf_hung_mounts mounts = { 0 };
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + seconds * 0.3 };
	SF_FREE struct sf_buf log = { 0 };
	const struct sf_hung_mount *mount = sf_hung_incident_finding(incident, &mounts);
	struct sf_evidence *evidence = &incident->evidence;

	if (!mount)
		return SF_PROGRESS_UNMEASURED;
	SF_EACH(pid, mount->processes)
		sf_sample_process(&sample, *pid, SF_ROLE_SUBJECT);
	sf_evidence_free(evidence);
	sf_collect(evidence, &sample, &(struct sf_collection){ NULL, 0, true, config->read_kernel });
	attach_threads(incident, &sample);
	attach_kernel_log(incident, &log);
	sf_hung_incident_update(incident, mount);
	sf_report_log_verdict(incident);
	return SF_PROGRESS_STUCK;
}

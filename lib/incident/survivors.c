#include "lib/incident/survivors.h"

#include "lib/evidence/evidence.h"
#include "lib/evidence/surroundings.h"
#include "lib/jobs/job.h"
#include "lib/kernel/kernel_log.h"

#define MOST_RAW_CAPTURES 8

enum survivor_list { TASKS, DAEMONS, UNREADABLE };
static const char *const survivor_lists[] = { "tasks", "slurmstepd", "unreadable" };

struct survivor {
	pid_t pid;
	enum survivor_list list;
};

static bool is_inside(const char *dir, const char *top)
{
	return sf_starts(dir, top) && (dir[strlen(top)] == '/' || dir[strlen(top)] == '\0');
}

static bool is_stuck_steps(const struct sf_incident *incident, const char *dir)
{
	json_object *steps = sf_json_get(incident->document, "steps");

	SF_JSON_EACH(step, steps)
		if (!sf_json_is(step, "trigger", "epilog") &&
		    is_inside(dir, sf_cgroup_user(&incident->place, (uint32_t)sf_json_int(step, "step_id")).text))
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

/* Without a cgroup, a step's tasks are its slurmstepd's descendants. A stuck slurmstepd may have left its cgroup. */
static void choose_step_process(const struct sf_incident *incident, json_object *step, struct sf_sample *sample)
{
	pid_t process = (pid_t)sf_json_int(step, "process");
	bool epilog = sf_json_is(step, "trigger", "epilog");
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
	json_object *steps = sf_json_get(incident->document, "steps");
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(incident->place.job, &dirs);
	SF_EACH(dir, dirs)
		if (is_stuck_steps(incident, dir->text))
			sf_sample_cgroup(sample, dir->text, SF_ROLE_SUBJECT);
	SF_EACH(dir, dirs)
		if (!is_stuck_steps(incident, dir->text))
			sf_sample_cgroup(sample, dir->text, SF_ROLE_BYSTANDER);
	SF_JSON_EACH(step, steps)
		choose_step_process(incident, step, sample);
	sf_sample_blocked(sample, SF_ROLE_ELSEWHERE);
}

/* Three lists of process ids. Reading the unreadable ones again would only leave more children behind. */
static void store_survivors(struct sf_incident *incident, const struct sf_sample *sample, enum sf_role blamed)
{
	json_object *survivors = sf_json_add_object(incident->document, "survivors");
	json_object *lists[] = { sf_json_add_array(survivors, survivor_lists[0]),
				 sf_json_add_array(survivors, survivor_lists[1]),
				 sf_json_add_array(survivors, survivor_lists[2]) };
	SF_FREE struct SF_VEC(struct survivor) all = { 0 };

	SF_EACH(thread, sample->threads) {
		struct survivor *one = thread->role <= blamed ? SF_PUSH(all) : NULL;

		if (one)
			*one = (struct survivor){ thread->task.pid, thread->role == SF_ROLE_DAEMON     ? DAEMONS :
								    thread->read == SF_STACK_TIMED_OUT ? UNREADABLE :
													 TASKS };
	}
	SF_SORT(all, sf_pid_order);
	SF_EACH(one, all)
		if (one == all.at || one[-1].pid != one->pid)
			sf_json_add_int(lists[one->list], NULL, one->pid);
}

static void learn_job(struct sf_incident *incident, const struct sf_sample *sample, json_object *evidence)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };

	if (!incident->memory_dir[0])
		SF_SET(incident->memory_dir, "%s",
		       sf_counters_memory_dir((struct sf_counters){ &incident->place, "", "" }));
	SF_EACH(thread, sample->threads) {
		if (thread->role != SF_ROLE_SUBJECT || sf_incident_is_epilog(incident))
			continue;
		incident->uid = thread->task.uid;
		if (!incident->memory_dir[0])
			sf_cgroup_of(thread->task.tid, "memory", incident->memory_dir);
		break;
	}
	if (sf_job_read(sf_job_entry((uint32_t)incident->job, incident->node).text, &job, NULL) < 0)
		return;
	incident->uid = job.uid;
	sf_evidence_add_job(evidence, &job, sample);
}

static void attach(struct sf_incident *incident, const char *stem, const char *bytes, size_t length)
{
	char name[SF_NAME];

	if (incident->schedule.captures == 1)
		SF_SET(name, "%s.txt", stem);
	else
		SF_SET(name, "%s-%d.txt", stem, (int)SF_MIN(incident->schedule.captures, MOST_RAW_CAPTURES));
	sf_incident_attach(incident, name, bytes, length);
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

static void attach_kernel_log(struct sf_incident *incident, const struct sf_config *config,
			      const struct sf_sample *sample, double seconds, struct sf_buf *log, json_object *evidence)
{
	SF_FREE struct sf_buf dump = { 0 };
	struct sf_err err;
	int64_t blocked = 0;

	/* Saved first, because the dump can push older lines out. */
	if (sf_kernel_log_read(log, &err) < 0)
		sf_evidence_missing(evidence, "%s", err.text);
	else
		attach(incident, "kernel-log", log->data, log->length);
	if (!config->sysrq_w) {
		sf_evidence_missing(evidence, "sysrq-w: turned off by SysrqW=no");
		return;
	}
	SF_EACH(thread, sample->threads)
		blocked += thread->task.state == 'D';
	if (sf_sysrq_dump(blocked, seconds, &dump, &err) < 0)
		sf_evidence_missing(evidence, "sysrq-w: %s", err.text);
	if (dump.length)
		attach(incident, "sysrq-w", dump.data, dump.length);
}

static void set_progress(struct sf_incident *incident, enum sf_progress progress)
{
	incident->schedule.unpublished |= progress != sf_progress_named(incident->progress);
	incident->schedule.sampled_at = sf_now();
	SF_SET(incident->progress, "%s", sf_progress_names[progress]);
}

void sf_gather_evidence(struct sf_incident *incident, const struct sf_config *config, double seconds)
{
	SF_AUTO(sf_groups_free) struct sf_groups groups = { 0 };
	SF_FREE struct sf_buf log = { 0 };
	json_object *evidence = json_object_new_object();
	struct sf_sample first = { .deadline = sf_now() + seconds * 0.3 };
	double last_sample = sf_now() + seconds - SF_SAMPLE_GAP;

	incident->schedule.captures++;
	choose_threads(incident, &first);
	sf_sample_read(&first, true);
	learn_job(incident, &first, evidence);
	first.anonymous_bytes = sf_anonymous_bytes(incident->memory_dir);

	double taken = sf_now();

	incident->schedule.captured_at = taken;
	attach_threads(incident, &first);
	sf_groups_of_sample(&groups, &first);

	enum sf_role blamed = sf_evidence_diagnose(evidence, &first, &groups);

	if (sf_incident_is_epilog(incident)) {
		sf_json_add_text(evidence, "cause", "epilog");
		sf_json_add_text(evidence, "held_by", "epilog");
	}
	store_survivors(incident, &first, blamed);
	sf_json_add(incident->document, "evidence", evidence);
	sf_incident_save(incident);
	attach_kernel_log(incident, config, &first, seconds * 0.25, &log, evidence);
	sf_surroundings_add(evidence, &groups, sf_buf_text(&log), last_sample);

	enum sf_progress progress =
		sf_evidence_compare(evidence, &first, blamed, incident->memory_dir, taken, SF_SAMPLE_GAP);

	/* While the hook runs, slurmstepd waits for it, and so looks the same whether it is stuck or only late. */
	if (progress == SF_PROGRESS_STUCK && sf_json_is(evidence, "cause", "slurmstepd") &&
	    !sf_json_bool(evidence, "stopped") && strcmp(incident->trigger, "hook") == 0) {
		progress = SF_PROGRESS_UNMEASURED;
		sf_json_add_text(evidence, "progress", "%s", sf_progress_names[progress]);
	}
	set_progress(incident, progress);
	incident->partial = false;
	sf_sample_free(&first);
}

static json_object *survivors_in(const struct sf_incident *incident, enum survivor_list list)
{
	return sf_json_get(sf_json_get(incident->document, "survivors"), survivor_lists[list]);
}

bool sf_gather_any_survivor(const struct sf_incident *incident)
{
	for (enum survivor_list list = TASKS; list <= UNREADABLE; list++)
		SF_JSON_EACH(pid, survivors_in(incident, list))
			if (sf_proc_alive((pid_t)sf_json_int(pid, NULL)))
				return true;
	return false;
}

/* Drops the threads of processes that have only inherited a survivor's id: all of theirs are newer than the incident.
 */
static void drop_strangers(const struct sf_incident *incident, struct sf_sample *sample)
{
	double last_capture = incident->schedule.captured_at * (double)sysconf(_SC_CLK_TCK);
	size_t kept = 0;

	SF_EACH(thread, sample->threads)
		if ((double)thread->task.started <= last_capture)
			sample->threads.at[kept++] = *thread;
	sample->threads.n = kept;
}

void sf_gather_progress(struct sf_incident *incident)
{
	json_object *evidence = sf_json_get(incident->document, "evidence");
	struct sf_sample first = { .deadline = sf_now() + 3 };
	enum sf_role blamed = SF_ROLE_SUBJECT;

	for (enum survivor_list list = TASKS; list <= UNREADABLE; list++) {
		size_t next = first.threads.n;

		SF_JSON_EACH(pid, survivors_in(incident, list))
			sf_sample_process(&first, (pid_t)sf_json_int(pid, NULL),
					  list == DAEMONS ? SF_ROLE_DAEMON : SF_ROLE_SUBJECT);
		for (; list == UNREADABLE && next < first.threads.n; next++)
			first.threads.at[next].read = SF_STACK_TIMED_OUT;
	}
	sf_sample_read(&first, true);
	drop_strangers(incident, &first);
	first.anonymous_bytes = sf_anonymous_bytes(incident->memory_dir);
	SF_EACH(thread, first.threads)
		blamed = SF_MAX(blamed, thread->role);
	if (!first.cut_short)
		store_survivors(incident, &first, blamed);
	set_progress(incident,
		     sf_evidence_compare(evidence, &first, blamed, incident->memory_dir, sf_now(), SF_SAMPLE_GAP));
	sf_sample_free(&first);
}

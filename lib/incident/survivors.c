#include "lib/incident/survivors.h"

#include "lib/evidence/verdict.h"

#define SAMPLE_SECONDS 3

struct survivor {
	pid_t pid;
	enum sf_survivor_kind kind;
};

void sf_survivors_note(struct sf_incident *incident, const struct sf_sample *sample, enum sf_role blamed)
{
	SF_FREE struct SF_VEC(struct survivor) all = { 0 };

	SF_EACH(thread, sample->threads) {
		struct survivor *one = thread->role <= blamed ? SF_PUSH(all) : NULL;

		if (one)
			*one = (struct survivor){ thread->task.pid,
						  thread->role == SF_ROLE_DAEMON     ? SF_SURVIVOR_DAEMON :
						  thread->read == SF_STACK_TIMED_OUT ? SF_SURVIVOR_UNREADABLE :
										       SF_SURVIVOR_TASK };
	}
	SF_SORT(all, sf_pid_order);
	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++)
		incident->survivors[kind].n = 0;
	SF_EACH(one, all)
		if (one == all.at || one[-1].pid != one->pid)
			sf_pids_add(&incident->survivors[one->kind], one->pid);
}

static bool has_cgroup(const struct sf_incident *incident, const struct sf_incident_step *step)
{
	return incident->place.version && step->trigger != SF_TRIGGER_EPILOG;
}

/* The list of survivors lacks what a capture had no time for, and a cgroup lacks a slurmstepd that has left it. */
enum sf_tristate sf_survivors_remain(const struct sf_incident *incident)
{
	enum sf_tristate remain = SF_NO;

	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++)
		for (size_t i = 0; remain == SF_NO && i < incident->survivors[kind].n; i++)
			remain = sf_proc_exists(incident->survivors[kind].at[i]);
	SF_EACH(step, incident->steps)
		if (remain == SF_NO && has_cgroup(incident, step))
			remain = sf_cgroup_has_tasks(&incident->place, (uint32_t)step->id);
	return remain;
}

static void choose_threads(const struct sf_incident *incident, const struct sf_pids *in_cgroups,
			   struct sf_sample *sample)
{
	SF_FREE struct sf_pids chosen = { 0 };

	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++) {
		size_t next = sample->threads.n;

		SF_EACH(pid, incident->survivors[kind]) {
			sf_sample_process(sample, *pid, kind == SF_SURVIVOR_DAEMON ? SF_ROLE_DAEMON : SF_ROLE_SUBJECT);
			sf_pids_add(&chosen, *pid);
		}
		for (; kind == SF_SURVIVOR_UNREADABLE && next < sample->threads.n; next++)
			sample->threads.at[next].read = SF_STACK_TIMED_OUT;
	}
	SF_SORT(chosen, sf_pid_order);
	SF_EACH(pid, *in_cgroups)
		if (!SF_FIND(chosen, pid, sf_pid_order) && (pid == in_cgroups->at || pid[-1] != *pid))
			sf_sample_process(sample, *pid, SF_ROLE_SUBJECT);
}

static double started_at(const struct sf_task *task)
{
	return (double)task->started / (double)sysconf(_SC_CLK_TCK);
}

/* Drops the processes that have only inherited a survivor's id: they are newer than the capture, and in no stuck step.
 */
static void drop_strangers(const struct sf_incident *incident, const struct sf_pids *in_cgroups,
			   struct sf_sample *sample)
{
	size_t kept = 0;

	SF_EACH(thread, sample->threads)
		if (started_at(&thread->task) <= incident->captured_at ||
		    SF_FIND(*in_cgroups, &thread->task.pid, sf_pid_order))
			sample->threads.at[kept++] = *thread;
	sample->threads.n = kept;
}

enum sf_progress sf_survivors_sample(struct sf_incident *incident)
{
	SF_AUTO(sf_sample_free) struct sf_sample first = { .deadline = sf_now() + SAMPLE_SECONDS };
	SF_FREE struct sf_pids in_cgroups = { 0 };
	enum sf_role blamed = SF_ROLE_SUBJECT;

	SF_EACH(step, incident->steps)
		if (has_cgroup(incident, step))
			sf_cgroup_all_processes(sf_cgroup_user(&incident->place, (uint32_t)step->id).text, &in_cgroups);
	SF_SORT(in_cgroups, sf_pid_order);
	choose_threads(incident, &in_cgroups, &first);
	sf_sample_read(&first, true);
	drop_strangers(incident, &in_cgroups, &first);
	first.anonymous_bytes = sf_anonymous_bytes(incident->memory_dir);
	SF_EACH(thread, first.threads)
		blamed = SF_MAX(blamed, thread->role);
	if (!first.cut_short)
		sf_survivors_note(incident, &first, blamed);
	sf_evidence_compare(&incident->evidence, &first, blamed, incident->memory_dir, sf_now(), SF_SAMPLE_GAP);
	SF_SET(incident->state.brief, "%s", sf_verdict_brief(&incident->evidence).text);
	return incident->evidence.progress.result;
}

static bool began_after_opening(const struct sf_incident *incident, pid_t process)
{
	struct sf_task task;

	return sf_task_stat(process, &task) && started_at(&task) > incident->state.opened_at;
}

enum sf_step_age sf_step_age(const struct sf_incident *incident, const struct sf_stuck_step *step)
{
	SF_FREE struct sf_pids stepds = { 0 };

	if (step->trigger == SF_TRIGGER_EPILOG || !began_after_opening(incident, (pid_t)step->process))
		return SF_STEP_OLDER;
	sf_cgroup_stepds(&step->place, &stepds);
	SF_EACH(stepd, stepds)
		if (!sf_incident_has_process(incident, *stepd) && !began_after_opening(incident, *stepd))
			return SF_STEP_NEWER;
	return SF_STEP_OF_LATER_RUN;
}

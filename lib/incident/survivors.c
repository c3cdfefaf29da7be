#include "lib/incident/survivors.h"

#include "lib/evidence/surroundings.h"

#include <math.h>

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
	incident->survivors_complete = !sample->cut_short && !sample->unread && (all.n || incident->survivors_complete);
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

/* 0 if the process has gone. */
static double start_of(pid_t process)
{
	struct sf_task task;

	return sf_task_stat(process, &task) ? sf_task_started_at(&task) : 0;
}

/* When the oldest of the job's slurmstepds that is not in the incident began, or infinity. */
static double first_other_stepd(const struct sf_incident *incident, const struct sf_place *place)
{
	SF_FREE struct sf_pids stepds = { 0 };
	double first = INFINITY;

	sf_cgroup_stepds(place, &stepds);
	SF_EACH(stepd, stepds) {
		double start = sf_incident_has_process(incident, *stepd) ? INFINITY : start_of(*stepd);

		first = SF_MIN(first, start);
	}
	return first;
}

/* A job that is requeued to this node gets the cgroups of its earlier run. Returns when that began, or infinity. */
static double later_run_began(const struct sf_incident *incident)
{
	double first = first_other_stepd(incident, &incident->place);

	return first > SF_MAX(incident->state.opened_at, incident->last_step_at) ? first : INFINITY;
}

void sf_survivors_set_later_run_apart(const struct sf_incident *incident, struct sf_sample *sample)
{
	double later_run = later_run_began(incident);

	SF_EACH(thread, sample->threads)
		if (thread->role <= SF_ROLE_DAEMON && sf_task_started_at(&thread->task) >= later_run)
			thread->role = SF_ROLE_BYSTANDER;
}

/* The list of survivors lacks what a capture had no time for, and a cgroup lacks a slurmstepd that has left it. */
enum sf_tristate sf_survivors_remain(const struct sf_incident *incident)
{
	enum sf_tristate remain = SF_NO;

	for (size_t kind = 0; kind < SF_SURVIVOR_KINDS; kind++)
		for (size_t i = 0; remain == SF_NO && i < incident->survivors[kind].n; i++)
			remain = sf_proc_exists(incident->survivors[kind].at[i]);
	if (remain == SF_NO && incident->survivors_complete && isfinite(later_run_began(incident)))
		return SF_NO;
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

/* Drops what is newer than the capture, unless it is in a stuck step and is not of a later run of the job. */
static void drop_strangers(const struct sf_incident *incident, const struct sf_pids *in_cgroups,
			   struct sf_sample *sample)
{
	double later_run = later_run_began(incident);
	size_t kept = 0;

	SF_EACH(thread, sample->threads)
		if (sf_task_started_at(&thread->task) <= incident->captured_at ||
		    (SF_FIND(*in_cgroups, &thread->task.pid, sf_pid_order) &&
		     sf_task_started_at(&thread->task) < later_run))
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
	first.memory = sf_memory_held(incident->memory_dir);
	SF_EACH(thread, first.threads)
		blamed = SF_MAX(blamed, thread->role);
	if (!first.cut_short && !first.unread)
		sf_survivors_note(incident, &first, blamed);

	double taken = sf_now();

	sf_surroundings_ask_servers(&incident->evidence.blocked_places, "", SF_SAMPLE_GAP + 1, NULL);
	sf_evidence_compare(&incident->evidence, &first, blamed, incident->memory_dir, taken, SF_SAMPLE_GAP);
	sf_incident_sum_up(incident);
	return incident->evidence.progress.result;
}

enum sf_step_age sf_step_age(const struct sf_incident *incident, const struct sf_stuck_step *step)
{
	if (step->trigger == SF_TRIGGER_EPILOG || start_of((pid_t)step->process) <= incident->state.opened_at)
		return SF_STEP_OLDER;
	return first_other_stepd(incident, &step->place) <= incident->state.opened_at ? SF_STEP_NEWER :
											SF_STEP_OF_LATER_RUN;
}

#include "lib/ranks/survey.h"

#include "lib/base/child.h"
#include "lib/causes/cause.h"
#include "lib/ranks/activity.h"
#include "lib/ranks/blocked.h"

#include <time.h>

#define MOST_PROCESSES 4096
#define READING_SECONDS 3

void sf_survey_begin(const struct sf_job *job, struct sf_job_processes *processes, struct sf_ranks *ranks)
{
	sf_job_processes_list(job, MOST_PROCESSES, processes);
	sf_job_processes_read(job, processes);
	sf_job_processes_rank(job, processes, ranks);
	if (!SF_GROW(ranks->nodes))
		return;
	SF_SET(ranks->nodes.at->name, "%s", job->node);
	ranks->nodes.at->reply = SF_REPLY_ANSWERED;
	ranks->nodes.at->oom_kills = SF_MAX(sf_cgroup_memory(sf_job_counters(job)).oom_kills, 0);
	if (processes->n == MOST_PROCESSES || ranks->list.n >= SF_MOST_RANKS_OF_NODE)
		SF_SET(ranks->nodes.at->note, "the job has too many processes here, and some are left out");
}

/* The threads of all ranks, and the CPU seconds of each process. */
struct reading {
	struct sf_sample sample;
	struct SF_VEC(double) cpu;
	double at;
};

static void free_reading(struct reading *reading)
{
	sf_sample_free(&reading->sample);
	free(reading->cpu.at);
}

static double cpu_of(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0 ?
		       (double)used.tv_sec + (double)used.tv_nsec / 1e9 :
		       0;
}

static void take_reading(const struct sf_job_processes *processes, struct reading *reading)
{
	reading->at = sf_now();
	reading->sample.deadline = reading->at + READING_SECONDS;
	SF_EACH(process, *processes) {
		if (SF_GROW(reading->cpu))
			SF_LAST(reading->cpu) = cpu_of(process->task.pid);
		if (process->rank != SF_NO_NUMBER)
			sf_sample_process(&reading->sample, process->task.pid, SF_ROLE_SUBJECT);
	}
	sf_sample_read(&reading->sample, true);
}

static bool is_held(const struct sf_task *task)
{
	return sf_task_is_blocked(task) || (task->state == 'S' && sf_cause_of_sleep(task->wchan));
}

static bool is_stopped(const struct sf_task *task)
{
	return task->state == 'T' || task->state == 't';
}

struct survey {
	const struct sf_job_processes *processes;
	struct reading first, last;
	struct sf_followed_stack *stacks; /* one for each rank, as activities */
	struct sf_rank_activity *activities;
	struct sf_held_threads held;
};

static void free_survey(struct survey *survey)
{
	free_reading(&survey->first);
	free_reading(&survey->last);
	free(survey->activities);
	free(survey->held.at);
}

static const struct sf_job_process *process_of(const struct survey *survey, const struct sf_thread *thread)
{
	const struct sf_job_process *process = SF_FIND(*survey->processes, &thread->task.pid, sf_pid_order);

	return process && process->rank != SF_NO_NUMBER ? process : NULL;
}

static void compare_thread(struct survey *survey, size_t rank, const struct sf_thread *first,
			   const struct sf_thread *last)
{
	struct sf_rank_activity *activity = &survey->activities[rank];
	const struct sf_followed_stack *stack = &survey->stacks[rank];
	const bool counted = first->read == SF_STACK_READ && last->read == SF_STACK_READ;
	const int64_t bytes = counted ? last->io_bytes - first->io_bytes : 0;
	const bool has_woken = last->task.switches != first->task.switches;
	const bool is_followed = last->task.tid == (stack->tid ? stack->tid : stack->pid);
	/* It may have blocked just after the first reading. */
	const bool was_held =
		is_held(&first->task) || (is_followed && stack->samples > 1 && !stack->running && !stack->moved);

	activity->all_bytes += bytes;
	if (is_stopped(&first->task) && is_stopped(&last->task) && !has_woken) {
		activity->stopped = true;
		activity->traced |= last->task.tracer != 0;
	}
	if (was_held && is_held(&last->task) && !bytes && SF_GROW(survey->held))
		SF_LAST(survey->held) = (struct sf_held_thread){ last->task.tid, rank, has_woken };
	if (!is_followed)
		return;
	activity->gone = false;
	activity->runs = first->task.state == 'R' && last->task.state == 'R';
	activity->has_woken = has_woken || last->task.state == 'R';
	activity->own_bytes = bytes;
	SF_SET(activity->wchan, "%s", last->task.wchan);
}

static void compare_readings(struct survey *survey, const struct sf_ranks *ranks)
{
	const double seconds = survey->last.at - survey->first.at;
	const struct sf_job_process *process;
	const struct sf_thread *last;

	for (size_t i = 0; i < ranks->list.n; i++)
		survey->activities[i].gone = !sf_proc_alive((pid_t)ranks->list.at[i].pid);
	SF_EACH(first, survey->first.sample.threads)
		if ((process = process_of(survey, first)) &&
		    (last = sf_sample_find(&survey->last.sample, first->task.tid)))
			compare_thread(survey, (size_t)process->rank, first, last);
	for (size_t i = 0; i < SF_MIN(survey->first.cpu.n, survey->last.cpu.n); i++)
		if (survey->processes->at[i].rank != SF_NO_NUMBER)
			survey->activities[survey->processes->at[i].rank].all_share +=
				SF_MAX(survey->last.cpu.at[i] - survey->first.cpu.at[i], 0) / seconds;
}

static void choose_stacks(struct survey *survey, const struct sf_ranks *ranks)
{
	const struct sf_job_process *process;

	for (size_t i = 0; i < ranks->list.n; i++)
		survey->stacks[i].pid = ranks->list.at[i].state == SF_RANK_ENDED ? 0 : (pid_t)ranks->list.at[i].pid;
	SF_EACH(thread, survey->first.sample.threads)
		if ((process = process_of(survey, thread)) && thread->task.tid == survey->stacks[process->rank].pid)
			survey->stacks[process->rank].blocked = is_held(&thread->task);
}

/* Without a stack, the kernel's wchan says where a rank is. */
static void take_frames(const struct sf_followed_stack *stack, const char *wchan, struct sf_ranks *ranks,
			struct sf_rank *rank)
{
	SF_FREE struct sf_buf frames = { 0 };

	if (stack->samples)
		sf_buf_add(&frames, stack->frames, strnlen(stack->frames, sizeof(stack->frames)));
	else if (*wchan)
		sf_buf_printf(&frames, "%s\n", wchan);
	rank->frames = sf_ranks_keep_frames(ranks, &frames);
	rank->call = stack->call;
	rank->place = stack->place;
}

void sf_survey_watch(const struct sf_job *job, bool read_kernel, const struct sf_job_processes *processes,
		     struct sf_ranks *ranks)
{
	const size_t count = ranks->list.n, size = count * sizeof(struct sf_followed_stack);
	SF_AUTO(free_survey)
	struct survey survey = { processes, .stacks = count ? sf_shared_new(size) : NULL,
				 .activities = calloc(count + 1, sizeof(*survey.activities)) };
	struct sf_err err;

	if (!survey.stacks || !survey.activities || !ranks->nodes.n)
		return;
	take_reading(processes, &survey.first);
	choose_stacks(&survey, ranks);
	if (sf_stacks_follow(job->uid, read_kernel, survey.stacks, count, &err) < 0)
		SF_SET(ranks->nodes.at->note, "stacks are missing, because %s", err.text);
	sf_sleep(survey.first.at + SF_WATCH_SECONDS - sf_now());
	take_reading(processes, &survey.last);
	compare_readings(&survey, ranks);
	for (size_t i = 0; i < count; i++) {
		if (ranks->list.at[i].state == SF_RANK_ENDED)
			continue;
		sf_rank_judge(&survey.activities[i], &survey.stacks[i], &ranks->list.at[i]);
		take_frames(&survey.stacks[i], survey.activities[i].wchan, ranks, &ranks->list.at[i]);
	}
	if (survey.held.n)
		sf_ranks_diagnose(job, read_kernel, &survey.held, ranks);
	sf_shared_free(survey.stacks, size);
}

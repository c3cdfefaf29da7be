#include "lib/ranks/processes.h"

#include "lib/base/child.h"
#include "lib/causes/cause.h"
#include "lib/kernel/user_stack.h"

#include <sys/wait.h>

#define READ_SECONDS 8
#define PATIENCE 1.5
#define ENVIRONMENT_BYTES (1 << 20)
#define DEEPEST 16

void sf_job_processes_list(const struct sf_job *job, size_t most, struct sf_job_processes *processes)
{
	SF_EACH(step, job->steps) {
		SF_FREE struct sf_pids pids = { 0 };
		struct sf_task task;

		sf_cgroup_all_processes(sf_cgroup_user(&job->place, step->id).text, &pids);
		/* The tasks that carry the question are ours, and the extern step has processes of root's. */
		for (size_t i = 0; i < SF_MIN(pids.n, most) && processes->n < most; i++)
			if (sf_task_status(pids.at[i], &task) && strcmp(task.name, "stepfence") != 0 &&
			    (step->id != SF_STEP_EXTERN || (task.uid == job->uid && (task.uid || job->adopted))) &&
			    SF_GROW(*processes))
				SF_LAST(*processes) =
					(struct sf_job_process){ task, step->id, task.parent == step->stepd,
								 .rank = SF_NO_NUMBER };
	}
	SF_SORT(*processes, sf_pid_order);
}

struct reading {
	uid_t owner;
	struct sf_job_process *processes; /* shared */
};

static void read_process(size_t index, void *data)
{
	const struct reading *reading = data;
	struct sf_job_process *process = &reading->processes[index];
	const pid_t pid = process->task.pid;
	SF_FREE struct sf_buf environment = { 0 };
	struct sf_task stat;
	char name[32];

	if (!sf_task_stat(pid, &stat))
		return;
	process->task.started = stat.started;
	process->task.cpu_ticks = stat.cpu_ticks;
	SF_SET(name, "%d/environ", pid);
	/* It may start a set-uid program at any moment. */
	process->identified =
		sf_thread_is_readable_by(pid, reading->owner, NULL) &&
		sf_file_load(sf_roots.proc, name, ENVIRONMENT_BYTES, &environment, NULL) == 0 &&
		sf_thread_is_readable_by(pid, reading->owner, NULL) &&
		sf_rank_identify(sf_buf_text(&environment), environment.length, process->step, &process->identity);
}

void sf_job_processes_read(const struct sf_job *job, struct sf_job_processes *processes)
{
	const size_t size = processes->n * sizeof(*processes->at);
	struct reading reading = { job->uid, size ? sf_shared_new(size) : NULL };

	if (!reading.processes)
		return;
	SF_READ_WCHANS(*processes, "S");
	memcpy(reading.processes, processes->at, size);
	sf_child_read_each(SF_POOL_RANKS, &(struct sf_child_reads){ processes->n, sf_now() + READ_SECONDS, PATIENCE,
								    read_process, NULL, &reading });
	memcpy(processes->at, reading.processes, size);
	sf_shared_free(reading.processes, size);
}

static struct sf_job_process *parent_of(const struct sf_job_processes *processes, const struct sf_job_process *process)
{
	return SF_FIND(*processes, &process->task.parent, sf_pid_order);
}

static enum sf_launcher launcher_of(const struct sf_job_process *process)
{
	return process && process->identified ? process->identity.world.launcher : SF_LAUNCHER_NONE;
}

static bool is_same_rank(const struct sf_job_process *one, const struct sf_job_process *other)
{
	return launcher_of(one) && launcher_of(one) == launcher_of(other) &&
	       one->identity.world.key == other->identity.world.key && one->identity.number == other->identity.number;
}

/* The process that the launcher has started for this one's rank. A process of unknown identity has its parent's. */
static struct sf_job_process *first_of_rank(const struct sf_job_processes *processes, struct sf_job_process *process,
					    enum sf_launcher launcher)
{
	struct sf_job_process *first = NULL;

	for (int depth = 0; process && depth < DEEPEST; depth++, process = parent_of(processes, process))
		if (launcher_of(process) == launcher && (!first || is_same_rank(first, process)))
			first = process;
	return first;
}

/* Whether it has outlived its rank, as a data loader does. */
static bool is_orphan(const struct sf_job *job, const struct sf_job_processes *processes,
		      const struct sf_job_process *first)
{
	const struct sf_step *step = sf_job_step(job, first->step);

	for (size_t i = 0; i < SF_LEN(job->ends); i++)
		if (job->ends[i].pid && job->ends[i].step == first->step && job->ends[i].pid == first->identity.task)
			return true;
	return !first->below_slurmstepd && !parent_of(processes, first) && step && step->stepd != SF_STEPD_UNKNOWN;
}

static const struct sf_job_process *busiest_child(const struct sf_job_processes *processes,
						  const struct sf_job_process *parent)
{
	const struct sf_job_process *busiest = NULL;

	SF_EACH(process, *processes)
		if (process->task.parent == parent->task.pid &&
		    (!busiest || process->task.cpu_ticks > busiest->task.cpu_ticks))
			busiest = process;
	return busiest;
}

static bool only_waits_for_children(const struct sf_job_process *process)
{
	return sf_is_launcher(process->task.name) ||
	       sf_matches("do_wait sigsuspend do_sigtimedwait", process->task.wchan);
}

static void add_rank(struct sf_job_process *first, const struct sf_job_process *worker,
		     struct sf_rank_identity identity, struct sf_ranks *ranks)
{
	struct sf_rank rank = { identity.world, first->step, identity.number, .pid = worker->task.pid };

	if (ranks->list.n >= SF_MOST_RANKS_OF_NODE)
		return;
	memcpy(rank.name, worker->task.name, sizeof(rank.name));
	first->rank = (int64_t)ranks->list.n;
	sf_ranks_add(ranks, &rank);
}

/* Looks through wrapper scripts and container runtimes. */
static void add_numbered(const struct sf_job_processes *processes, struct sf_job_process *first,
			 struct sf_rank_identity identity, struct sf_ranks *ranks)
{
	const struct sf_job_process *worker = first, *child;

	for (int depth = 0;
	     depth < DEEPEST && only_waits_for_children(worker) && (child = busiest_child(processes, worker)); depth++)
		worker = child;
	add_rank(first, worker, identity, ranks);
}

/* A rank whose environment may not or cannot be read still has the same parent as the others. */
static bool may_be_rank(const struct sf_job_process *process, const struct sf_job_process *known)
{
	if (process->identified || process->step >= SF_STEP_INTERACTIVE)
		return !process->identified && known && process->task.parent == known->task.parent;
	return known ? process->task.parent == known->task.parent : process->below_slurmstepd;
}

/* Launchers other than Slurm leave no word of a rank's end, but say how many ranks a node has. */
static void add_missing(const struct sf_job_process *known, size_t first_rank, struct sf_ranks *ranks)
{
	int64_t missing =
		SF_MIN(known->identity.on_node, SF_MOST_RANKS_OF_NODE) - (int64_t)(ranks->list.n - first_rank);

	for (; missing > 0 && ranks->list.n < SF_MOST_RANKS_OF_NODE; missing--)
		sf_ranks_add(ranks, &(struct sf_rank){ known->identity.world, known->step, SF_NO_NUMBER,
						       .state = SF_RANK_ENDED });
}

/* Returns whether the step has ranks. */
static bool add_ranks_of_step(const struct sf_job *job, uint32_t step, struct sf_job_processes *processes,
			      struct sf_ranks *ranks)
{
	const size_t first_rank = ranks->list.n;
	const struct sf_job_process *known = NULL;
	enum sf_launcher launcher = SF_LAUNCHER_NONE;

	SF_EACH(process, *processes)
		launcher = process->step == step ? SF_MAX(launcher, launcher_of(process)) : launcher;
	SF_EACH(process, *processes) {
		struct sf_job_process *first =
			launcher && process->step == step ? first_of_rank(processes, process, launcher) : NULL;

		if (!first || is_orphan(job, processes, first))
			continue;
		if (first->rank == SF_NO_NUMBER)
			add_numbered(processes, first, first->identity, ranks);
		process->rank = first->rank;
		known = first;
	}
	SF_EACH(process, *processes) {
		const struct sf_world world =
			known ? known->identity.world : (struct sf_world){ SF_LAUNCHER_SLURM, .key = step };

		if (process->step == step && process->rank == SF_NO_NUMBER && may_be_rank(process, known))
			add_rank(process, process, (struct sf_rank_identity){ world, .number = SF_NO_NUMBER }, ranks);
	}
	if (known)
		add_missing(known, first_rank, ranks);
	return launcher || ranks->list.n > first_rank;
}

static void add_ended_task(const struct sf_task_end *end, struct sf_ranks *ranks)
{
	struct sf_rank_remark remark = { 0 };

	if (WIFSIGNALED(end->status))
		SF_SET(remark.text, "was killed by signal %d (%s)", WTERMSIG(end->status),
		       strsignal(WTERMSIG(end->status)));
	else
		SF_SET(remark.text, "has exited with status %d", WEXITSTATUS(end->status));
	sf_ranks_add(ranks, &(struct sf_rank){ { SF_LAUNCHER_SLURM, .key = end->step },
					       end->step,
					       end->rank,
					       end->pid,
					       .state = SF_RANK_ENDED,
					       .failed = end->status != 0,
					       .remark = sf_ranks_keep(ranks, &remark, sizeof(remark)) });
}

void sf_job_processes_rank(const struct sf_job *job, struct sf_job_processes *processes, struct sf_ranks *ranks)
{
	SF_EACH(step, job->steps) {
		bool has_ranks = add_ranks_of_step(job, step->id, processes, ranks);
		const struct sf_rank_identity none = { { SF_LAUNCHER_NONE, .key = step->id }, .number = SF_NO_NUMBER };

		SF_EACH(process, *processes)
			if (process->step == step->id && process->rank == SF_NO_NUMBER &&
			    (sf_task_is_blocked(&process->task) || strchr("Tt", process->task.state) ||
			     (!has_ranks && !sf_is_launcher(process->task.name) &&
			      !(only_waits_for_children(process) && process->task.threads == 1 &&
				sf_matches("slurm_script sh bash dash zsh", process->task.name)))))
				add_rank(process, process, none, ranks);
	}
	for (size_t i = 0; i < SF_LEN(job->ends); i++)
		if (job->ends[i].pid)
			add_ended_task(&job->ends[i], ranks);
}

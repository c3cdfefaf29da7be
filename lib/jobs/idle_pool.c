#include "lib/jobs/idle_pool.h"

/* Of one core. Pools that have nothing to do still poll. */
#define NEXT_TO_NO_CPU 0.01
/* A pool starts its workers in one go, and replaces one that dies. */
#define LATE_SECONDS 2.0
#define MOST_WAITS 3

static const char not_workers[] = "sh bash dash zsh ksh csh tcsh slurm_script sleep tail cat tee srun ssh";
static const char launchers[] = "srun ssh mpirun mpiexec* prterun orterun";

static int pool_order(const void *a, const void *b)
{
	const struct sf_task *x = a, *y = b;

	if (x->parent != y->parent)
		return SF_ORDER(x->parent, y->parent);
	return strcmp(x->name, y->name) ? strcmp(x->name, y->name) : SF_ORDER(x->started, y->started);
}

static int wchan_order(const void *a, const void *b)
{
	return strcmp(((const struct sf_pool_process *)a)->task.wchan, ((const struct sf_pool_process *)b)->task.wchan);
}

static const struct sf_pool_process *find(const struct sf_pool_processes *processes, pid_t pid)
{
	SF_EACH(process, *processes)
		if (process->task.pid == pid)
			return process;
	return NULL;
}

static void describe_tree(const struct sf_pool_processes *processes, const struct sf_pool_process *worker,
			  struct sf_idle_pool *idle)
{
	const struct sf_pool_process *parent = find(processes, worker->task.parent),
				     *above = parent ? find(processes, parent->task.parent) : NULL;
	SF_FREE struct sf_buf tree = { 0 };

	if (above)
		sf_buf_printf(&tree, "%s > ", above->task.name);
	if (parent)
		sf_buf_printf(&tree, "%s (pid %d, in %s) > ", parent->task.name, parent->task.pid, parent->task.wchan);
	SF_SET(idle->tree, "%s%s %s", sf_buf_text(&tree), sf_count(idle->workers).text, worker->task.name);
}

static void describe_waits(struct sf_pool_process *pool, size_t n, struct sf_idle_pool *idle)
{
	SF_FREE struct sf_buf waits = { 0 };
	int named = 0;

	qsort(pool, n, sizeof(*pool), wchan_order);
	for (size_t i = 0, first = 0; i < n && named <= MOST_WAITS; i++) {
		if (i + 1 < n && wchan_order(&pool[i], &pool[i + 1]) == 0)
			continue;
		if (named++ < MOST_WAITS)
			sf_buf_printf(&waits, "%s%zu in %s", first ? ", " : "", i + 1 - first, pool[i].task.wchan);
		else
			sf_buf_printf(&waits, " and others");
		first = i + 1;
	}
	SF_SET(idle->waits, "%s", sf_buf_text(&waits));
}

static void take_in(const struct sf_pool_process *process, struct sf_idle_pool *idle)
{
	const struct sf_task *task = &process->task;
	const int64_t marks[] = { task->pid, task->started, process->io_bytes };

	idle->fingerprint += sf_hash((const char *)marks, sizeof(marks));
	idle->cpu += (double)task->cpu_ticks / (double)sysconf(_SC_CLK_TCK);
	idle->excused |= task->has_terminal || strchr("TtD", task->state) || strstr(process->task.wchan, "nanosleep") ||
			 strcmp(task->name, "sleep") == 0;
	idle->launches |= sf_matches(launchers, task->name);
}

void sf_idle_pool_sum_up(struct sf_pool_processes *processes, struct sf_idle_pool *idle)
{
	struct sf_pool_process *first = processes->at, *pool = NULL;

	*idle = (struct sf_idle_pool){ 0 };
	SF_SORT(*processes, pool_order);
	SF_EACH(process, *processes) {
		take_in(process, idle);
		if (process->task.parent != first->task.parent || strcmp(process->task.name, first->task.name) != 0)
			first = process;
		if (process - first + 1 > idle->workers && !sf_matches(not_workers, first->task.name)) {
			idle->workers = process - first + 1;
			pool = first;
		}
	}
	if (!pool)
		return;

	double usual_start = sf_task_started_at(&pool[(idle->workers - 1) / 2].task);

	for (int64_t i = 1; i < idle->workers; i++)
		if (!idle->latecomers &&
		    sf_task_started_at(&pool[i].task) >
			    SF_MAX(usual_start, sf_task_started_at(&pool[i - 1].task)) + LATE_SECONDS)
			idle->latecomers = idle->workers - i;
	idle->parent = pool->task.parent;
	describe_tree(processes, pool, idle);
	describe_waits(pool, (size_t)idle->workers, idle);
}

/* Returns false if the process has ended, which is a sign of life in itself. */
static bool read_process(pid_t pid, struct sf_pool_process *process)
{
	char text[512];

	if (!sf_task_stat(pid, &process->task))
		return false;
	sf_task_read(pid, "io", text, sizeof(text));
	process->io_bytes = sf_field_number(text, "rchar:") + sf_field_number(text, "wchar:");
	if (sf_task_read(pid, "wchan", process->task.wchan, sizeof(process->task.wchan)) <= 1)
		SF_SET(process->task.wchan, "an unknown place");
	sf_plain(process->task.wchan);
	return true;
}

void sf_idle_pool_take(const struct sf_job *job, struct sf_idle_pool *idle)
{
	SF_FREE struct sf_pool_processes processes = { 0 };
	SF_FREE struct sf_pids pids = { 0 };
	SF_FREE struct sf_pids children = { 0 };
	struct sf_task child;

	/* The extern step holds ssh sessions, which count, and before Slurm 25.05 a sleep of root's, which does not. */
	SF_EACH(step, job->steps)
		if (step->id != SF_STEP_EXTERN || job->adopted)
			sf_cgroup_all_processes(sf_cgroup_user(&job->place, step->id).text, &pids);
	SF_EACH(pid, pids) {
		bool users =
			sf_task_status(*pid, &child) && (child.uid == job->uid || strcmp(child.name, "sleep") != 0);

		if (users && SF_GROW(processes) && !read_process(*pid, &SF_LAST(processes)))
			processes.n--;
	}
	sf_idle_pool_sum_up(&processes, idle);
	idle->excused |= sf_job_step(job, SF_STEP_INTERACTIVE) || job->sessions || sf_job_is_suspended(job);
	/* Any thread can wait for a filesystem, and for some filesystems it does so in state S. */
	idle->excused = idle->excused || sf_job_may_wait_for_filesystem(job, "S");
	if (idle->parent)
		sf_proc_children(idle->parent, &children);
	SF_EACH(pid, children)
		idle->zombies += sf_task_status(*pid, &child) && child.state == 'Z';
}

bool sf_idle_pool_has_lasted(const struct sf_idle_pool *before, const struct sf_idle_pool *now, double seconds)
{
	return !before->excused && !now->excused && before->fingerprint == now->fingerprint &&
	       now->cpu - before->cpu <= NEXT_TO_NO_CPU * seconds;
}

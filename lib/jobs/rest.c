#include "lib/jobs/rest.h"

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
	return strcmp(((const struct sf_resting *)a)->wchan, ((const struct sf_resting *)b)->wchan);
}

static const struct sf_resting *find(const struct sf_restings *processes, pid_t pid)
{
	SF_EACH(process, *processes)
		if (process->task.pid == pid)
			return process;
	return NULL;
}

static void describe_tree(const struct sf_restings *processes, const struct sf_resting *worker, struct sf_rest *rest)
{
	const struct sf_resting *parent = find(processes, worker->task.parent),
				*above = parent ? find(processes, parent->task.parent) : NULL;
	SF_FREE struct sf_buf tree = { 0 };

	if (above)
		sf_buf_printf(&tree, "%s > ", above->task.name);
	if (parent)
		sf_buf_printf(&tree, "%s (pid %d, in %s) > ", parent->task.name, parent->task.pid, parent->wchan);
	SF_SET(rest->tree, "%s%s %s", sf_buf_text(&tree), sf_count(rest->workers).text, worker->task.name);
}

static void describe_waits(struct sf_resting *pool, size_t n, struct sf_rest *rest)
{
	SF_FREE struct sf_buf waits = { 0 };
	int named = 0;

	qsort(pool, n, sizeof(*pool), wchan_order);
	for (size_t i = 0, first = 0; i < n && named <= MOST_WAITS; i++) {
		if (i + 1 < n && wchan_order(&pool[i], &pool[i + 1]) == 0)
			continue;
		if (named++ < MOST_WAITS)
			sf_buf_printf(&waits, "%s%zu in %s", first ? ", " : "", i + 1 - first, pool[i].wchan);
		else
			sf_buf_printf(&waits, " and others");
		first = i + 1;
	}
	SF_SET(rest->waits, "%s", sf_buf_text(&waits));
}

static void take_in(const struct sf_resting *process, struct sf_rest *rest)
{
	const struct sf_task *task = &process->task;
	const int64_t marks[] = { task->pid, task->started, process->io_bytes };

	rest->fingerprint += sf_hash((const char *)marks, sizeof(marks));
	rest->cpu += (double)task->cpu_ticks / (double)sysconf(_SC_CLK_TCK);
	rest->excused |= task->has_terminal || strchr("TtD", task->state) || strstr(process->wchan, "nanosleep") ||
			 strcmp(task->name, "sleep") == 0;
	rest->launches |= sf_matches(launchers, task->name);
}

void sf_rest_sum_up(struct sf_restings *processes, struct sf_rest *rest)
{
	struct sf_resting *first = processes->at, *pool = NULL;

	*rest = (struct sf_rest){ 0 };
	SF_SORT(*processes, pool_order);
	SF_EACH(process, *processes) {
		take_in(process, rest);
		if (process->task.parent != first->task.parent || strcmp(process->task.name, first->task.name) != 0)
			first = process;
		if (process - first + 1 > rest->workers && !sf_matches(not_workers, first->task.name)) {
			rest->workers = process - first + 1;
			pool = first;
		}
	}
	if (!pool)
		return;

	double usual_start = sf_task_started_at(&pool[(rest->workers - 1) / 2].task);

	for (int64_t i = 1; i < rest->workers; i++)
		if (!rest->latecomers &&
		    sf_task_started_at(&pool[i].task) >
			    SF_MAX(usual_start, sf_task_started_at(&pool[i - 1].task)) + LATE_SECONDS)
			rest->latecomers = rest->workers - i;
	rest->parent = pool->task.parent;
	describe_tree(processes, pool, rest);
	describe_waits(pool, (size_t)rest->workers, rest);
}

/* Returns false if the process has ended, which is a sign of life in itself. */
static bool read_process(pid_t pid, struct sf_resting *process)
{
	char text[512];

	if (!sf_task_stat(pid, &process->task))
		return false;
	sf_task_read(pid, "io", text, sizeof(text));
	process->io_bytes = sf_field_number(text, "rchar:") + sf_field_number(text, "wchar:");
	if (sf_task_read(pid, "wchan", process->wchan, sizeof(process->wchan)) <= 1)
		SF_SET(process->wchan, "an unknown place");
	sf_plain(process->wchan);
	return true;
}

void sf_rest_take(const struct sf_job *job, struct sf_rest *rest)
{
	SF_FREE struct sf_restings processes = { 0 };
	SF_FREE struct sf_pids pids = { 0 };
	SF_FREE struct sf_pids children = { 0 };
	struct sf_census census;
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
	sf_rest_sum_up(&processes, rest);
	rest->excused |= sf_job_step(job, SF_STEP_INTERACTIVE) || job->sessions || sf_job_is_suspended(job);
	/* Any thread can wait for a filesystem, and for some filesystems it does so in state S. */
	sf_census_take(job, &census);
	rest->excused |= census.on_filesystem || census.blocked;
	if (rest->parent)
		sf_proc_children(rest->parent, &children);
	SF_EACH(pid, children)
		rest->zombies += sf_task_status(*pid, &child) && child.state == 'Z';
}

bool sf_rest_has_lasted(const struct sf_rest *before, const struct sf_rest *now, double seconds)
{
	return !before->excused && !now->excused && before->fingerprint == now->fingerprint &&
	       now->cpu - before->cpu <= NEXT_TO_NO_CPU * seconds;
}

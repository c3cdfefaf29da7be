#include "lib/jobs/census.h"

#include "lib/causes/cause.h"

struct process {
	pid_t pid, parent;
	char name[SF_COMM], parent_name[SF_COMM];
	int64_t threads, active;
};
struct processes SF_VEC(struct process);

static int leader_first(const void *a, const void *b)
{
	const struct sf_task *x = a, *y = b;

	return x->pid != y->pid ? SF_ORDER(x->pid, y->pid) : SF_ORDER(x->tid != x->pid, y->tid != y->pid);
}

static int pool_order(const struct process *x, const struct process *y)
{
	int order = strcmp(x->name, y->name);

	return order ? order : strcmp(x->parent_name, y->parent_name);
}

static int pool_then_parent(const void *a, const void *b)
{
	const struct process *x = a, *y = b;

	return pool_order(x, y) ? pool_order(x, y) : SF_ORDER(x->parent, y->parent);
}

static void list_processes(struct sf_tasks *threads, struct processes *processes, struct sf_census *census)
{
	struct process *process = NULL;

	SF_SORT(*threads, leader_first);
	SF_EACH(thread, *threads) {
		if (!process || process->pid != thread->pid) {
			process = SF_PUSH(*processes);
			if (!process)
				break;
			process->pid = thread->pid;
			process->parent = thread->parent;
			SF_SET(process->name, "%s", thread->name);
		}

		bool blocked = sf_task_is_blocked(thread);

		process->threads++;
		process->active += thread->state == 'R' || blocked;
		census->running += thread->state == 'R';
		census->blocked += blocked;
		census->dying += thread->dying || thread->state == 'Z';
		census->killed += thread->killed || thread->state == 'Z';
	}
	SF_EACH(child, *processes) {
		const struct process *parent = SF_FIND(*processes, &child->parent, sf_pid_order);

		if (parent)
			memcpy(child->parent_name, parent->name, SF_COMM);
	}
}

static void add_pool(struct sf_census *census, const struct sf_workers *pool)
{
	/* Workers wait on their queue most of the time, so a quarter at work means the pool is. */
	census->workers += pool->active * 4 >= pool->processes ? SF_MAX(pool->processes, pool->active) : pool->active;
	if (pool->threads > census->largest.threads)
		census->largest = *pool;
	if (pool->active > census->busiest.active)
		census->busiest = *pool;
}

void sf_census_count(struct sf_tasks *threads, struct sf_census *census)
{
	SF_FREE struct processes processes = { 0 };
	struct sf_workers pool = { 0 };

	*census = (struct sf_census){ .threads = (int64_t)threads->n };
	list_processes(threads, &processes, census);
	census->processes = (int64_t)processes.n;
	SF_SORT(processes, pool_then_parent);
	SF_EACH(process, processes) {
		pool.parents += !pool.processes || process[-1].parent != process->parent;
		pool.processes++;
		pool.threads += process->threads;
		pool.active += process->active;
		if (process + 1 < processes.at + processes.n && pool_order(process, process + 1) == 0)
			continue;
		memcpy(pool.name, process->name, SF_COMM);
		memcpy(pool.parent_name, process->parent_name, SF_COMM);
		add_pool(census, &pool);
		pool = (struct sf_workers){ 0 };
	}
}

static void find_waits(const struct sf_tasks *threads, struct sf_census *census)
{
	struct {
		const char *wchan;
		int64_t count;
	} seen[32] = { 0 };

	SF_EACH(thread, *threads) {
		bool blocked = sf_task_is_blocked(thread);

		for (size_t i = 0; blocked && thread->wchan[0] > '0' && i < SF_LEN(seen); i++) {
			if (seen[i].count && strcmp(seen[i].wchan, thread->wchan) != 0)
				continue;
			seen[i].wchan = thread->wchan;
			if (++seen[i].count > census->wchan_count) {
				census->wchan_count = seen[i].count;
				SF_SET(census->wchan, "%s", thread->wchan);
			}
			break;
		}
	}
}

static void find_zombies(const struct sf_tasks *threads, struct sf_census *census)
{
	struct sf_task child;

	SF_EACH(parent, *threads) {
		SF_FREE struct sf_pids children = { 0 };
		int64_t zombies = 0;

		if (parent->tid == parent->pid)
			sf_proc_children(parent->pid, &children);
		SF_EACH(pid, children)
			zombies += sf_task_status(*pid, &child) && child.state == 'Z' && child.threads <= 1;
		if (zombies > census->zombies) {
			census->zombies = zombies;
			census->zombie_parent = *parent;
		}
	}
}

void sf_census_take(const struct sf_job *job, const char *wchan_states, struct sf_census *census)
{
	SF_FREE struct sf_tasks threads = { 0 };

	sf_job_threads(job, &threads);
	SF_READ_WCHANS(threads, wchan_states);
	sf_census_count(&threads, census);
	find_waits(&threads, census);
	if (job->holds > census->threads)
		find_zombies(&threads, census);
}

bool sf_census_is_zombies(const struct sf_census *census, int64_t pids)
{
	return census->zombies > census->largest.threads && (census->zombies + census->threads) * 2 >= pids;
}

void sf_census_note_shape(const struct sf_census *census, struct sf_job *job)
{
	if (sf_census_is_zombies(census, job->peak))
		SF_SET(job->shape, "%s of %s", sf_counted(census->zombies, "zombie").text, census->zombie_parent.name);
	else if (census->threads && census->threads * 2 >= job->peak)
		SF_SET(job->shape, "%s", sf_workers_shape(&census->largest).text);
}

bool sf_job_may_wait_for_filesystem(const struct sf_job *job, const char *wchan_states)
{
	SF_FREE struct sf_tasks threads = { 0 };

	sf_job_threads(job, &threads);
	SF_EACH(thread, threads)
		if (sf_task_is_blocked(thread))
			return true;
	SF_READ_WCHANS(threads, wchan_states);
	/* A wchan that could not be read in time may be that of any wait. */
	SF_EACH(thread, threads)
		if (strchr(wchan_states, thread->state) && (!thread->wchan[0] || sf_cause_of_sleep(thread->wchan)))
			return true;
	return false;
}

int64_t sf_mean(int64_t count, int64_t holders)
{
	return holders ? (count + holders / 2) / holders : 0;
}

struct sf_name sf_workers_shape(const struct sf_workers *workers)
{
	int64_t each = sf_mean(workers->processes, workers->parents),
		threads = sf_mean(workers->threads, workers->processes);
	char tail[64] = "";
	struct sf_name shape;

	if (threads > 1)
		SF_SET(tail, " with %s threads%s", sf_count(threads).text, workers->processes > 1 ? " each" : "");
	if (workers->parent_name[0] && each > 2)
		SF_SET(shape.text, "%s %s x %s %s%s", sf_count(workers->parents).text, workers->parent_name,
		       sf_count(each).text, workers->name, tail);
	else
		SF_SET(shape.text, "%s %s%s", sf_count(workers->processes).text, workers->name, tail);
	return shape;
}

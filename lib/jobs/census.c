#include "lib/jobs/census.h"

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

/* FUSE and some network filesystems wait in state S or I, which otherwise mean rest. */
static bool is_filesystem_wait(const char *wchan)
{
	static const char *const prefixes[] = { "request_wait_answer",
						"fuse_",
						"__fuse_",
						"rpc_",
						"nfs",
						"ptlrpc_",
						"ldlm_",
						"osc_",
						"mdc_",
						"cl_",
						"ll_",
						"ceph_",
						"cifs",
						"cxi",
						"wait_for_response",
						"autofs",
						"weka",
						"commit_blocking" };

	for (size_t i = 0; i < SF_LEN(prefixes); i++)
		if (sf_starts(wchan, prefixes[i]))
			return true;
	return false;
}

static void find_waits(const struct sf_tasks *threads, struct sf_census *census)
{
	struct {
		char wchan[sizeof(census->wchan)];
		int64_t count;
	} seen[32] = { 0 };
	char wchan[sizeof(census->wchan)];

	census->on_filesystem = census->blocked > 0;
	SF_EACH(thread, *threads) {
		bool blocked = sf_task_is_blocked(thread);

		if (!blocked && (census->on_filesystem || thread->state == 'R'))
			continue;
		sf_task_read(thread->tid, "wchan", wchan, sizeof(wchan));
		census->on_filesystem = census->on_filesystem || is_filesystem_wait(wchan);
		for (size_t i = 0; blocked && wchan[0] > '0' && i < SF_LEN(seen); i++) {
			if (seen[i].count && strcmp(seen[i].wchan, wchan) != 0)
				continue;
			SF_SET(seen[i].wchan, "%s", wchan);
			if (++seen[i].count > census->wchan_count) {
				census->wchan_count = seen[i].count;
				SF_SET(census->wchan, "%s", sf_plain(wchan));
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

void sf_census_take(const struct sf_job *job, struct sf_census *census)
{
	SF_FREE struct sf_pids tids = { 0 };
	SF_FREE struct sf_tasks threads = { 0 };

	SF_EACH(step, job->steps)
		sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	SF_EACH(tid, tids) {
		struct sf_task *thread = SF_PUSH(threads);

		if (thread && !sf_task_status(*tid, thread))
			threads.n--;
	}
	sf_census_count(&threads, census);
	find_waits(&threads, census);
	census->on_filesystem |= sf_job_may_have_hung_output(job);
	if (job->holds > census->threads)
		find_zombies(&threads, census);
}

static int64_t per(int64_t count, int64_t holders)
{
	return holders ? (count + holders / 2) / holders : 0;
}

struct sf_name sf_workers_shape(const struct sf_workers *workers)
{
	int64_t each = per(workers->processes, workers->parents), threads = per(workers->threads, workers->processes);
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

struct sf_name sf_workers_advice(const struct sf_workers *workers, int64_t host_cpus, int64_t job_cpus)
{
	int64_t threads = per(workers->threads, workers->processes);
	/* A pool of threads stands beside a main thread, or includes it. */
	const int64_t sizes[] = { per(workers->processes, workers->parents), threads, threads - 1 };
	struct sf_name advice;

	for (size_t i = 0; i < SF_LEN(sizes); i++) {
		if (sizes[i] < 2 || host_cpus <= job_cpus || (sizes[i] != host_cpus && sizes[i] * 2 != host_cpus))
			continue;
		SF_SET(advice.text, "%s is %sthe host's CPU count: size pools from the job's %s.",
		       sf_count(sizes[i]).text, sizes[i] == host_cpus ? "" : "half ", sf_count(job_cpus).text);
		return advice;
	}
	SF_SET(advice.text, "Start fewer at a time: size pools from the job's %s.", sf_counted(job_cpus, "CPU").text);
	return advice;
}

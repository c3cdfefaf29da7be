/* Choosing the threads of a sample. sample_read.c reads their stacks. */
#include "lib/evidence/sample.h"

#include "lib/causes/cause.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define WORTH_A_HELPER 500

static bool out_of_time(struct sf_sample *sample)
{
	sample->cut_short = sample->cut_short || sf_now() > sample->deadline;
	return sample->cut_short;
}

static bool read_status(struct sf_sample *sample, pid_t tid, struct sf_task *task)
{
	errno = 0;
	if (sf_task_status(tid, task))
		return true;
	if (errno != ENOENT && errno != ESRCH)
		sample->unread = true;
	return false;
}

static void add(struct sf_sample *sample, const struct sf_task *task, enum sf_role role, size_t cgroup)
{
	struct sf_thread *thread = SF_PUSH(sample->threads);

	if (thread)
		*thread = (struct sf_thread){ .task = *task, .role = role, .cgroup = (uint32_t)cgroup, .stack = "" };
	else
		sample->cut_short = true;
}

void sf_sample_cgroup(struct sf_sample *sample, const char *dir, enum sf_role role)
{
	SF_FREE struct sf_pids tids = { 0 };
	struct sf_task task;

	sf_cgroup_threads(dir, &tids);

	struct sf_path *path = tids.n ? SF_PUSH(sample->cgroups) : NULL;

	if (path)
		SF_SET(path->text, "%s", dir);
	SF_EACH(tid, tids)
		if (!out_of_time(sample) && read_status(sample, *tid, &task))
			add(sample, &task, role, path ? sample->cgroups.n : 0);
}

/* Adds those in these states, or all for NULL. A leader that has ended is left out while its threads live. */
static void add_threads(struct sf_sample *sample, const struct sf_task *leader, enum sf_role role, const char *states)
{
	SF_FREE struct sf_pids tids = { 0 };
	struct sf_task task;

	if (leader->state != 'Z' && (!states || strchr(states, leader->state)))
		add(sample, leader, role, 0);
	if (leader->threads > 1)
		sf_proc_threads(leader->pid, &tids);
	SF_EACH(tid, tids)
		if (*tid != leader->tid && !out_of_time(sample) && read_status(sample, *tid, &task) &&
		    (!states || strchr(states, task.state)))
			add(sample, &task, role, 0);
}

void sf_sample_thread(struct sf_sample *sample, pid_t tid, enum sf_role role)
{
	struct sf_task task;

	if (!out_of_time(sample) && read_status(sample, tid, &task))
		add(sample, &task, role, 0);
}

void sf_sample_process(struct sf_sample *sample, pid_t pid, enum sf_role role)
{
	struct sf_task leader;

	if (!out_of_time(sample) && read_status(sample, pid, &leader))
		add_threads(sample, &leader, role, NULL);
}

/* A list of processes, each with only its id, that two threads work through. */
struct listing {
	struct sf_tasks *leaders;
	struct sf_sample *sample;
	atomic_size_t next;
};

static void *read_leaders(void *data)
{
	struct listing *listing = data;

	for (size_t i; listing->leaders->at && sf_now() <= listing->sample->deadline &&
		       (i = listing->next++) < listing->leaders->n;)
		read_status(listing->sample, listing->leaders->at[i].tid, &listing->leaders->at[i]);
	return NULL;
}

static void list_leaders(struct sf_sample *sample, struct sf_tasks *leaders)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct listing listing = { leaders, sample, 0 };
	pthread_t helper;
	size_t kept = 0;

	sf_dir_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids) {
		struct sf_task *leader = SF_PUSH(*leaders);

		if (leader)
			leader->tid = *pid;
	}

	/* The kernel takes longer to write a status than a stack. On a node that is out of PIDs, we read alone. */
	bool helped = leaders->n > WORTH_A_HELPER && pthread_create(&helper, NULL, read_leaders, &listing) == 0;

	read_leaders(&listing);
	if (helped)
		pthread_join(helper, NULL);
	sample->cut_short |= listing.next < leaders->n || leaders->n < pids.n;
	SF_EACH(leader, *leaders)
		if (leader->state)
			leaders->at[kept++] = *leader;
	leaders->n = kept;
}

static int parent_order(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_task *)a)->parent, ((const struct sf_task *)b)->parent);
}

static size_t first_child(const struct sf_tasks *leaders, pid_t parent)
{
	size_t low = 0;

	for (size_t high = leaders->n; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (leaders->at[middle].parent < parent)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void sf_sample_family(struct sf_sample *sample, pid_t root, enum sf_role role)
{
	SF_FREE struct sf_tasks leaders = { 0 };
	SF_FREE struct sf_pids family = { 0 };
	struct sf_task task;

	if (!sf_task_status(root, &task))
		return;
	sf_sample_process(sample, task.pid, role);
	sf_pids_add(&family, task.pid);
	list_leaders(sample, &leaders);
	SF_SORT(leaders, parent_order);
	/* The bound matters only if ids were reused while we read, which can make a loop of parents. */
	for (size_t next = 0; next < family.n && next <= leaders.n; next++) {
		pid_t parent = family.at[next];

		for (size_t i = first_child(&leaders, parent); i < leaders.n && leaders.at[i].parent == parent; i++) {
			if (leaders.at[i].pid == getpid())
				continue;
			add_threads(sample, &leaders.at[i], role, NULL);
			sf_pids_add(&family, leaders.at[i].pid);
		}
	}
}

void sf_sample_read_sleepers(struct sf_sample *sample)
{
	if (sf_node_may_have_sleepers(true))
		SF_READ_WCHANS(sample->threads, "S");
}

void sf_sample_blocked(struct sf_sample *sample, enum sf_role role)
{
	SF_FREE struct sf_tasks leaders = { 0 };
	SF_FREE struct sf_pids known = { 0 };
	const char *states = sf_node_may_have_sleepers(true) ? "DIS" : "DI";
	size_t kept = sample->threads.n;

	SF_EACH(thread, sample->threads)
		sf_pids_add(&known, thread->task.pid);
	SF_SORT(known, sf_pid_order);
	list_leaders(sample, &leaders);
	SF_EACH(leader, leaders)
		if (!SF_FIND(known, &leader->pid, sf_pid_order))
			add_threads(sample, leader, role, states);
	sf_sample_read_sleepers(sample);
	for (size_t i = kept; i < sample->threads.n; i++)
		if (sf_task_is_blocked(&sample->threads.at[i].task))
			sample->threads.at[kept++] = sample->threads.at[i];
	sample->threads.n = kept;
}

double sf_sample_began(const struct sf_sample *sample)
{
	int64_t first = 0;

	SF_EACH(thread, sample->threads)
		if (thread->role <= SF_ROLE_DAEMON && (thread->task.state == 'D' || thread->task.dying) &&
		    !sf_task_is_kernel_thread(&thread->task) && thread->task.started &&
		    (!first || thread->task.started < first))
			first = thread->task.started;
	return sf_task_started_at(&(struct sf_task){ .started = first });
}

const struct sf_thread *sf_sample_find(const struct sf_sample *sample, pid_t tid)
{
	return SF_FIND(sample->threads, &tid, sf_pid_order);
}

static int alike_order(const void *a, const void *b)
{
	const struct sf_thread *x = *(const struct sf_thread *const *)a, *y = *(const struct sf_thread *const *)b;

	if (x->role != y->role)
		return SF_ORDER(x->role, y->role);
	/* The sample keeps equal stacks, and equal waits, once. */
	if (x->stack != y->stack)
		return SF_ORDER((uintptr_t)x->stack, (uintptr_t)y->stack);
	if (x->wait != y->wait)
		return SF_ORDER((uintptr_t)x->wait, (uintptr_t)y->wait);
	return x->task.state != y->task.state ? SF_ORDER(x->task.state, y->task.state) :
						strcmp(x->task.wchan, y->task.wchan);
}

bool sf_threads_wait_alike(const struct sf_thread *one, const struct sf_thread *other)
{
	return alike_order(&one, &other) == 0;
}

static void list_threads(const struct sf_sample *sample, struct sf_thread_order *order)
{
	SF_EACH(thread, sample->threads) {
		const struct sf_thread **slot = SF_PUSH(*order);

		if (slot)
			*slot = thread;
	}
}

void sf_sample_order_alike(const struct sf_sample *sample, struct sf_thread_order *order)
{
	list_threads(sample, order);
	SF_SORT(*order, alike_order);
}

static int cgroup_order(const void *a, const void *b)
{
	const struct sf_thread *x = *(const struct sf_thread *const *)a, *y = *(const struct sf_thread *const *)b;

	return x->cgroup != y->cgroup ? SF_ORDER(x->cgroup - 1, y->cgroup - 1) : SF_ORDER(x->task.tid, y->task.tid);
}

void sf_sample_print(const struct sf_sample *sample, FILE *out)
{
	static const char *const gaps[] = { [SF_STACK_UNREAD] = "(stack not read)\n",
					    [SF_STACK_READ] = "",
					    [SF_STACK_TIMED_OUT] = "(reading the stack blocked)\n",
					    [SF_STACK_DENIED] = "(the stack cannot be read)\n" };
	SF_FREE struct sf_thread_order order = { 0 };
	uint32_t cgroup = UINT32_MAX;

	list_threads(sample, &order);
	SF_SORT(order, cgroup_order);
	SF_EACH(each, order) {
		const struct sf_thread *thread = *each;

		if (thread->cgroup != cgroup) {
			struct sf_path path = { "none of the job's" };

			cgroup = thread->cgroup;
			if (cgroup)
				path = sample->cgroups.at[cgroup - 1];
			fprintf(out, "==== cgroup %s\n\n", sf_plain(path.text));
		}
		fprintf(out, "thread %d process %d state %c wchan %s name %s\n%s%s\n", thread->task.tid,
			thread->task.pid, thread->task.state, thread->task.wchan[0] ? thread->task.wchan : "-",
			thread->task.name, thread->stack, gaps[thread->read]);
	}
}

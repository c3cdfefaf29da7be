/* One sample of a set of threads: state, wchan and kernel stack, within a deadline whatever hangs. */
#ifndef SF_SAMPLE_H
#define SF_SAMPLE_H

#include "lib/kernel/cgroup.h"
#include "lib/kernel/load.h"
#include "lib/kernel/procfs.h"

/* In order of interest. */
enum sf_role {
	SF_ROLE_SUBJECT,   /* what was asked for; in an incident, a user thread of a step that should have ended */
	SF_ROLE_DAEMON,    /* a thread of such a step's slurmstepd */
	SF_ROLE_BYSTANDER, /* in the job's other steps */
	SF_ROLE_ELSEWHERE, /* blocked, outside the job */
};

enum sf_stack_read { SF_STACK_UNREAD, SF_STACK_READ, SF_STACK_TIMED_OUT, SF_STACK_DENIED };

struct sf_thread {
	struct sf_task task;
	enum sf_role role;
	enum sf_stack_read read; /* of the stack */
	uint32_t cgroup;         /* an index into cgroups, plus one; or 0 */
	const char *stack;
	const struct sf_wait *wait; /* or NULL */
	int64_t io_bytes;
};

struct sf_sample {
	struct SF_VEC(struct sf_thread) threads;
	struct sf_paths cgroups;
	double deadline;
	bool cut_short;               /* the deadline came before every thread was listed */
	_Atomic bool unread;          /* a thread is left out that may still be there */
	struct sf_memory_held memory; /* of the job's cgroup */
	struct sf_stack_store *store;
	struct sf_wait_store *waits;
	size_t waits_size;
};

void sf_sample_free(struct sf_sample *sample);

/* These add threads with their state. None of them can block. */
void sf_sample_cgroup(struct sf_sample *sample, const char *dir, enum sf_role role);
void sf_sample_thread(struct sf_sample *sample, pid_t tid, enum sf_role role);
void sf_sample_process(struct sf_sample *sample, pid_t pid, enum sf_role role);
void sf_sample_family(struct sf_sample *sample, pid_t root, enum sf_role role);
/* Reads the wchan that sf_task_is_blocked needs, on a node where threads in state S can be blocked. */
void sf_sample_read_sleepers(struct sf_sample *sample);
/* Adds the node's blocked threads that the sample does not hold yet. */
void sf_sample_blocked(struct sf_sample *sample, enum sf_role role);

/*
 * Reads wchan and stack, blocked threads first, and leaves the threads sorted by id.
 * Leaves alone a stack that is marked SF_STACK_TIMED_OUT. For a thread in state D, and with counters for all, reads
 * task.started and io_bytes too.
 */
void sf_sample_read(struct sf_sample *sample, bool counters);

/* When the first of the subject's blocked processes started, in seconds since boot; or 0. */
double sf_sample_began(const struct sf_sample *sample);
const struct sf_thread *sf_sample_find(const struct sf_sample *sample, pid_t tid);
/* Lists the threads by role, and within a role those that wait alike side by side. */
struct sf_thread_order SF_VEC(const struct sf_thread *);
void sf_sample_order_alike(const struct sf_sample *sample, struct sf_thread_order *order);
bool sf_threads_wait_alike(const struct sf_thread *one, const struct sf_thread *other);
/* Every thread's raw wchan and stack, by cgroup. */
void sf_sample_print(const struct sf_sample *sample, FILE *out);

#endif

/* One sample of a set of threads: state, wchan and kernel stack, within a deadline whatever hangs. */
#ifndef SF_CAPTURE_H
#define SF_CAPTURE_H

#include "lib/kernel/cgroup.h"
#include "lib/kernel/procfs.h"

/* In order of interest. */
enum sf_role {
	SF_SUBJECT,   /* what was asked for; in an incident, a user thread of a step that should have ended */
	SF_DAEMON,    /* a thread of such a step's slurmstepd */
	SF_BYSTANDER, /* in the job's other steps */
	SF_ELSEWHERE, /* blocked, outside the job */
};

enum sf_read { SF_UNREAD, SF_READ, SF_TIMED_OUT, SF_DENIED };

struct sf_thread {
	struct sf_task task;
	enum sf_role role;
	enum sf_read read; /* of the stack */
	uint32_t cgroup;   /* an index into cgroups, plus one; or 0 */
	const char *stack;
	int64_t io_bytes;
	char wchan[64];
};

struct sf_capture {
	struct SF_VEC(struct sf_thread) threads;
	struct sf_paths cgroups;
	double deadline;
	bool cut_short; /* the deadline came before every thread was listed */
	struct sf_stack_store *store;
};

void sf_capture_free(struct sf_capture *capture);

/* These add threads with their state. None of them can block. */
void sf_capture_cgroup(struct sf_capture *capture, const char *dir, enum sf_role role);
void sf_capture_process(struct sf_capture *capture, pid_t pid, enum sf_role role);
void sf_capture_family(struct sf_capture *capture, pid_t root, enum sf_role role);
/* The node's threads in state D that the capture does not hold yet. */
void sf_capture_blocked(struct sf_capture *capture, enum sf_role role);

/*
 * Reads wchan and stack, blocked threads first, and leaves the threads sorted by id.
 * Leaves alone a stack that is marked SF_TIMED_OUT. With counters, reads task.started and io_bytes too.
 */
void sf_capture_read(struct sf_capture *capture, bool counters);

const struct sf_thread *sf_capture_find(const struct sf_capture *capture, pid_t tid);
/* Every thread's raw wchan and stack, by cgroup. */
void sf_capture_print(const struct sf_capture *capture, FILE *out);

#endif

/*
 * The kernel's memory and its list of tasks, through /proc/kcore. Nothing is written. The memory changes while it is
 * read, so any word may be anything: a read that fails gives 0, and every loop has a bound.
 */
#ifndef SF_KCORE_H
#define SF_KCORE_H

#include "lib/kernel/layout.h"

#define SF_STACK_BYTES 65536 /* of the largest kernel stack */

struct sf_kernel_task {
	pid_t tid, pid;
	bool blocked; /* in state D or I */
	uint64_t address, stack, mm;
	uint64_t queue; /* the list of the lock that it waits for, once that is known */
};

/* The part of a sleeping task's kernel stack that is in use, innermost first. */
struct sf_kernel_stack {
	struct sf_kernel_task *task;
	uint64_t address, switches;
	size_t n;
	uint64_t words[SF_STACK_BYTES / 8];
};

struct sf_kcore {
	int fd;
	struct sf_layout at;
	struct SF_VEC(struct sf_segment) segments;
	struct SF_VEC(struct sf_kernel_task) tasks; /* by id */
	struct SF_VEC(struct sf_kernel_task *) by_address;
	struct sf_block *blocks;
	uint64_t generation;
};

/* Fails with a reason that an administrator can read. It takes a tenth of a second or more. */
int sf_kcore_open(struct sf_kcore *kcore, struct sf_err *err);
/* The same for an image in that file, which it takes over. */
int sf_kcore_attach(struct sf_kcore *kcore, int fd, const struct sf_layout *layout, uint64_t init_task,
		    struct sf_err *err);
void sf_kcore_close(struct sf_kcore *kcore);

uint64_t sf_kcore_word(struct sf_kcore *kcore, uint64_t address);
int32_t sf_kcore_int(struct sf_kcore *kcore, uint64_t address);
/* Returns false unless the whole string could be read, and fits. */
bool sf_kcore_text(struct sf_kcore *kcore, uint64_t address, char *text, size_t size);
/* Whether a list_head is there that is linked to others. */
bool sf_kcore_is_linked(struct sf_kcore *kcore, uint64_t entry);

struct sf_kernel_task *sf_kcore_task(const struct sf_kcore *kcore, pid_t tid);
struct sf_kernel_task *sf_kcore_task_at(const struct sf_kcore *kcore, uint64_t address);

/* Fails for a task that runs. Memory that was read before this call is read again when it is next wanted. */
bool sf_kcore_stack(struct sf_kcore *kcore, struct sf_kernel_task *task, struct sf_kernel_stack *stack);
/* Whether the task has slept ever since its stack was read. */
bool sf_kcore_has_slept(struct sf_kcore *kcore, const struct sf_kernel_stack *stack);

#endif

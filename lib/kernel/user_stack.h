/*
 * A thread's registers and stack in user space, copied without stopping the thread. A ptrace stop would make epoll_wait
 * and other calls fail with EINTR. So /proc gives those of a thread that sleeps, and a perf event those of one that
 * runs. All of this needs root, and can block.
 */
#ifndef SF_USER_STACK_H
#define SF_USER_STACK_H

#include "lib/kernel/kcore.h"

/* With its registers, a sample must fit into the 64 KiB of a perf record. */
#define SF_USER_STACK_BYTES 60000

struct sf_user_stack {
	pid_t tid;
	bool was_running;
	uint64_t pc, sp;
	uint32_t known;         /* a bit for each of the registers */
	uint64_t registers[32]; /* by their numbers in DWARF */
	size_t length;
	unsigned char bytes[SF_USER_STACK_BYTES]; /* from sp upwards */
};

/* Whether that user may read the thread's memory, as her debugger could. If so, gives the thread's groups. */
struct sf_groups_of_thread {
	gid_t own, others[1024];
	size_t n;
};
bool sf_thread_is_readable_by(pid_t tid, uid_t user, struct sf_groups_of_thread *groups);

/* Fails unless the thread sleeps throughout. The kernel shows only pc and sp of such a thread. */
bool sf_user_stack_of_sleeper(pid_t tid, struct sf_user_stack *stack);
/* Adds the other registers, which the system call has saved on the kernel stack. */
bool sf_user_stack_add_registers(struct sf_kcore *kcore, struct sf_user_stack *stack);

/* A perf event that has the kernel make the copy the next time that the thread runs. Starts zeroed. */
struct sf_stack_request {
	int fd;
	void *ring;
};

bool sf_stack_request_open(pid_t tid, struct sf_stack_request *request);
/* Returns false while there is no copy yet. */
bool sf_stack_request_take(const struct sf_stack_request *request, pid_t tid, struct sf_user_stack *stack);
void sf_stack_request_close(struct sf_stack_request *request);

/*
 * Has the processor note whether the thread reaches that address. It is a hardware breakpoint that only counts, and
 * that turns itself off at its first hit or when the descriptor is closed. Returns the descriptor, or -1.
 */
int sf_address_watch(pid_t tid, uint64_t address);
bool sf_address_was_reached(int watch);

#endif

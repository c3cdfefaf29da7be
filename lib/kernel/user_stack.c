#include "lib/kernel/user_stack.h"

#include "lib/kernel/procfs.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define RING_BYTES 65536
#define SAMPLE_AFTER_NS 100000

/* The registers that unwinding needs, in perf's order. saved is the place in struct pt_regs, in words from pc. */
static const struct known_register {
	int perf, dwarf, saved;
} known_registers[] = {
#if defined(__x86_64__)
#define SP 7
#define PC 16
#define BREAKPOINT_BYTES 8
	{ 1, 3, -11 },   { 6, 6, -12 },   { 7, SP, 3 },    { 8, PC, 0 },
	{ 20, 12, -13 }, { 21, 13, -14 }, { 22, 14, -15 }, { 23, 15, -16 },
#elif defined(__aarch64__)
#define SP 31
#define PC 32
#define BREAKPOINT_BYTES 4
	{ 19, 19, -13 }, { 20, 20, -12 }, { 29, 29, -3 }, { 30, 30, -2 }, { 31, SP, -1 }, { 32, PC, 0 },
#else
/* Other processors get no stacks. */
#define SP (-1)
#define PC (-2)
#define BREAKPOINT_BYTES 0
	{ 0, 0, 0 },
#endif
};
#define EACH_REGISTER(one) \
	for (const struct known_register *one = known_registers; one < known_registers + SF_LEN(known_registers); one++)

/* The real, effective, saved and filesystem id on that line of a status, if they are the same; or -1. */
static int64_t only_id(const char *status, const char *key)
{
	const char *line = sf_field(status, key);
	int64_t ids[4];

	return line && sf_read_numbers(line, ids, 4) == 4 && ids[0] == ids[1] && ids[0] == ids[2] && ids[0] == ids[3] ?
		       ids[0] :
		       -1;
}

/* A program can change its group to one that the user does not have, but cannot add that to its other groups. */
static bool read_groups(const char *status, struct sf_groups_of_thread *groups)
{
	const char *line = sf_field(status, "Groups:");
	int64_t own = only_id(status, "Gid:"), ids[SF_LEN(groups->others)];
	bool is_users = false;

	groups->own = (gid_t)own;
	groups->n = line ? sf_read_numbers(line, ids, SF_LEN(ids)) : 0;
	for (size_t i = 0; i < groups->n; i++) {
		groups->others[i] = (gid_t)ids[i];
		is_users |= ids[i] == own;
	}
	return own >= 0 && (is_users || !groups->n);
}

/* A user has every capability in a user namespace that she has made, as for a container. */
static bool has_only_users_powers(pid_t tid, const char *status, uid_t user)
{
	const char *capabilities = sf_field(status, "CapPrm:");
	char path[SF_PATH];
	uid_t maker;

	if (user == 0 || (capabilities && strtoull(capabilities, NULL, 16) == 0))
		return true;
	SF_SET(path, "%s/%d/ns/user", sf_roots.proc, tid);

	SF_CLOSE int namespace = open(path, O_RDONLY | O_CLOEXEC);

	return ioctl(namespace, NS_GET_OWNER_UID, &maker) == 0 && maker == user;
}

/* These are the kernel's own conditions for ptrace. It gives the files of a process that is not dumpable to root. */
bool sf_thread_is_readable_by(pid_t tid, uid_t user, struct sf_groups_of_thread *groups)
{
	char status[32768], path[SF_PATH];
	struct sf_groups_of_thread found;
	struct stat about;

	SF_SET(path, "%s/%d/mem", sf_roots.proc, tid);
	if (sf_task_read(tid, "status", status, sizeof(status)) <= 0 || stat(path, &about) < 0 ||
	    about.st_uid != user || only_id(status, "Uid:") != user || !read_groups(status, &found) ||
	    !has_only_users_powers(tid, status, user))
		return false;
	if (groups)
		*groups = found;
	return true;
}

static void set_register(struct sf_user_stack *stack, int dwarf, uint64_t value)
{
	if (dwarf == PC) {
		stack->pc = value;
		return;
	}
	stack->sp = dwarf == SP ? value : stack->sp;
	stack->registers[dwarf & 31] = value;
	stack->known |= 1U << (dwarf & 31);
}

static void begin(struct sf_user_stack *stack, pid_t tid, bool running)
{
	memset(stack, 0, offsetof(struct sf_user_stack, bytes));
	stack->tid = tid;
	stack->was_running = running;
}

/* The line ends with sp and pc, unless it is "running". */
bool sf_user_stack_of_sleeper(pid_t tid, struct sf_user_stack *stack)
{
	char line[256], *pc, *sp;
	struct sf_task before, after;

	if (!BREAKPOINT_BYTES || !sf_task_status(tid, &before) || before.state == 'R' ||
	    sf_task_read(tid, "syscall", line, sizeof(line)) <= 0 || !(pc = strrchr(line, ' ')) ||
	    !(sp = memrchr(line, ' ', (size_t)(pc - line))))
		return false;
	begin(stack, tid, false);
	set_register(stack, SP, strtoull(sp, NULL, 16));
	set_register(stack, PC, strtoull(pc, NULL, 16));

	/* Unlike /proc/PID/mem, this stops at a guard page and at a device's memory. */
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is in another process */
	const struct iovec from = { (void *)(uintptr_t)stack->sp, sizeof(stack->bytes) };
	ssize_t length = process_vm_readv(tid, &(struct iovec){ stack->bytes, sizeof(stack->bytes) }, 1, &from, 1, 0);

	stack->length = (size_t)SF_MAX(length, 0);
	return length > 0 && sf_task_status(tid, &after) && after.state != 'R' && after.switches == before.switches;
}

bool sf_user_stack_add_registers(struct sf_kcore *kcore, struct sf_user_stack *stack)
{
	static struct sf_kernel_stack kernel;
	struct sf_kernel_task *task = sf_kcore_task(kcore, stack->tid);

	if (!task || !sf_kcore_stack(kcore, task, &kernel))
		return false;
	for (size_t at = kernel.n - SF_MIN(kernel.n, 4); at >= 32; at--) {
		const uint64_t *pc = kernel.words + at;
		bool fits = *pc == stack->pc;

		EACH_REGISTER(one)
			fits = fits && (one->dwarf != SP || pc[one->saved] == stack->sp);
		if (!fits)
			continue;
		EACH_REGISTER(one)
			set_register(stack, one->dwarf, pc[one->saved]);
		return true;
	}
	return false;
}

static int open_event(struct perf_event_attr event, pid_t tid)
{
	event.size = sizeof(event);
	event.disabled = 1;
	return BREAKPOINT_BYTES ? (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC) : -1;
}

static bool enable_once(int event)
{
	return ioctl(event, PERF_EVENT_IOC_REFRESH, 1) == 0;
}

static size_t mapped_bytes(void)
{
	size_t page = (size_t)getpagesize();

	return page + SF_MAX(page, RING_BYTES);
}

bool sf_stack_request_open(pid_t tid, struct sf_stack_request *request)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = SAMPLE_AFTER_NS,
					 .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
					 .sample_stack_user = SF_USER_STACK_BYTES };

	EACH_REGISTER(one)
		event.sample_regs_user |= 1ULL << one->perf;
	request->fd = open_event(event, tid);
	request->ring = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, request->fd, 0);
	if (request->ring == MAP_FAILED) {
		sf_cleanup_close(&request->fd);
		request->ring = NULL;
	}
	return request->ring && enable_once(request->fd);
}

/* After its header a sample has the ABI, the registers, the room for the stack, that room, and how much of it is used.
 */
static bool take_sample(const uint64_t *words, pid_t tid, struct sf_user_stack *stack)
{
	if (*words++ != PERF_SAMPLE_REGS_ABI_64)
		return false;
	begin(stack, tid, true);
	EACH_REGISTER(one)
		set_register(stack, one->dwarf, *words++);

	uint64_t room = *words++;

	stack->length = room && room <= sizeof(stack->bytes) ? SF_MIN(words[room / 8], room) : 0;
	memcpy(stack->bytes, words, stack->length);
	return true;
}

bool sf_stack_request_take(const struct sf_stack_request *request, pid_t tid, struct sf_user_stack *stack)
{
	const struct perf_event_mmap_page *page = request->ring;
	uint64_t end = page ? __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) : 0;

	/* Nothing is ever taken out of the ring, so it does not wrap. */
	for (uint64_t at = 0; at < end;) {
		const struct perf_event_header *record = (const void *)((const char *)page + getpagesize() + at);

		if (record->type == PERF_RECORD_SAMPLE)
			return take_sample((const uint64_t *)(record + 1), tid, stack);
		at += SF_MAX(record->size, sizeof(*record));
	}
	return false;
}

void sf_stack_request_close(struct sf_stack_request *request)
{
	if (!request->ring)
		return;
	munmap(request->ring, mapped_bytes());
	close(request->fd);
	request->ring = NULL;
}

int sf_address_watch(pid_t tid, uint64_t address)
{
	int watch = open_event((struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
							 .bp_type = HW_BREAKPOINT_X,
							 .bp_addr = address,
							 .bp_len = BREAKPOINT_BYTES,
							 .sample_period = 1,
							 .exclude_kernel = 1,
							 .exclude_hv = 1 },
			       tid);

	if (watch < 0 || enable_once(watch))
		return watch;
	close(watch);
	return -1;
}

bool sf_address_was_reached(int watch)
{
	uint64_t hits;

	return read(watch, &hits, sizeof(hits)) == sizeof(hits) && hits;
}

#include "lib/ranks/stacks.h"

#include "lib/base/child.h"
#include "lib/ranks/unwinder.h"
#include "lib/slurm/stepd.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#define SAMPLES 4
#define TOTAL_SECONDS 25
#define BLOCKED_SECONDS 8
/* For a thread to get a CPU. */
#define COPY_SECONDS 1.5
#define COPY_PAUSE 0.01
#define MAPS_BYTES (16 << 20)
/* Yama's ptrace_scope from which a user may not trace her own programs. */
#define ADMINISTRATORS_ONLY 2

struct thread {
	struct sf_followed_stack *stack;
	bool due;
	int64_t switches; /* when it was last copied asleep, or -1 */
	int watch;
	struct sf_stack_request request;
};

struct following {
	uid_t owner;
	bool read_kernel, kcore_tried, kcore_is_open;
	struct sf_followed_stack *stacks;
	size_t count;
	struct SF_VEC(struct thread) threads;
	struct sf_unwinder unwinder;
	struct sf_kcore kcore;
	struct sf_user_stack copy;
	struct sf_unwound frames;
	struct sf_err trouble;
};

/* The index of the first frame that has one of those names, or n. */
static uint32_t find_frame(const struct sf_unwound *frames, const char *names)
{
	uint32_t i = 0;

	while (i < frames->n && !sf_matches(names, frames->at[i].function))
		i++;
	return i;
}

static bool is_whole(const struct sf_unwound *frames, const struct sf_followed_stack *stack)
{
	return frames->n == SF_MOST_USER_FRAMES || find_frame(frames, "__libc_start_main* _start") < frames->n ||
	       (stack->tid != stack->pid && frames->n > 2 && sf_starts(frames->at[frames->n - 1].file, "libc.so"));
}

/* A sleeper's pc and sp are not enough where a function finds its frame through another register. */
static bool unwind(struct following *following, const struct sf_followed_stack *stack)
{
	bool unwound = sf_unwind(&following->unwinder, &following->copy, &following->frames);

	if (!unwound || is_whole(&following->frames, stack) || following->copy.was_running || !following->read_kernel)
		return unwound;
	if (!following->kcore_tried)
		following->kcore_is_open = sf_kcore_open(&following->kcore, NULL) == 0;
	following->kcore_tried = true;
	return !following->kcore_is_open || !sf_user_stack_add_registers(&following->kcore, &following->copy) ||
	       sf_unwind(&following->unwinder, &following->copy, &following->frames);
}

/* A stack can be larger than its copy. The library's frames would be among the inner ones that the copy has. */
static bool shows_any_call(const struct following *following, const struct sf_followed_stack *stack)
{
	return is_whole(&following->frames, stack) ||
	       (following->copy.length == sizeof(following->copy.bytes) &&
		__builtin_popcount(following->copy.known) > 1 && !following->unwinder.failures);
}

/* Leaves out libc's frames around main. */
static void list_frames(const struct sf_unwound *frames, char *text, size_t size)
{
	uint32_t end = find_frame(frames, "__libc_start_* _start");
	size_t used = 0;

	while (end > 1 && end < frames->n && sf_starts(frames->at[end - 1].function, "libc.so"))
		end--;
	for (uint32_t i = 0; i < end && sf_format(text + used, size - used, "%s\n", frames->at[i].function); i++)
		used += strlen(text + used);
	text[used] = '\0';
}

/* The program's call is the library's outermost frame. */
static enum sf_call_kind find_call(const struct sf_unwound *frames, uint32_t *call)
{
	for (*call = frames->n; (*call)--;)
		if (sf_is_library_frame(frames->at[*call].function, frames->at[*call].file))
			return sf_call_kind_of(frames->at[*call].function);
	*call = 0;
	return SF_CALL_OWN;
}

static int64_t count_frames(const char *frames, const char *end)
{
	int64_t count = 0;

	for (; frames < end; frames++)
		count += *frames == '\n';
	return count;
}

static int64_t place_of(const char *frames)
{
	return (uint32_t)sf_hash(frames, (size_t)(sf_frames_after(frames, 2) - frames));
}

static void take_first(struct thread *thread, const struct sf_unwound *frames, enum sf_call_kind kind, uint32_t call)
{
	struct sf_followed_stack *stack = thread->stack;

	list_frames(frames, stack->frames, sizeof(stack->frames));
	stack->kind = kind;
	stack->call = call;
	stack->place = place_of(sf_frames_after(stack->frames, call));
	if (kind == SF_CALL_WAITS && call + 1 < frames->n && !stack->blocked)
		thread->watch = sf_address_watch(stack->tid, frames->at[call + 1].pc);
	stack->watched = thread->watch >= 0;
}

static void take_later(struct sf_followed_stack *stack, const struct sf_unwound *frames, enum sf_call_kind kind)
{
	char text[sizeof(stack->frames)];

	list_frames(frames, text, sizeof(text));

	const char *common = sf_frames_in_common(stack->frames, text);

	stack->moved |= (kind == SF_CALL_WAITS) != (stack->kind == SF_CALL_WAITS);
	stack->kind = SF_MAX(stack->kind, kind);
	/* Stacks that were cut at different depths have no outer frame in common. */
	if (!*common)
		return;
	stack->call = SF_MAX(stack->call - count_frames(stack->frames, common), 0);
	memmove(stack->frames, common, strlen(common) + 1);
}

static pid_t busiest_other_thread(pid_t pid)
{
	SF_FREE struct sf_pids tids = { 0 };
	pid_t busiest = pid;
	double most = -1;

	sf_proc_threads(pid, &tids);
	SF_EACH(tid, tids) {
		double used = *tid == pid ? -1 : sf_thread_cpu(pid, *tid);

		busiest = used > most ? *tid : busiest;
		most = SF_MAX(most, used);
	}
	return busiest;
}

static void take_copy(struct following *following, struct thread *thread)
{
	struct sf_followed_stack *stack = thread->stack;
	const struct sf_unwound *frames = &following->frames;
	uint32_t call;

	thread->due = false;
	sf_stack_request_close(&thread->request);
	/* It may have started a set-uid program since the last look. */
	if (!sf_thread_is_readable_by(stack->tid, following->owner, &following->unwinder.setup.groups) ||
	    !unwind(following, stack))
		return;

	enum sf_call_kind kind = find_call(frames, &call);
	bool joins = !kind && find_frame(frames, "pthread_join __pthread_clockjoin* std::thread::join") < frames->n;

	if (joins && stack->tid == stack->pid && (stack->tid = busiest_other_thread(stack->pid)) != stack->pid) {
		thread->due = true;
		return;
	}
	if (!stack->whole && !stack->kind)
		take_first(thread, frames, kind, call);
	else if (kind || shows_any_call(following, stack))
		take_later(stack, frames, kind);
	stack->whole |= shows_any_call(following, stack);
	stack->samples++;
	stack->running += following->copy.was_running;
}

/* Returns whether the thread is still due. */
static bool try_copy(struct following *following, struct thread *thread)
{
	const pid_t tid = thread->stack->tid;
	struct sf_task task;

	if (!thread->due)
		return false;
	if (sf_stack_request_take(&thread->request, tid, &following->copy)) {
		take_copy(following, thread);
	} else if (!sf_task_status(tid, &task) || task.tracer) {
		thread->due = false;
	} else if (task.state != 'R' && task.switches == thread->switches && thread->stack->samples) {
		thread->stack->samples++;
		thread->due = false;
	} else if (!sf_thread_is_readable_by(tid, following->owner, NULL)) {
		thread->due = sf_fail(&following->trouble, "the owner may not trace some of the processes") == 0;
	} else if (sf_user_stack_of_sleeper(tid, &following->copy)) {
		thread->switches = task.switches;
		take_copy(following, thread);
	} else if (!thread->request.ring && !sf_stack_request_open(tid, &thread->request)) {
		thread->due =
			sf_fail(&following->trouble, "cannot sample a running thread with perf_event_open: %m") == 0;
	}
	return thread->due;
}

static void sample_all(struct following *following, bool blocked)
{
	SF_EACH(thread, following->threads) {
		thread->stack->moved |= thread->watch >= 0 && sf_address_was_reached(thread->watch);
		thread->due = thread->stack->blocked == blocked && !thread->stack->moved;
	}
	for (int tries = 0, due = 1; due && tries < COPY_SECONDS / COPY_PAUSE; tries++) {
		sf_sleep(tries ? COPY_PAUSE : 0);
		due = 0;
		SF_EACH(thread, following->threads)
			due += try_copy(following, thread);
	}
	SF_EACH(thread, following->threads)
		sf_stack_request_close(&thread->request);
}

static bool maps_library(pid_t pid)
{
	SF_FREE struct sf_buf maps = { 0 };
	char name[32];

	SF_SET(name, "%d/maps", pid);
	sf_file_load(sf_roots.proc, name, MAPS_BYTES, &maps, NULL);
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
		if (sf_is_rank_library(line))
			return true;
	return false;
}

static void list_threads(struct following *following)
{
	following->unwinder.setup.uid = following->owner;
	for (struct sf_followed_stack *stack = following->stacks; stack < following->stacks + following->count;
	     stack++) {
		if (!stack->pid || !SF_GROW(following->threads))
			continue;
		stack->tid = stack->pid;
		SF_LAST(following->threads) = (struct thread){ stack, .switches = -1, .watch = -1 };
	}
}

static int follow(void *data, struct sf_err *err)
{
	struct following *following = data;
	const rlim_t files = 3UL * SF_MOST_RANKS_OF_NODE;

	prctl(PR_SET_NAME, "stepfence-stack");
	if (sf_file_number(sf_roots.proc, "sys/kernel/yama/ptrace_scope") >= ADMINISTRATORS_ONLY && following->owner)
		return sf_fail(err, "kernel.yama.ptrace_scope lets no user trace a process");
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files, files });
	list_threads(following);
	sample_all(following, false);
	for (int i = 1; i < SAMPLES; i++) {
		sf_sleep(SF_WATCH_SECONDS / (SAMPLES - 1));
		sample_all(following, false);
	}
	sf_child_allow(BLOCKED_SECONDS);
	SF_EACH(thread, following->threads)
		if (!thread->stack->blocked && !thread->stack->whole &&
		    sf_thread_is_readable_by(thread->stack->pid, following->owner, NULL))
			thread->stack->maps_library = maps_library(thread->stack->pid);
	sample_all(following, true);
	*err = following->unwinder.trouble.text[0] ? following->unwinder.trouble : following->trouble;
	return err->text[0] ? -1 : 0;
}

int sf_stacks_follow(uid_t owner, bool read_kernel, struct sf_followed_stack *stacks, size_t count, struct sf_err *err)
{
	SF_FREE struct following *following = calloc(1, sizeof(*following));

	if (!following)
		return sf_fail(err, "no memory");
	following->owner = owner;
	following->read_kernel = read_kernel;
	following->stacks = stacks;
	following->count = count;
	return sf_child_run(SF_POOL_RANKS, TOTAL_SECONDS, follow, following, 0, err);
}

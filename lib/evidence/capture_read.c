/*
 * Reading stacks. A read waits for a process that is stuck inside exec, so a child does the reading, into memory
 * that it shares with us. When it stalls we abandon it, skip that process, and go on with another child.
 */
#include "lib/evidence/capture.h"

#include "lib/base/child.h"

#include <errno.h>

#define TEXT_BYTES (16U << 20)
#define STACK_BYTES 8192
#define BUCKETS 65536
#define PATIENCE 0.7
#define MOST_ABANDONED 3

struct result {
	enum sf_read read;
	uint32_t stack; /* an offset into text */
	int64_t started, io_bytes;
};

/* Equal stacks are kept once, so memory follows the number of different ones. */
struct sf_stack_store {
	size_t size;
	volatile size_t next; /* the thread being read */
	uint32_t used, kept, buckets[BUCKETS];
	char text[TEXT_BYTES];
	struct result results[];
};

struct reading {
	struct sf_capture *capture;
	bool counters;
};

void sf_capture_free(struct sf_capture *capture)
{
	if (capture->store)
		sf_shared_free(capture->store, capture->store->size);
	free(capture->threads.at);
	free(capture->cgroups.at);
	*capture = (struct sf_capture){ 0 };
}

/* Returns 0, the offset of an empty string, when the store is full. */
static uint32_t keep(struct sf_stack_store *store, const char *text, size_t length)
{
	uint32_t bucket = (uint32_t)(sf_hash(text, length) % BUCKETS);

	for (; store->buckets[bucket]; bucket = (bucket + 1) % BUCKETS)
		if (strcmp(store->text + store->buckets[bucket], text) == 0)
			return store->buckets[bucket];
	if (store->kept >= BUCKETS / 2 || store->used + length + 2 > TEXT_BYTES)
		return 0;

	uint32_t offset = store->used + 1;

	memcpy(store->text + offset, text, length + 1);
	store->used = offset + (uint32_t)length;
	store->kept++;
	store->buckets[bucket] = offset;
	return offset;
}

static void read_counters(pid_t tid, struct result *result)
{
	struct sf_task task;
	char name[48], text[512];

	if (sf_task_stat(tid, &task))
		result->started = task.started;
	SF_SET(name, "task/%d/io", tid);
	if (sf_task_read(tid, name, text, sizeof(text)) > 0)
		result->io_bytes = sf_field_number(text, "rchar:") + sf_field_number(text, "wchar:") +
				   sf_field_number(text, "read_bytes:");
}

static int read_stacks(void *data, struct sf_err *err)
{
	const struct reading *reading = data;
	struct sf_stack_store *store = reading->capture->store;
	char text[STACK_BYTES];

	(void)err;
	for (; store->next < reading->capture->threads.n; store->next++) {
		pid_t tid = reading->capture->threads.at[store->next].task.tid;
		struct result *result = &store->results[store->next];

		if (result->read != SF_UNREAD)
			continue;

		ssize_t length = sf_task_read(tid, "stack", text, sizeof(text));
		bool denied = length < 0 && (errno == EACCES || errno == EPERM || sf_proc_alive(tid));

		if (reading->counters)
			read_counters(tid, result);
		if (length > 0)
			result->stack = keep(store, text, (size_t)length);
		result->read = denied ? SF_DENIED : length > 0 && !result->stack ? SF_UNREAD : SF_READ;
	}
	return 0;
}

static void skip_process(struct sf_capture *capture, pid_t pid)
{
	for (size_t i = capture->store->next; i < capture->threads.n; i++)
		if (capture->threads.at[i].task.pid == pid)
			capture->store->results[i].read = SF_TIMED_OUT;
}

static int urgency(const struct sf_thread *thread)
{
	bool resting = (thread->task.state == 'S' || thread->task.state == 'I') && !thread->task.dying;

	return (int)thread->role + (resting ? 4 : 0);
}

static int urgent_first(const void *a, const void *b)
{
	return urgency(a) != urgency(b) ? SF_ORDER(urgency(a), urgency(b)) : sf_pid_order(a, b);
}

void sf_capture_read(struct sf_capture *capture, bool counters)
{
	size_t size = sizeof(*capture->store) + capture->threads.n * sizeof(struct result);
	struct reading reading = { capture, counters };
	struct sf_stack_store *store = sf_shared_new(size);

	/* Listing may have used up the time, and the first stacks are worth a little more. */
	capture->deadline = SF_MAX(capture->deadline, sf_now() + 0.5);
	capture->store = store;
	SF_SORT(capture->threads, urgent_first);
	if (store)
		store->size = size;
	for (size_t i = 0; store && i < capture->threads.n; i++)
		store->results[i].read = capture->threads.at[i].read;
	for (int abandoned = 0; store && store->next < capture->threads.n && abandoned < MOST_ABANDONED; abandoned++) {
		double left = capture->deadline - sf_now();

		if (left <= 0 ||
		    sf_child_run_watched(SF_POOL_PROC, left, &store->next, PATIENCE, read_stacks, &reading, NULL) == 0)
			break;
		if (errno != ETIMEDOUT || store->next >= capture->threads.n || sf_now() >= capture->deadline)
			break;
		skip_process(capture, capture->threads.at[store->next].task.pid);
	}

	double last_call = capture->deadline + 0.5;

	for (size_t i = 0; i < capture->threads.n; i++) {
		struct sf_thread *thread = &capture->threads.at[i];

		if (sf_now() < last_call)
			sf_task_read(thread->task.tid, "wchan", thread->wchan, sizeof(thread->wchan));
		/* "0" stands for a running thread, or for no permission. */
		*(thread->wchan[0] == '0' ? thread->wchan : strchrnul(thread->wchan, '.')) = '\0';
		if (!store)
			continue;
		thread->read = store->results[i].read;
		thread->stack = store->text + store->results[i].stack;
		thread->task.started = store->results[i].started;
		thread->io_bytes = store->results[i].io_bytes;
	}
	SF_SORT(capture->threads, sf_pid_order);
}

/*
 * Reading stacks. A read waits for a process that is stuck inside exec, so a child does the reading, into memory
 * that it shares with us. When it stalls we abandon it, skip that process, and go on with another child.
 */
#include "lib/evidence/sample.h"

#include "lib/base/child.h"
#include "lib/evidence/stack.h"

#include <errno.h>

#define TEXT_BYTES (16U << 20)
#define STACK_BYTES 8192
#define BUCKETS 65536
#define PATIENCE 0.7
#define MOST_ABANDONED 3

struct result {
	enum sf_stack_read read;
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
	struct sf_sample *sample;
	bool counters;
};

void sf_sample_free(struct sf_sample *sample)
{
	if (sample->store)
		sf_shared_free(sample->store, sample->store->size);
	sf_shared_free(sample->waits, sample->waits_size);
	free(sample->threads.at);
	free(sample->cgroups.at);
	*sample = (struct sf_sample){ 0 };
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
	struct sf_stack_store *store = reading->sample->store;
	char text[STACK_BYTES];

	(void)err;
	for (; store->next < reading->sample->threads.n; store->next++) {
		pid_t tid = reading->sample->threads.at[store->next].task.tid;
		struct result *result = &store->results[store->next];

		if (result->read != SF_STACK_UNREAD)
			continue;

		ssize_t length = sf_task_read(tid, "stack", text, sizeof(text));
		bool denied = length < 0 && (errno == EACCES || errno == EPERM || sf_proc_alive(tid));

		if (reading->counters || reading->sample->threads.at[store->next].task.state == 'D')
			read_counters(tid, result);
		if (length > 0)
			result->stack = keep(store, text, (size_t)length);
		result->read = denied                       ? SF_STACK_DENIED :
			       length > 0 && !result->stack ? SF_STACK_UNREAD :
							      SF_STACK_READ;
	}
	return 0;
}

static void skip_process(struct sf_sample *sample, pid_t pid)
{
	for (size_t i = sample->store->next; i < sample->threads.n; i++)
		if (sample->threads.at[i].task.pid == pid)
			sample->store->results[i].read = SF_STACK_TIMED_OUT;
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

/* The kernel makes wchan from the stack's innermost frame, so the file is read only where there is no stack. */
static void find_wchan(struct sf_thread *thread, bool time_to_read)
{
	struct sf_frame frame;

	if (thread->task.state == 'R')
		return;
	if (sf_stack_innermost(thread->stack, &frame))
		SF_SET(thread->wchan, "%s", frame.symbol);
	else if (time_to_read)
		sf_task_read(thread->task.tid, "wchan", thread->wchan, sizeof(thread->wchan));
	/* "0" stands for a running thread, or for no permission. */
	*(thread->wchan[0] == '0' ? thread->wchan : strchrnul(thread->wchan, '.')) = '\0';
}

void sf_sample_read(struct sf_sample *sample, bool counters)
{
	size_t size = sizeof(*sample->store) + sample->threads.n * sizeof(struct result);
	struct reading reading = { sample, counters };
	struct sf_stack_store *store = sf_shared_new(size);

	/* Listing may have used up the time, and the first stacks are worth a little more. */
	sample->deadline = SF_MAX(sample->deadline, sf_now() + 0.5);
	sample->store = store;
	SF_SORT(sample->threads, urgent_first);
	if (store)
		store->size = size;
	for (size_t i = 0; store && i < sample->threads.n; i++)
		store->results[i].read = sample->threads.at[i].read;
	for (int abandoned = 0; store && store->next < sample->threads.n && abandoned < MOST_ABANDONED; abandoned++) {
		double left = sample->deadline - sf_now();

		if (left <= 0 ||
		    sf_child_run_watched(SF_POOL_PROC, left, &store->next, PATIENCE, read_stacks, &reading, NULL) == 0)
			break;
		if (errno != ETIMEDOUT || store->next >= sample->threads.n || sf_now() >= sample->deadline)
			break;
		skip_process(sample, sample->threads.at[store->next].task.pid);
	}

	double last_call = sample->deadline + 0.5;

	for (size_t i = 0; i < sample->threads.n; i++) {
		struct sf_thread *thread = &sample->threads.at[i];

		if (store) {
			thread->read = store->results[i].read;
			thread->stack = store->text + store->results[i].stack;
			thread->task.started = store->results[i].started;
			thread->io_bytes = store->results[i].io_bytes;
		}
		if (i && thread->stack[0] && thread->stack == thread[-1].stack &&
		    thread->task.state == thread[-1].task.state)
			memcpy(thread->wchan, thread[-1].wchan, sizeof(thread->wchan));
		else
			find_wchan(thread, sf_now() < last_call);
	}
	SF_SORT(sample->threads, sf_pid_order);
}

/*
 * Reading stacks. A read waits for a process that is stuck inside exec, so a child does the reading, into memory
 * that it shares with us. When it stalls we abandon it, skip that process, and go on with another child.
 */
#include "lib/evidence/sample.h"

#include "lib/base/child.h"
#include "lib/kernel/stack.h"

#include <errno.h>
#include <stdatomic.h>

#define TEXT_BYTES (16U << 20)
#define STACK_BYTES 8192
#define BUCKETS 65536
#define PATIENCE 0.7
#define WCHAN_SECONDS 1

struct result {
	enum sf_stack_read read;
	uint32_t stack; /* an offset into text */
	int64_t started, io_bytes;
};

/* Equal stacks are kept once, so memory follows the number of different ones. */
struct sf_stack_store {
	size_t size;
	_Atomic uint32_t used, kept, buckets[BUCKETS];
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

/* Returns 0, the offset of an empty string, when the store is full. Takes no lock, because a reader may be killed. */
static uint32_t keep(struct sf_stack_store *store, const char *text, size_t length)
{
	uint32_t offset = 0;

	for (uint32_t bucket = (uint32_t)(sf_hash(text, length) % BUCKETS);; bucket = (bucket + 1) % BUCKETS) {
		uint32_t other = store->buckets[bucket];

		if (!other && !offset) {
			if (store->kept++ >= BUCKETS / 2 || store->used + 2 * STACK_BYTES + 2 > TEXT_BYTES)
				return 0;
			offset = atomic_fetch_add(&store->used, (uint32_t)length + 1) + 1;
			memcpy(store->text + offset, text, length + 1);
		}
		if (!other && atomic_compare_exchange_strong(&store->buckets[bucket], &other, offset))
			return offset;
		if (strcmp(store->text + other, text) == 0)
			return other;
	}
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

static void read_stack(size_t index, void *data)
{
	const struct reading *reading = data;
	const struct sf_task *task = &reading->sample->threads.at[index].task;
	struct result *result = &reading->sample->store->results[index];
	char text[STACK_BYTES];

	if (result->read != SF_STACK_UNREAD)
		return;

	ssize_t length = sf_task_read(task->tid, "stack", text, sizeof(text));
	bool denied = length < 0 && (errno == EACCES || errno == EPERM || sf_proc_alive(task->tid));

	if (reading->counters || task->state == 'D')
		read_counters(task->tid, result);
	if (length > 0)
		result->stack = keep(reading->sample->store, text, (size_t)length);
	result->read = denied ? SF_STACK_DENIED : length > 0 && !result->stack ? SF_STACK_UNREAD : SF_STACK_READ;
}

static void skip_process(size_t stalled, void *data)
{
	struct sf_sample *sample = ((const struct reading *)data)->sample;

	for (size_t i = stalled; i < sample->threads.n; i++)
		if (sample->threads.at[i].task.pid == sample->threads.at[stalled].task.pid &&
		    !sample->store->results[i].read)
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
static void find_wchans(struct sf_sample *sample)
{
	const char *parsed = "";
	struct sf_frame frame = { 0 };

	SF_EACH(thread, sample->threads) {
		if (thread->stack != parsed && !sf_stack_innermost(parsed = thread->stack, &frame))
			frame.symbol[0] = '\0';
		if (thread->task.state != 'R' && frame.symbol[0])
			memcpy(thread->task.wchan, frame.symbol, sizeof(thread->task.wchan) - 1);
	}
	sf_wchans_read(sample->threads.at, sample->threads.n, sizeof(struct sf_thread), SF_NOT_RUNNING, WCHAN_SECONDS);
	/* "0" stands for a running thread, or for no permission. */
	SF_EACH(thread, sample->threads)
		if (thread->task.wchan[0] == '0')
			thread->task.wchan[0] = '\0';
}

void sf_sample_read(struct sf_sample *sample, bool counters)
{
	size_t size = sizeof(*sample->store) + sample->threads.n * sizeof(struct result);
	struct sf_stack_store *store = sf_shared_new(size);

	/* Listing may have used up the time, and the first stacks are worth a little more. */
	sample->deadline = SF_MAX(sample->deadline, sf_now() + 0.5);
	sample->store = store;
	SF_SORT(sample->threads, urgent_first);
	if (store)
		store->size = size;
	for (size_t i = 0; store && i < sample->threads.n; i++)
		store->results[i].read = sample->threads.at[i].read;
	if (store)
		sf_child_read_each(SF_POOL_PROC,
				   &(struct sf_child_reads){ sample->threads.n, sample->deadline, PATIENCE, read_stack,
							     skip_process, &(struct reading){ sample, counters } });
	for (size_t i = 0; store && i < sample->threads.n; i++) {
		struct sf_thread *thread = &sample->threads.at[i];

		thread->read = store->results[i].read;
		thread->stack = store->text + store->results[i].stack;
		thread->task.started = store->results[i].started;
		thread->io_bytes = store->results[i].io_bytes;
	}
	find_wchans(sample);
	SF_SORT(sample->threads, sf_pid_order);
}

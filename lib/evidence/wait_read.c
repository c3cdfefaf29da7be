/* Children do the reading, into memory that they share with us, so what they have found outlasts their deadline. */
#include "lib/evidence/wait_read.h"

#include "lib/base/child.h"
#include "lib/evidence/groups.h"
#include "lib/evidence/wait.h"
#include "lib/jobs/job.h"
#include "lib/kernel/kcore_wait.h"

/* Past MOST_FILES different waits, a thread's file is left out, so that the rest of the room lasts. */
#define MOST_FILES 400
#define MOST_WAITS 500
#define MOST_GUESSES 256
#define UNMOUNTED UINT16_MAX
#define PROC_SECONDS 1.0

struct sf_wait_store {
	volatile size_t n;
	bool files_left_out, locks_hidden;
	uint64_t hashes[MOST_WAITS];
	struct sf_wait waits[MOST_WAITS];
	uint16_t of_thread[]; /* an index into waits, plus one; or 0; or UNMOUNTED */
};

struct blocked {
	size_t thread;
	struct sf_diagnosis diagnosis;
};

struct reading {
	const struct sf_sample *sample;
	const struct sf_wait_search *search;
	struct SF_VEC(struct blocked) blocked; /* in order of interest */
	struct sf_wait_store *store;
	/* The child's own. */
	struct sf_kcore kcore;
	struct sf_mount_tables tables;
	struct sf_wait wait;
	bool unmounted; /* as the kernel has last said */
};

static const struct sf_wait *wait_of(const struct sf_wait_store *store, size_t thread)
{
	return store->of_thread[thread] && store->of_thread[thread] != UNMOUNTED ?
		       &store->waits[store->of_thread[thread] - 1] :
		       NULL;
}

static void keep(struct reading *reading, size_t thread)
{
	struct sf_wait_store *store = reading->store;
	struct sf_wait *wait = &reading->wait;
	size_t i = 0;

	if (!wait->n && !sf_where_is_known(&wait->where))
		return;
	if (store->n >= MOST_FILES && wait->where.file[0]) {
		memset(wait->where.file, 0, sizeof(wait->where.file));
		store->files_left_out = true;
	}

	uint64_t hash = sf_hash((const char *)wait, sf_wait_size(wait));

	while (i < store->n && store->hashes[i] != hash)
		i++;
	if (i == MOST_WAITS)
		return;
	if (i == store->n) {
		memcpy(&store->waits[i], wait, sf_wait_size(wait));
		store->hashes[i] = hash;
		store->n = i + 1;
	}
	store->of_thread[thread] = (uint16_t)(i + 1);
}

static struct sf_kernel_lock ask_kernel(struct reading *reading, pid_t tid, const struct sf_diagnosis *diagnosis,
					struct sf_where *where)
{
	/* A thread that reclaims memory, or makes a mount, is not at work on the files that its stack mentions. */
	bool at_work = !sf_diagnosis_is_reclaim(diagnosis) && diagnosis->activity != SF_ACTIVITY_MOUNTING;
	const struct sf_kernel_question question = {
		.tid = tid,
		.types = at_work ? sf_cause_filesystems(diagnosis->cause) : NULL,
		.frozen = diagnosis->activity == SF_ACTIVITY_FREEZE,
		.any_lookup = at_work && !diagnosis->module[0] && diagnosis->cause->any_lookup,
	};
	struct sf_kernel_wait wait;

	sf_kcore_wait(&reading->kcore, &question, &wait);
	reading->unmounted = wait.unmounted;
	if (wait.mount >= 0 && sf_where_of_mount(&reading->tables, tid, wait.mount, where))
		SF_SET(where->file, "%s", wait.file);
	return wait.lock;
}

/* Returns false if the holder has gone. */
static bool describe_holder(const struct reading *reading, const struct sf_kernel_lock *lock, struct sf_holder *holder)
{
	const struct sf_thread *known = sf_sample_find(reading->sample, lock->holder);
	struct sf_stack stack;
	struct sf_task task;
	char text[8192] = "";

	if (!sf_task_status(lock->holder, &task))
		return false;
	if (!known && task.state != 'R')
		sf_task_read(task.tid, "stack", text, sizeof(text));
	sf_stack_parse(known && task.state != 'R' ? known->stack : text, &stack);
	memset(holder, 0, sizeof(*holder));
	SF_SET(holder->lock, "%s", lock->kind);
	SF_SET(holder->name, "%s", task.name);
	holder->probably = lock->probably;
	holder->pid = task.pid;
	holder->job_id = sf_job_of(task.tid);
	sf_diagnose(&stack, "", &holder->diagnosis);

	SF_FREE struct sf_buf frames = { 0 };

	sf_stack_list(&stack, &frames);
	SF_SET(holder->waits_in, "%s", sf_frames_brief(sf_buf_text(&frames), holder->diagnosis.frame).text);
	return true;
}

static void follow(struct reading *reading, pid_t tid, const struct sf_diagnosis *diagnosis)
{
	struct sf_wait *wait = &reading->wait;
	pid_t chain[SF_MOST_HOLDERS + 1] = { tid };

	memset(wait, 0, offsetof(struct sf_wait, holders));

	struct sf_kernel_lock lock = ask_kernel(reading, tid, diagnosis, &wait->where);

	while (lock.holder && wait->n < SF_MOST_HOLDERS) {
		struct sf_holder *holder = &wait->holders[wait->n];

		for (size_t i = 0; i <= wait->n; i++)
			wait->deadlock |= chain[i] == lock.holder;
		if (wait->deadlock || !describe_holder(reading, &lock, holder))
			return;
		chain[++wait->n] = lock.holder;
		lock = ask_kernel(reading, lock.holder, &holder->diagnosis, &holder->where);
		if (!lock.holder)
			sf_diagnosis_correct(&holder->where, &holder->diagnosis);
	}
}

static int read_kernel(void *data, struct sf_err *err)
{
	struct reading *reading = data;

	if (sf_kcore_open(&reading->kcore, err) < 0)
		return -1;
	reading->store->locks_hidden = !sf_kcore_shows_locks(&reading->kcore);
	SF_EACH(one, reading->blocked) {
		follow(reading, reading->sample->threads.at[one->thread].task.tid, &one->diagnosis);
		reading->store->of_thread[one->thread] = reading->unmounted ? UNMOUNTED : 0;
		keep(reading, one->thread);
	}
	return 0;
}

/* For the threads that the kernel's structures have given no file. */
static int read_proc(void *data, struct sf_err *err)
{
	struct reading *reading = data;
	const struct sf_wait_store *store = reading->store;
	int guesses = 0;

	(void)err;
	SF_EACH(one, reading->blocked) {
		const struct sf_thread *thread = &reading->sample->threads.at[one->thread];
		const struct sf_wait *known = wait_of(store, one->thread);
		struct sf_where *where = &reading->wait.where;

		if (thread->role > SF_ROLE_DAEMON || !one->diagnosis.weight ||
		    (known && (known->n || known->where.file[0])) || guesses++ >= MOST_GUESSES)
			continue;
		memset(&reading->wait, 0, offsetof(struct sf_wait, holders));
		/* That a server is dead is no sign that a running thread uses it. */
		sf_where_find(&reading->tables, thread->task.tid, &one->diagnosis,
			      thread->task.state == 'R' ? NULL : reading->search->log, where);
		/* Without a file, a mount or a server was found by elimination. A device that is read raw has no mount.
		 */
		if (store->of_thread[one->thread] == UNMOUNTED && !where->file[0] &&
		    (where->mount[0] || where->server[0]))
			continue;
		if (!known || (where->file[0] && strcmp(where->mount, known->where.mount) == 0))
			keep(reading, one->thread);
	}
	return 0;
}

static void list_blocked(struct reading *reading)
{
	const struct sf_sample *sample = reading->sample;
	SF_FREE struct sf_thread_order order = { 0 };
	struct sf_diagnosis diagnosis = { .cause = &sf_cause_other };
	struct sf_stack stack;
	const char *parsed = NULL;

	sf_sample_order_alike(sample, &order);
	SF_EACH(each, order) {
		const struct sf_thread *thread = *each;

		if (thread->read != SF_STACK_READ || sf_is_simply_at_work(thread->task.state, thread->task.dying) ||
		    thread->role == SF_ROLE_BYSTANDER)
			continue;
		if (thread->stack != parsed) {
			sf_stack_parse(parsed = thread->stack, &stack);
			sf_diagnose(&stack, "", &diagnosis);
		}

		struct blocked *one = thread->task.state == 'D' || diagnosis.weight ? SF_PUSH(reading->blocked) : NULL;

		if (one)
			*one = (struct blocked){ (size_t)(thread - sample->threads.at), diagnosis };
	}
}

static void run_children(struct reading *reading)
{
	const struct sf_wait_search *search = reading->search;
	double seconds = search->deadline - sf_now() - PROC_SECONDS;
	struct sf_err err = { "turned off by ReadKernel=no" };

	if (search->read_kernel)
		SF_SET(err.text, "no time was left");
	if (!search->read_kernel || seconds <= 0 ||
	    sf_child_run(SF_POOL_WAITS, seconds, read_kernel, reading, 0, &err) < 0)
		sf_lines_add(search->missing, "files and lock holders: %s", err.text);
	else if (reading->store->locks_hidden)
		sf_lines_add(search->missing, "lock holders: stepfence does not know this kernel's locks");
	if (sf_child_run(SF_POOL_PROC, PROC_SECONDS, read_proc, reading, 0, &err) < 0)
		sf_lines_add(search->missing, "what the tasks wait on: %s", err.text);
	if (reading->store->files_left_out)
		sf_lines_add(search->missing, "the names of files beyond the first %d", MOST_FILES);
}

void sf_waits_read(struct sf_sample *sample, const struct sf_wait_search *search)
{
	SF_FREE struct reading *reading = calloc(1, sizeof(*reading));
	size_t size = sizeof(struct sf_wait_store) + sample->threads.n * sizeof(uint16_t);

	if (!reading)
		return;
	reading->sample = sample;
	reading->search = search;
	list_blocked(reading);
	reading->store = reading->blocked.n ? sf_shared_new(size) : NULL;
	if (reading->store)
		run_children(reading);
	for (size_t i = 0; reading->store && i < sample->threads.n; i++)
		sample->threads.at[i].wait = wait_of(reading->store, i);
	sample->waits = reading->store;
	sample->waits_size = size;
	free(reading->blocked.at);
}

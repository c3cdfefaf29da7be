#include "watch/waiters.h"

#include "lib/evidence/wait_read.h"
#include "lib/jobs/job.h"
#include "lib/kernel/kernel_log.h"
#include "lib/kernel/fuse.h"

#define SAMPLE_SECONDS 5
#define WAITS_SECONDS 15
#define FIRST_RETRY 5.0
#define LONGEST_RETRY 300.0
/* After these, a thread that has no place is no reason to keep a finding. */
#define MOST_FAILURES 4
/* So that users cannot keep a mount of the site's from being followed. */
#define MOST_OF_USERS 4
/* A wait that a timer interrupts, as Lustre's do, wakes up at most this often in a second. */
#define TIMER_WAKEUPS 1.5

/* A thread waits for a FUSE server in state S. */
static bool is_waiting(const struct sf_task *task, bool fuse_has_requests)
{
	char wchan[64];

	return sf_task_is_blocked(task) ||
	       (fuse_has_requests && task->state == 'S' && sf_task_read(task->tid, "wchan", wchan, sizeof(wchan)) > 0 &&
		sf_matches("!fuse_dev_* request_wait_answer fuse_* __fuse_*", wchan));
}

static void take_up(struct sf_waiter *waiter, const struct sf_waiter *before)
{
	int64_t wakeups = waiter->switches - before->switches;

	if (wakeups < 0 || (double)wakeups > 2 + TIMER_WAKEUPS * (waiter->seen_at - before->seen_at))
		return;
	waiter->waiting_at = before->waiting_at;
	waiter->moved_at = wakeups ? waiter->seen_at : before->moved_at;
	waiter->placed = before->placed && !wakeups;
	waiter->key = before->key;
	waiter->cause = before->cause;
	waiter->direct = before->direct;
	waiter->io_bytes = before->io_bytes;
	waiter->failures = before->failures;
	waiter->place_at = before->place_at;
}

static void scan_job(const struct sf_job *job, bool fuse_has_requests, const struct sf_waiters *before,
		     struct sf_waiters *now)
{
	SF_FREE struct sf_pids tids = { 0 };
	bool suspended = sf_job_is_suspended(job);
	struct sf_task task;

	SF_EACH(step, job->steps)
		sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	SF_EACH(tid, tids) {
		const struct sf_waiter *known = SF_FIND(*before, tid, sf_pid_order);
		bool waits =
			(known || !suspended) && sf_task_status(*tid, &task) && is_waiting(&task, fuse_has_requests);
		struct sf_waiter *waiter = waits ? SF_PUSH(*now) : NULL;

		if (!waiter)
			continue;
		*waiter = (struct sf_waiter){ .tid = *tid, .pid = task.pid, .job = job->id, .switches = task.switches };
		waiter->seen_at = waiter->waiting_at = sf_now();
		SF_SET(waiter->node, "%s", job->node);
		if (known)
			take_up(waiter, known);
	}
}

void sf_waiters_scan(struct sf_waiters *waiters)
{
	SF_FREE struct sf_waiters before = *waiters;
	SF_FREE struct sf_names entries = { 0 };
	bool fuse_has_requests = sf_fuse_has_requests();

	*waiters = (struct sf_waiters){ 0 };
	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, NULL) == 0)
			scan_job(&job, fuse_has_requests, &before, waiters);
	}
	SF_SORT(*waiters, sf_pid_order);
}

static void add_suspect(const struct sf_hang *hang, uint64_t key, struct sf_hungs *hungs)
{
	size_t alike = 0;

	SF_EACH(known, *hungs) {
		if (sf_hung_key(&known->hang) == key)
			return;
		alike += known->hang.where.public == hang->where.public;
	}
	if (alike < (hang->where.public ? SF_MOST_HANGS : MOST_OF_USERS) && SF_GROW(*hungs))
		SF_LAST(*hungs).hang = *hang;
}

static void place(struct sf_waiter *waiter, const struct sf_thread *thread, struct sf_hungs *hungs)
{
	struct sf_hang hang = { .where = *sf_wait_place(thread->wait) };
	struct sf_stack stack;

	if (thread->read == SF_STACK_READ) {
		sf_stack_parse(thread->stack, &stack);
		sf_diagnose(&stack, thread->wchan, &hang.diagnosis);
		sf_wait_correct(thread->wait, &hang.diagnosis);
		/* It has gone on to another wait, such as that of a suspended job. */
		if (hang.diagnosis.cause != waiter->cause)
			waiter->key = 0;
		waiter->cause = hang.diagnosis.cause;
	}
	/* A child may have run out of time, or the kernel may not yet have logged which server is silent. */
	if (thread->read != SF_STACK_READ || !sf_where_is_known(&hang.where)) {
		waiter->place_at = sf_now() + sf_back_off(FIRST_RETRY, waiter->failures++, LONGEST_RETRY);
		return;
	}
	waiter->failures = 0;
	/* A slow thread can wake as rarely as a timer would wake it. */
	if (waiter->key && thread->io_bytes != waiter->io_bytes)
		waiter->waiting_at = waiter->seen_at;
	waiter->io_bytes = thread->io_bytes;
	waiter->placed = true;
	waiter->key = 0;
	/* The program has asked for a lock on a file, and may rightly wait for hours. */
	if (sf_mentions(thread->stack, "setlk|flock|_file_lock"))
		return;
	hang.where.file[0] = '\0';
	waiter->key = sf_hung_key(&hang);
	/* A user can keep a lock of the kernel's held, by faulting on memory of their own FUSE mount. */
	waiter->direct = hang.diagnosis.activity == SF_ACTIVITY_FREEZE ||
			 !sf_mentions(thread->stack, "rwsem_down_|mutex_lock|down_read|down_write");
	add_suspect(&hang, waiter->key, hungs);
}

void sf_waiters_place(struct sf_waiters *waiters, bool all, const struct sf_config *config, struct sf_hungs *hungs)
{
	SF_AUTO(sf_sample_free) struct sf_sample sample = { .deadline = sf_now() + SAMPLE_SECONDS };
	SF_FREE struct sf_lines missing = { 0 };
	SF_FREE struct sf_buf log = { 0 };

	SF_EACH(waiter, *waiters)
		if (!waiter->placed && sf_now() >= waiter->place_at && (all || waiter->waiting_at < waiter->seen_at))
			sf_sample_thread(&sample, waiter->tid, SF_ROLE_SUBJECT);
	if (!sample.threads.n)
		return;
	sf_sample_read(&sample, true);
	sf_kernel_log_read(&log, NULL);
	sf_waits_read(&sample, &(struct sf_wait_search){ config->read_kernel, sf_buf_text(&log),
							 sf_now() + WAITS_SECONDS, &missing });
	SF_EACH(waiter, *waiters) {
		const struct sf_thread *thread = sf_sample_find(&sample, waiter->tid);

		if (thread)
			place(waiter, thread, hungs);
	}
}

void sf_waiters_look(const struct sf_waiters *waiters, const struct sf_hung *hung, struct sf_hung_look *look)
{
	uint64_t key = sf_hung_key(&hung->hang);

	SF_EACH(waiter, *waiters) {
		look->unsure |= !waiter->placed && waiter->failures < MOST_FAILURES &&
				SF_FIND(hung->processes, &waiter->pid, sf_pid_order);
		if (waiter->key != key)
			continue;
		look->waiting_at = look->threads++ ? SF_MIN(look->waiting_at, waiter->waiting_at) : waiter->waiting_at;
		look->moved_at = SF_MAX(look->moved_at, waiter->moved_at);
		look->direct |= waiter->direct;
	}
}

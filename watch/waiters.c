#include "watch/waiters.h"

#include "lib/evidence/verdict.h"
#include "lib/evidence/wait_read.h"
#include "lib/jobs/job.h"
#include "lib/kernel/kernel_log.h"

#define SAMPLE_SECONDS 5
#define WAITS_SECONDS 15
#define FIRST_RETRY 5.0
#define LONGEST_RETRY 300.0
/* After these, a thread that has no place is no reason to keep a finding. */
#define MOST_FAILURES 4
/* So that users cannot keep a mount of the site's from being followed. */
#define MOST_OF_USERS 4
/* A wait that a timer interrupts wakes up at most this often in a second. */
#define TIMER_WAKEUPS 1.5

static bool is_waiting(const struct sf_task *task)
{
	const struct sf_cause *cause = task->state == 'S' ? sf_cause_of_sleep(task->wchan) : NULL;

	return sf_task_is_blocked(task) || (cause && cause->may_have_sleepers);
}

static void take_up(struct sf_waiter *waiter, const struct sf_waiter *before)
{
	const struct sf_waiter now = *waiter;
	int64_t wakeups = now.switches - before->switches;

	if (wakeups < 0 || (double)wakeups > 2 + TIMER_WAKEUPS * (now.seen_at - before->seen_at) ||
	    now.job != before->job)
		return;
	*waiter = *before;
	waiter->switches = now.switches;
	waiter->seen_at = now.seen_at;
	waiter->moved_at = wakeups ? now.seen_at : before->moved_at;
	waiter->placed = before->placed && !wakeups;
}

/* slurmstepd opens a job's output before the job has a task, and closes it afterwards. */
static void add_daemon(pid_t stepd, struct sf_tasks *threads)
{
	SF_FREE struct sf_pids tids = { 0 };
	struct sf_task task;

	if (stepd <= 0 || !sf_task_status(stepd, &task) || !sf_starts(task.name, "slurmstepd"))
		return;
	sf_proc_threads(stepd, &tids);
	SF_EACH(tid, tids)
		if (SF_GROW(*threads) && !sf_task_status(*tid, &SF_LAST(*threads)))
			threads->n--;
}

static void scan_job(const struct sf_job *job, const char *wchan_states, const struct sf_waiters *before,
		     struct sf_waiters *now)
{
	SF_FREE struct sf_tasks threads = { 0 };
	bool suspended = sf_job_is_suspended(job);

	sf_job_threads(job, &threads);
	SF_EACH(step, job->steps)
		add_daemon(step->stepd, &threads);
	SF_READ_WCHANS(threads, wchan_states);
	SF_EACH(thread, threads) {
		const struct sf_waiter *known = SF_FIND(*before, &thread->tid, sf_pid_order);
		/* A wchan that could not be read in time does not end a wait. */
		bool unread = known && thread->state == 'S' && *wchan_states && !thread->wchan[0];
		struct sf_waiter *waiter =
			(known || !suspended) && (unread || is_waiting(thread)) ? SF_PUSH(*now) : NULL;

		if (!waiter)
			continue;
		*waiter =
			(struct sf_waiter){ thread->tid, thread->pid, job->id, job->uid, .switches = thread->switches };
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
	const char *wchan_states = sf_node_may_have_sleepers(false) ? "S" : "";

	*waiters = (struct sf_waiters){ 0 };
	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, NULL) == 0)
			scan_job(&job, wchan_states, &before, waiters);
	}
	SF_SORT(*waiters, sf_pid_order);
}

static void add_suspect(const struct sf_blocked_place *blocked, uint64_t key, struct sf_hung_mounts *mounts)
{
	size_t alike = 0;

	SF_EACH(known, *mounts) {
		if (sf_blocked_place_key(&known->blocked) == key) {
			known->blocked.diagnosis =
				known->blocked.diagnosis.excuse ? blocked->diagnosis : known->blocked.diagnosis;
			return;
		}
		alike += known->blocked.where.public == blocked->where.public;
	}
	if (alike < (blocked->where.public ? SF_MOST_BLOCKED_PLACES : MOST_OF_USERS) && SF_GROW(*mounts))
		SF_LAST(*mounts).blocked = *blocked;
}

static void place(struct sf_waiter *waiter, const struct sf_thread *thread, struct sf_hung_mounts *mounts)
{
	struct sf_blocked_place blocked = { .where = *sf_wait_place(thread->wait) };
	struct sf_stack stack;

	if (thread->read == SF_STACK_READ) {
		sf_stack_parse(thread->stack, &stack);
		sf_diagnose(&stack, thread->task.wchan, &blocked.diagnosis);
		sf_wait_correct(thread->wait, &blocked.diagnosis);
		/* It has gone on to another wait, such as that of a suspended job. */
		if (blocked.diagnosis.cause != waiter->cause)
			waiter->key = 0;
		waiter->cause = blocked.diagnosis.cause;
	}
	/* A child may have run out of time, or the kernel may not yet have logged which server is silent. */
	if (thread->read != SF_STACK_READ || !sf_where_is_known(&blocked.where)) {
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
	blocked.where.file[0] = '\0';
	waiter->key = sf_blocked_place_key(&blocked);
	/* A user can keep a lock of the kernel's held, by faulting on memory of their own FUSE mount. */
	waiter->direct = blocked.diagnosis.activity == SF_ACTIVITY_FREEZE ||
			 !sf_mentions(thread->stack, "rwsem_down_|mutex_lock|down_read|down_write");
	waiter->excused = blocked.diagnosis.excuse;
	waiter->may_stall_server = sf_mentions(thread->stack, blocked.diagnosis.cause->stalls_server);
	add_suspect(&blocked, waiter->key, mounts);
	if (!sf_wait_stays_in_job(thread->wait, waiter->job))
		blocked.where = thread->wait->where;
	sf_blocked_place_remove_private(&blocked);
	SF_SET(waiter->own_place, "%s", sf_verdict_blocked_place(&blocked).text);
}

void sf_waiters_place(struct sf_waiters *waiters, bool all, const struct sf_config *config,
		      struct sf_hung_mounts *mounts)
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
			place(waiter, thread, mounts);
	}
}

/* NULL if there is none. */
static const struct sf_waiter *oldest_but_for(const struct sf_waiters *waiters, uint64_t key,
					      const struct sf_waiter *other)
{
	const struct sf_waiter *oldest = NULL;

	SF_EACH(waiter, *waiters)
		if (waiter->key == key && waiter->direct && !waiter->excused &&
		    (!other || waiter->owner != other->owner) && (!oldest || waiter->waiting_at < oldest->waiting_at))
			oldest = waiter;
	return oldest;
}

static double second_user_at(const struct sf_waiters *waiters, uint64_t key)
{
	const struct sf_waiter *first = oldest_but_for(waiters, key, NULL),
			       *second = first ? oldest_but_for(waiters, key, first) : NULL;

	return second ? second->waiting_at : 0;
}

void sf_waiters_sum_up(const struct sf_waiters *waiters, const struct sf_hung_mount *mount,
		       struct sf_hung_reading *reading)
{
	uint64_t key = sf_blocked_place_key(&mount->blocked);
	/* Asynchronous I/O leaves such a request with no thread that waits for it. */
	bool may_be_users = mount->blocked.diagnosis.cause->stalls_server && !oldest_but_for(waiters, key, NULL);

	reading->second_user_at = second_user_at(waiters, key);
	SF_EACH(waiter, *waiters) {
		reading->unsure |= !waiter->placed && waiter->failures < MOST_FAILURES &&
				   SF_FIND(mount->processes, &waiter->pid, sf_pid_order);
		if (waiter->key != key)
			continue;
		reading->waiting_at =
			reading->threads++ ? SF_MIN(reading->waiting_at, waiter->waiting_at) : waiter->waiting_at;
		reading->moved_at = SF_MAX(reading->moved_at, waiter->moved_at);
		reading->direct |= waiter->direct;
		may_be_users |= waiter->may_stall_server;
	}
	if (may_be_users && !mount->proven && !reading->server.disconnected)
		reading->server.certain = false;
}

#include "lib/base/child.h"

#include "lib/base/file.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define WORTH_TWO_READERS 2000
#define MOST_STALLS 3

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): most rows leave the last field out */
static const struct {
	uint32_t slots;
	const char *use;
	uint32_t of_user; /* at most 16; or 0 if a user's request may not use it */
} pools[] = {
	[SF_POOL_PROC] = { 12, .use = "reading /proc" },
	[SF_POOL_SLURM] = { 8, .use = "calling Slurm" },
	[SF_POOL_CONFIG] = { 8, .use = "reading the configuration" },
	[SF_POOL_STORE] = { 8, .use = "writing reports" },
	[SF_POOL_SITE] = { 8, .use = "running the site's programs" },
	[SF_POOL_METRICS] = { 1, .use = "writing metrics" },
	[SF_POOL_ERRAND] = { 8, .use = "doing background work" },
	[SF_POOL_DOCTOR] = { 4, .use = "working for a command" },
	[SF_POOL_SYSRQ] = { 1, .use = "running sysrq-w" },
	[SF_POOL_DEVICE] = { 3, .use = "asking devices" },
	[SF_POOL_WAITS] = { 16, .use = "looking for files and servers" },
	[SF_POOL_HUNG] = { 4, .use = "watching hung mounts" },
	[SF_POOL_NAMES] = { 16, .use = "looking up users and groups" },
	[SF_POOL_IDLE] = { 4, .use = "looking at idle jobs" },
	[SF_POOL_FINISH] = { 4, .use = "finishing Slurm's kill" },
	[SF_POOL_WCHAN] = { 8, .use = "reading wchan" },
	[SF_POOL_REPORT] = { 32, .use = "reading reports" },
	[SF_POOL_WORKER] = { 4, .use = "watching the jobs" },
	[SF_POOL_FENCE] = { 4, .use = "following up incidents" },
	[SF_POOL_SCAN] = { 4, .use = "looking for hung mounts" },
	[SF_POOL_LISTENER] = { 4, .use = "waiting for questions" },
	[SF_POOL_ANSWERS] = { 16, .use = "answering questions", 4 },
	[SF_POOL_WAITING] = { 2, .use = "looking at ranks that wait" },
	[SF_POOL_RANKS] = { 64, .use = "reading ranks", 16 },
	[SF_POOL_UNWIND] = { 48, .use = "unwinding stacks", 8 },
	[SF_POOL_PUBLISHER] = { 4, .use = "publishing hangs" },
	[SF_POOL_SETTINGS] = { 4, .use = "updating the jobs' settings" },
	[SF_POOL_COMMENTS] = { 4, .use = "writing comments" },
};

/* In memory that the child shares. */
struct sf_child {
	struct sf_child *next;
	enum sf_pool pool;
	pid_t pid;    /* 0 once it has been reaped, since another process can then get that id */
	int pipe_end; /* the parent's; the child holds the other end until it exits */
	int wait_status;
	size_t size;
	double started, seconds;
	volatile double deadline;
	volatile bool returned;
	int status;
	struct sf_err err;
	max_align_t data[];
};

static struct sf_child *handles;
static int64_t for_user = -1;

/* What a child knows of itself. */
static struct self {
	struct sf_child *child;
	int pipe_end;
	double alarm_at;
	bool works_in_rounds;
} self;

void *sf_shared_new(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void sf_shared_free(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}

/* Without the lock file, as for an ordinary user, there are no slots and *lock stays -1. */
static int take_lock(enum sf_lock_kind kind, uint32_t first, uint32_t count, double wait, int *lock)
{
	double deadline = sf_now() + wait;

	do {
		for (uint32_t i = 0; i < count; i++) {
			*lock = sf_lock(kind, first + i, 0, NULL);
			if (*lock >= 0 || errno != EAGAIN)
				return 0;
		}
		sf_sleep(SF_MIN(wait, 0.05));
	} while (sf_now() < deadline);
	errno = EBUSY;
	return -1;
}

static int take_slot(enum sf_pool pool, double wait, int *slot, int *share, struct sf_err *err)
{
	if (for_user >= 0 && take_lock((enum sf_lock_kind)(SF_LOCK_SHARE + pool), (uint32_t)for_user << 4,
				       pools[pool].of_user, wait, share) < 0)
		return sf_fail(err, "earlier child processes are still %s for this user, and %u is the limit",
			       pools[pool].use, pools[pool].of_user);
	if (take_lock(SF_LOCK_SLOT, (uint32_t)pool * 256, pools[pool].slots, wait, slot) < 0)
		return sf_fail(err, "earlier child processes are still %s, and %u is the limit", pools[pool].use,
			       pools[pool].slots);
	return 0;
}

void sf_child_work_for(uid_t user)
{
	for_user = user;
}

/* So that a child does not keep its parent's locks. */
static void close_all_but(int slot, int share, int pipe_end)
{
	SF_FREE struct sf_pids fds = { 0 };

	sf_dir_numbers("/proc/self/fd", &fds);
	SF_EACH(fd, fds)
		if (*fd > 2 && *fd != slot && *fd != share && *fd != pipe_end)
			close(*fd);
}

void sf_child_allow(double seconds)
{
	self.child->deadline = sf_now() + seconds;
	/* The alarm is for a parent that has died, or does not wait. */
	if (self.alarm_at < self.child->deadline + 1) {
		alarm((unsigned)seconds + 3);
		self.alarm_at = self.child->deadline + 2;
	}
}

static struct sf_child *start(enum sf_pool pool, double seconds, double slot_wait, int input, sf_child_work *work,
			      void *data, size_t size, struct sf_err *err)
{
	SF_CLOSE int slot = -1;
	SF_CLOSE int share = -1;
	int ends[2] = { -1, -1 };
	double started = sf_now();

	pool = for_user >= 0 && !pools[pool].of_user ? SF_POOL_RANKS : pool;
	if (take_slot(pool, slot_wait, &slot, &share, err) < 0)
		return NULL;

	struct sf_child *child = sf_shared_new(sizeof(*child) + size);
	pid_t pid = -1;

	if (child && pipe2(ends, O_CLOEXEC) == 0) {
		*child = (struct sf_child){ handles, pool,    0,
					    ends[0], 0,       size,
					    started, seconds, .deadline = started + seconds };
		data = size ? memcpy(child->data, data, size) : data;
		pid = fork();
	}
	if (pid == 0) {
		handles = NULL;
		self = (struct self){ .child = child, .pipe_end = ends[1] };
		sf_child_allow(child->deadline - sf_now());
		if (input >= 0)
			dup2(input, STDIN_FILENO);
		close_all_but(slot, share, ends[1]);
		child->status = work(data, &child->err);
		child->returned = true;
		_exit(0);
	}
	sf_cleanup_close(&ends[1]);
	if (pid > 0) {
		child->pid = pid;
		return handles = child;
	}
	sf_fail(err, "cannot start a child for %s: %m", pools[pool].use);
	sf_cleanup_close(&ends[0]);
	sf_shared_free(child, sizeof(*child) + size);
	return NULL;
}

struct sf_child *sf_child_start(enum sf_pool pool, double seconds, sf_child_work *work, void *data, size_t size,
				struct sf_err *err)
{
	return start(pool, seconds, 0, -1, work, data, size, err);
}

static void release(struct sf_child *child)
{
	struct sf_child **link = &handles;

	while (*link != child)
		link = &(*link)->next;
	*link = child->next;
	sf_cleanup_close(&child->pipe_end);
	sf_shared_free(child, sizeof(*child) + child->size);
}

static bool has_ended(struct sf_child *child)
{
	if (child->pid && waitpid(child->pid, &child->wait_status, WNOHANG) != 0)
		child->pid = 0;
	return !child->pid;
}

/* A child that cannot die is left to sf_child_reap. */
static void end(struct sf_child *child)
{
	if (!has_ended(child))
		kill(child->pid, SIGKILL);
	for (int tries = 0; tries < 20 && !has_ended(child); tries++)
		sf_sleep(0.0001 * (1 + tries * tries));
}

void sf_child_abandon(struct sf_child **child)
{
	if (!*child)
		return;
	end(*child);
	release(*child);
	*child = NULL;
}

static int outcome_of(const struct sf_child *child, struct sf_err *err)
{
	const char *use = pools[child->pool].use;
	int status = child->wait_status;

	errno = EIO;
	if (child->returned)
		return child->status < 0 ? sf_fail(err, "%s", child->err.text) : 0;
	if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
		errno = ECHILD;
		return sf_fail(err, "the child %s exited with status %d", use, WEXITSTATUS(status));
	}
	if (WIFSIGNALED(status) && sf_now() < child->deadline)
		return sf_fail(err, "the child %s died of signal %d", use, WTERMSIG(status));
	errno = ETIMEDOUT;
	return sf_fail(err, "%s did not end within %.1f s", use, SF_MIN(sf_now() - child->started, child->seconds));
}

static int milliseconds(double seconds)
{
	return seconds > 0 ? (int)(SF_MIN(seconds, 3600) * 1000) + 1 : 0;
}

enum sf_child_state sf_child_collect(struct sf_child **handle, double wait, void *data, struct sf_err *err)
{
	struct sf_child *child = *handle;
	double until = sf_now() + wait;

	if (!child)
		return SF_CHILD_NONE;

	struct pollfd closed = { .fd = child->pipe_end, .events = POLLIN };

	while (poll(&closed, 1, milliseconds(SF_MIN(until, child->deadline) - sf_now())) <= 0 &&
	       sf_now() < child->deadline)
		if (sf_now() >= until)
			return SF_CHILD_RUNS;
	end(child);

	int status = outcome_of(child, err);

	if (child->returned && child->size)
		memcpy(data, child->data, child->size);
	release(child);
	*handle = NULL;
	return status < 0 ? SF_CHILD_FAILED : SF_CHILD_DONE;
}

int sf_child_run(enum sf_pool pool, double seconds, sf_child_work *work, void *data, size_t size, struct sf_err *err)
{
	if (self.works_in_rounds)
		sf_child_allow(seconds + self.child->seconds);

	struct sf_child *child = start(pool, seconds, SF_MIN(seconds / 4, 1.0), -1, work, data, size, err);

	return sf_child_collect(&child, INFINITY, data, err) == SF_CHILD_DONE ? 0 : -1;
}

struct launch {
	sf_child_work *work;
	void *data;
};

static int work_and_log(void *data, struct sf_err *err)
{
	const struct launch *launch = data;

	if (launch->work(launch->data, err) < 0)
		sf_log(LOG_ERR, "%s", err->text);
	return 0;
}

int sf_child_launch_on(int input, enum sf_pool pool, double seconds, sf_child_work *work, void *data,
		       struct sf_err *err)
{
	struct sf_child *child = start(pool, seconds, 0, input, work_and_log, &(struct launch){ work, data }, 0, err);

	if (child)
		release(child);
	return child ? 0 : -1;
}

int sf_child_launch(enum sf_pool pool, double seconds, sf_child_work *work, void *data, struct sf_err *err)
{
	return sf_child_launch_on(-1, pool, seconds, work, data, err);
}

/* The reads that are left. In shared memory. */
struct reads_left {
	const struct sf_child_reads *reads;
	volatile size_t first, end;
};

static bool allow_read(const struct reads_left *left)
{
	double seconds = SF_MIN(left->reads->patience, left->reads->deadline - sf_now());

	if (seconds > 0)
		sf_child_allow(seconds);
	return seconds > 0 && left->first < left->end;
}

static int read_forwards(void *data, struct sf_err *err)
{
	(void)err;
	for (struct reads_left *left = data; allow_read(left); left->first++)
		left->reads->read(left->first, left->reads->data);
	return 0;
}

/* Leaves the last read to the other child. */
static int read_backwards(void *data, struct sf_err *err)
{
	(void)err;
	for (struct reads_left *left = data; allow_read(left) && left->end - 1 > left->first; left->end--)
		left->reads->read(left->end - 1, left->reads->data);
	return 0;
}

void sf_child_read_each(enum sf_pool pool, const struct sf_child_reads *reads)
{
	struct reads_left *left = sf_shared_new(sizeof(*left));

	if (!left)
		return;
	*left = (struct reads_left){ reads, 0, reads->count };

	struct sf_child *second = reads->count > WORTH_TWO_READERS ?
					  sf_child_start(pool, reads->patience, read_backwards, left, 0, NULL) :
					  NULL;

	for (int stalls = 0; left->first < left->end && stalls < MOST_STALLS; stalls++, left->first++) {
		double seconds = SF_MIN(reads->patience, reads->deadline - sf_now());

		if (seconds <= 0)
			break;

		int status = sf_child_run(pool, seconds, read_forwards, left, 0, NULL);

		/* The first reads are the urgent ones. */
		if (status < 0 && errno == EBUSY && second) {
			sf_child_abandon(&second);
			status = sf_child_run(pool, seconds, read_forwards, left, 0, NULL);
		}
		if (status == 0 || errno != ETIMEDOUT || left->first >= left->end || sf_now() >= reads->deadline)
			break;
		if (reads->stalled)
			reads->stalled(left->first, reads->data);
	}
	sf_child_abandon(&second);
	sf_shared_free(left, sizeof(*left));
}

bool sf_child_await(int fd, double seconds)
{
	struct pollfd events[] = { { .fd = self.pipe_end }, { .fd = fd, .events = POLLIN } };

	self.works_in_rounds = true;
	sf_child_reap();
	sf_child_allow(seconds + self.child->seconds);
	poll(events, SF_LEN(events), milliseconds(seconds));
	return !events[0].revents;
}

bool sf_child_pause(double seconds)
{
	return sf_child_await(-1, seconds);
}

void sf_child_reap(void)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		for (struct sf_child *child = handles; child; child = child->next) {
			if (child->pid != pid)
				continue;
			child->pid = 0;
			child->wait_status = status;
		}
	}
}

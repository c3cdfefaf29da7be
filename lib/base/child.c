#include "lib/base/child.h"

#include "lib/base/file.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static const struct {
	uint32_t slots;
	const char *use;
} pools[] = {
	[SF_POOL_PROC] = { 12, "reading /proc" },
	[SF_POOL_SLURM] = { 8, "calling Slurm" },
	[SF_POOL_CONFIG] = { 8, "reading the configuration" },
	[SF_POOL_STORE] = { 8, "writing reports" },
	[SF_POOL_SITE] = { 8, "running the site's programs" },
	[SF_POOL_METRICS] = { 1, "writing metrics" },
	[SF_POOL_ERRAND] = { 8, "doing background work" },
	[SF_POOL_DOCTOR] = { 4, "working for a command" },
	[SF_POOL_SYSRQ] = { 1, "running sysrq-w" },
	[SF_POOL_DEVICE] = { 3, "asking devices" },
	[SF_POOL_WAITS] = { 16, "looking for files and servers" },
	[SF_POOL_HUNG] = { 4, "watching hung mounts" },
	[SF_POOL_NAMES] = { 16, "looking up users and groups" },
	[SF_POOL_IDLE] = { 4, "looking at idle jobs" },
	[SF_POOL_FINISH] = { 4, "finishing Slurm's kill" },
};

struct outcome {
	volatile bool done;
	int status;
	struct sf_err err;
	max_align_t data[];
};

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

/* Without the lock file, as for an ordinary user, there are no slots and *slot stays -1. */
static int take_slot(enum sf_pool pool, double wait, int *slot, struct sf_err *err)
{
	double deadline = sf_now() + wait;

	do {
		for (uint32_t i = 0; i < pools[pool].slots; i++) {
			*slot = sf_lock(SF_LOCK_SLOT, (uint32_t)pool * 256 + i, 0, NULL);
			if (*slot >= 0 || errno != EAGAIN)
				return 0;
		}
		sf_sleep(SF_MIN(wait, 0.05));
	} while (sf_now() < deadline);
	errno = EBUSY;
	return sf_fail(err, "earlier child processes are still %s, and %u is the limit", pools[pool].use,
		       pools[pool].slots);
}

void sf_child_close_all(int kept, int also_kept)
{
	SF_FREE struct sf_pids fds = { 0 };

	sf_dir_numbers("/proc/self/fd", &fds);
	SF_EACH(fd, fds)
		if (*fd > 2 && *fd != kept && *fd != also_kept)
			close(*fd);
}

/* Returns when the child has closed its pipe, or has run out of time or patience. */
static void await(int pipe_end, double deadline, const volatile size_t *pulse, double patience)
{
	struct pollfd closed = { .fd = pipe_end, .events = POLLIN };
	size_t last = pulse ? *pulse : 0;

	for (double moved = sf_now(), now; (now = sf_now()) < deadline;) {
		if (pulse && *pulse != last) {
			last = *pulse;
			moved = now;
		} else if (pulse && now - moved > patience) {
			return;
		}
		if (poll(&closed, 1, (int)(SF_MIN(deadline - now, pulse ? 0.05 : 60.0) * 1000) + 1) > 0)
			return;
	}
}

static int run(enum sf_pool pool, double seconds, const volatile size_t *pulse, double patience, sf_child_work *work,
	       void *data, struct outcome *outcome, struct sf_err *err)
{
	double start = sf_now();
	int slot = -1, ends[2];

	if (take_slot(pool, SF_MIN(seconds / 4, 1.0), &slot, err) < 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0) {
		sf_cleanup_close(&slot);
		return sf_fail(err, "cannot make a pipe: %m");
	}

	pid_t pid = fork();

	if (pid == 0) {
		/* In case the parent dies first. */
		alarm((unsigned)seconds + 2);
		sf_child_close_all(slot, ends[1]);
		outcome->status = work(data, &outcome->err);
		outcome->done = true;
		_exit(0);
	}

	SF_CLOSE int pipe_end = ends[0];

	sf_cleanup_close(&slot);
	sf_cleanup_close(&ends[1]);
	if (pid < 0)
		return sf_fail(err, "cannot start a child for %s: %m", pools[pool].use);
	await(pipe_end, start + seconds, pulse, patience);
	kill(pid, SIGKILL);

	int status = 0;

	for (int tries = 0; tries < 20 && waitpid(pid, &status, WNOHANG) == 0; tries++)
		sf_sleep(0.0001 * (1 + tries * tries));
	errno = EIO;
	if (outcome->done)
		return outcome->status < 0 ? sf_fail(err, "%s", outcome->err.text) : 0;
	if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
		errno = ECHILD;
		return sf_fail(err, "the child %s exited with status %d", pools[pool].use, WEXITSTATUS(status));
	}
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
		return sf_fail(err, "the child %s died of signal %d", pools[pool].use, WTERMSIG(status));
	errno = ETIMEDOUT;
	return sf_fail(err, "%s did not end within %.1f s", pools[pool].use, sf_now() - start);
}

int sf_child_run(enum sf_pool pool, double seconds, sf_child_work *work, void *data, size_t size, struct sf_err *err)
{
	struct outcome *outcome = sf_shared_new(sizeof(*outcome) + size);

	if (!outcome)
		return sf_fail(err, "no memory for %s", pools[pool].use);
	if (size)
		memcpy(outcome->data, data, size);

	int status = run(pool, seconds, NULL, 0, work, size ? outcome->data : data, outcome, err);

	if (size && outcome->done)
		memcpy(data, outcome->data, size);
	sf_shared_free(outcome, sizeof(*outcome) + size);
	return status;
}

int sf_child_run_watched(enum sf_pool pool, double seconds, const volatile size_t *pulse, double patience,
			 sf_child_work *work, void *data, struct sf_err *err)
{
	struct outcome *outcome = sf_shared_new(sizeof(*outcome));
	int status = outcome ? run(pool, seconds, pulse, patience, work, data, outcome, err) :
			       sf_fail(err, "no memory for %s", pools[pool].use);

	sf_shared_free(outcome, sizeof(*outcome));
	return status;
}

int sf_child_start(enum sf_pool pool, unsigned seconds, sf_child_work *work, void *data, struct sf_err *err)
{
	SF_CLOSE int slot = -1;

	if (take_slot(pool, 0, &slot, err) < 0)
		return -1;

	pid_t pid = fork();

	if (pid != 0)
		return pid < 0 ? sf_fail(err, "cannot start a child for %s: %m", pools[pool].use) : 0;

	struct sf_err own;

	alarm(seconds);
	sf_child_close_all(slot, -1);
	if (work(data, &own) < 0)
		sf_log(LOG_ERR, "%s", own.text);
	_exit(0);
}

void sf_child_reap(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		;
}

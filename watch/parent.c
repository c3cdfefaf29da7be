/* The watcher's small parent: holds the lock, and restarts a worker that has died or hung. */
#include "watch/watch.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/kernel/detach.h"
#include "lib/slurm/slurmd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Longer than a watcher takes to leave once it has decided to. */
#define LOCK_SECONDS 4
#define SILENCE_SECONDS 120
#define MOST_HUNG 4

static pid_t start_worker(int lock, bool detached, int *pulse)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;

	pid_t worker = fork();

	if (worker == 0) {
		close(lock);
		close(ends[0]);
		prctl(PR_SET_NAME, "stepfence-watch");
		sf_watch_work(ends[1], detached);
		_exit(0);
	}
	close(ends[1]);
	*pulse = ends[0];
	return worker;
}

/* The others are hung workers, and the helpers that closed inherited files. Either may end at any time. */
static void reap_all_but(pid_t worker)
{
	for (;;) {
		siginfo_t ended = { 0 };

		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid == 0 ||
		    ended.si_pid == worker)
			return;
		waitpid(ended.si_pid, NULL, 0);
	}
}

/* Returns false if the worker fell silent, and true if it ended. */
static bool listen_to(pid_t worker, int pulse)
{
	struct pollfd beat = { .fd = pulse, .events = POLLIN };
	char bytes[256];

	for (int ready; (ready = poll(&beat, 1, SILENCE_SECONDS * 1000)) != 0;) {
		if (ready > 0 && read(pulse, bytes, sizeof(bytes)) == 0)
			return true;
		reap_all_but(worker);
	}
	return false;
}

static void supervise(int lock, bool detached)
{
	for (int hung = 0;; sf_sleep(1)) {
		SF_CLOSE int pulse = -1;
		pid_t worker = start_worker(lock, detached, &pulse);
		int status = 0;

		if (worker < 0)
			continue;
		if (!listen_to(worker, pulse)) {
			sf_log(LOG_ERR, "the watcher has hung; starting another");
			kill(worker, SIGKILL);
			/* Each may be unkillable, so their number needs a bound. */
			if (++hung < MOST_HUNG)
				continue;
		}
		waitpid(worker, &status, 0);
		sf_child_reap();
		hung = 0;
		if (status == 0)
			return;
		sf_log(LOG_ERR, "the watcher died (wait status %d); starting another", status);
	}
}

int sf_watch(bool detached)
{
	struct sf_err err;

	if (detached) {
		sf_detach();
		sf_slurmd_join_mounts();
	}
	signal(SIGPIPE, SIG_IGN);

	SF_CLOSE int lock = sf_lock(SF_LOCK_WATCHER, 0, detached ? LOCK_SECONDS : 0, &err);

	if (lock >= 0) {
		prctl(PR_SET_NAME, "stepfence-keep");
		supervise(lock, detached);
		return 0;
	}
	if (errno != EAGAIN || !detached)
		sf_log(LOG_ERR, "%s", errno == EAGAIN ? "a watcher already runs on this node" : err.text);
	return 1;
}

/* The watcher's small parent: holds the lock, and restarts a worker that has died or hung. */
#include "watch/watch.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/kernel/detach.h"
#include "lib/slurm/slurmd.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

/* Longer than a watcher takes to leave once it has decided to. */
#define LOCK_SECONDS 4
#define REAP_SECONDS 20

static void supervise(bool detached)
{
	double quiet_until = 0;

	for (struct sf_err err;; sf_sleep(1)) {
		struct sf_child *worker = sf_child_start(SF_POOL_WORKER, SF_STILL_SECONDS, sf_work, &detached, 0, &err);
		enum sf_child_state state = sf_child_collect(&worker, 1, NULL, &err);

		/* Abandoned workers, and the helpers that closed inherited files, may end at any time. */
		for (sf_child_reap(); state == SF_CHILD_RUNS; sf_child_reap())
			state = sf_child_collect(&worker, REAP_SECONDS, NULL, &err);
		if (state == SF_CHILD_DONE)
			return;
		sf_log_rarely(&quiet_until, "%s; the watcher starts another", err.text);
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
		supervise(detached);
		return 0;
	}
	if (errno != EAGAIN || !detached)
		sf_log(LOG_ERR, "%s", errno == EAGAIN ? "a watcher already runs on this node" : err.text);
	return 1;
}

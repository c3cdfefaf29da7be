/* Epilogs that run long. By then the job has left the register, so each gets an entry of its own while it lasts. */
#include "watch/ending/ending.h"

#include "lib/incident/store.h"
#include "lib/slurm/slurmd.h"

#include <time.h>

#define LOOKUP_SECONDS 1
#define RETRY_SECONDS 30

/* A child of slurmd. */
struct child {
	struct sf_epilog epilog; /* its job is 0 until we know it for an epilog */
	double since, look_up_at;
	bool reported, raised;
};

struct children SF_VEC(struct child);

static int list_epilog(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct child *child = data;

	(void)err;
	if (!job->id) {
		*job = (struct sf_job){ .id = child->epilog.job, .uid = child->epilog.uid, .started = time(NULL) };
		SF_SET(job->node, "%s", child->epilog.node);
	}
	job->epilog = child->epilog.pid;
	job->epilog_since = child->since;
	return 0;
}

static void look_up(struct child *child)
{
	struct sf_epilogs found;

	child->look_up_at = sf_now() + RETRY_SECONDS;
	if (sf_epilogs_find(&(struct sf_pids){ &child->epilog.pid, 1, 1 }, LOOKUP_SECONDS, &found, NULL) == 0 &&
	    found.n && found.at[0].node[0] && !strchr(found.at[0].node, '/'))
		child->epilog = found.at[0];
}

static void consider(const struct sf_watcher *watcher, struct child *child)
{
	double age = sf_now() - child->since, patience = sf_ending_patience(watcher);
	bool too_long = watcher->config.epilog_grace != SF_UNSET && age >= (double)watcher->config.epilog_grace;
	const struct sf_epilog *epilog = &child->epilog;

	if (!too_long && (patience == 0 || age < patience))
		return;
	if (!epilog->job && sf_now() >= child->look_up_at)
		look_up(child);
	if (!epilog->job)
		return;
	if (!child->reported)
		child->reported =
			sf_job_update(sf_job_entry(epilog->job, epilog->node).text, 0.1, list_epilog, child, NULL) == 0;
	if (!too_long || child->raised)
		return;

	struct sf_stuck_step stuck = { .trigger = SF_TRIGGER_EPILOG,
				       .job = epilog->job,
				       .process = epilog->pid,
				       .killed = sf_date() - (int64_t)age,
				       .found = sf_date(),
				       .found_at = sf_now() };

	SF_SET(stuck.node, "%s", epilog->node);
	/* An epilog that trips over its job's stuck tasks is part of that incident's story already. */
	child->raised = sf_store_covers(epilog->node, epilog->job, 0) || sf_store_queue_step(&stuck) == 0;
}

void sf_epilogs_follow(const struct sf_watcher *watcher)
{
	static struct children known;
	SF_FREE struct sf_pids pids = { 0 };
	struct children now = { 0 };

	if (watcher->slurmd)
		sf_slurmd_children(watcher->slurmd, &pids);
	SF_EACH(pid, pids) {
		const struct child *before = SF_FIND(known, pid, sf_pid_order);
		struct child *child = SF_PUSH(now);

		if (!child)
			break;
		*child = before ? *before : (struct child){ .epilog.pid = *pid, .since = sf_now() };
		consider(watcher, child);
	}
	SF_SORT(now, sf_pid_order);
	free(known.at);
	known = now;
}

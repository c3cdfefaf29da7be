/* Keeping the caps. This loop runs up to fifty times a second, and reads and writes nothing but the jobs' limits. */
#include "watch/watch.h"

#include "lib/base/log.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/pids.h"

#include <errno.h>

/* While steps share a cap, or jobs the node's room, and one is growing, a short pause keeps the overshoot small. */
#define RACING_PAUSE 0.02
#define RACING_GROWTH 4
#define RACING_SECONDS 2
/* Passes take at most one part in this many of a core. */
#define PASS_SHARE 3
/* With fewer busy steps, a race at worst doubles the cap, and nearly every MPI job has two. */
#define RACING_STEPS 3
#define LOCK_SECONDS 0.02

/* What a pass has seen of the jobs that could pass a limit together before the next. */
struct pass {
	struct sf_watcher *watcher;
	int64_t growing; /* jobs */
	int64_t wanted;  /* how many more PIDs the jobs' caps allow them */
	bool steps_share, steps_grew;
};

static void list_job(const struct sf_job *job, struct sf_holdings *holdings)
{
	bool over = !job->steps.n && !sf_proc_alive(job->epilog);

	if (job->id && SF_GROW(*holdings))
		SF_LAST(*holdings) = (struct sf_holding){ sf_job_entry(job->id, job->node),
							  job->holds,
							  job->node_refusals,
							  job->node_refused_at,
							  job->limits.mode == SF_CAP_ENFORCE,
							  over || (sf_pids_met_cap(job) && !job->cap_noticed) };
}

static int keep_cap(struct sf_job *job, void *data, struct sf_err *err)
{
	struct pass *pass = data;
	bool enforced = job->limits.mode == SF_CAP_ENFORCE, shares = enforced && sf_cgroup_is_unified(&job->place);
	int64_t held = job->holds;
	int status = 0, busy_steps = 0;

	if (job->limits.mode != SF_CAP_OFF) {
		sf_pids_follow_adoptions(job);
		status = sf_pids_balance(job, &pass->watcher->node.host, err);
	}

	bool grew = job->holds - held >= RACING_GROWTH;

	SF_EACH(step, job->steps)
		busy_steps += step->holds > (step->id == SF_STEP_EXTERN);
	pass->growing += grew;
	pass->wanted += enforced && job->steps.n ? SF_MAX(job->cap - job->holds, 0) : 0;
	pass->steps_share |= shares && busy_steps >= RACING_STEPS;
	pass->steps_grew |= shares && job->steps.n > 1 && grew;
	pass->watcher->entry_was_lost |= !job->id;
	list_job(job, &pass->watcher->node.holdings);
	return status;
}

static void keep_all(struct pass *pass, const struct sf_names *entries)
{
	static double quiet_until;
	struct sf_err err;

	SF_EACH(entry, *entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_update(entry->text, LOCK_SECONDS, keep_cap, pass, &err) == 0)
			continue;
		if (errno != EAGAIN)
			sf_log_rarely(&quiet_until, "%s", err.text);
		else if (sf_job_read(entry->text, &job, NULL) == 0)
			list_job(&job, &pass->watcher->node.holdings);
	}
}

struct sf_pace sf_caps_keep(struct sf_watcher *watcher)
{
	static double hurry_until, counted_until;
	struct sf_host *host = &watcher->node.host;
	SF_FREE struct sf_names entries = { 0 };
	struct pass pass = { .watcher = watcher };
	double start = sf_own_cpu();

	sf_job_list(&entries);
	host->jobs = (int64_t)entries.n;
	host->in_use = entries.n ? sf_host_threads() : 0;
	watcher->node.holdings.n = 0;
	keep_all(&pass, &entries);

	bool jobs_share = pass.wanted > SF_MAX(sf_node_room(host), 0);

	if (pass.steps_grew || (jobs_share && pass.growing))
		hurry_until = sf_now() + RACING_SECONDS;
	if (!jobs_share || pass.growing >= host->growing_jobs || sf_now() >= counted_until) {
		host->growing_jobs = jobs_share ? pass.growing : 0;
		counted_until = sf_now() + RACING_SECONDS;
	}

	double shortest = SF_MIN(SF_MAX(RACING_PAUSE, (sf_own_cpu() - start) * (PASS_SHARE - 1)), 1);

	return (struct sf_pace){ sf_now() < hurry_until ? shortest : 1, pass.steps_share || jobs_share ? shortest : 1 };
}

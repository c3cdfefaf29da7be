/* One round over the node's jobs. */
#include "watch/watch.h"

#include "common/log.h"
#include "common/pids.h"
#include "common/refusal.h"

#include <errno.h>

/* While several steps share a cap and the job is growing, a short pause keeps the overshoot small. */
#define RACING_PAUSE 0.1

struct round {
	struct sf_watcher *watcher;
	bool full, racing;
};

static int tend(struct sf_job *job, void *data, struct sf_err *err)
{
	struct round *round = data;
	int64_t held = job->holds;
	struct sf_census census = { .on_filesystem = true };

	if (!job->id || (!round->full && job->steps.n == 1 && job->limits.mode == SF_CAP_OFF))
		return 0;
	if (round->full)
		sf_pids_retire(job);
	sf_pids_follow_adoptions(job);

	int status = sf_pids_balance(job, &round->watcher->host, err);

	round->racing |= job->place.version == 2 && job->steps.n > 1 && job->holds - held >= 8;
	if (sf_refusal_is_new(job) || (round->full && job->findings[SF_CAP].untold))
		sf_census_take(job, &census);
	if (sf_refusal_is_new(job))
		sf_refusal_open(job, &census, round->watcher->host.cpus);
	sf_watch_announce(round->watcher, job, !census.on_filesystem && job->steps.n);
	if (!job->steps.n)
		job->id = 0;
	return status;
}

double sf_watch_jobs(struct sf_watcher *watcher, bool full, size_t *jobs)
{
	static double hurry_until, complained;
	SF_FREE struct sf_names entries = { 0 };
	struct round round = { .watcher = watcher, .full = full };
	struct sf_err err;

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		if (sf_job_update(entry->text, 0.02, tend, &round, &err) == 0 || errno == EAGAIN ||
		    sf_now() < complained)
			continue;
		sf_log(LOG_ERR, "%s", err.text);
		complained = sf_now() + 60;
	}
	*jobs = entries.n;
	if (round.racing)
		hurry_until = sf_now() + 2;
	return sf_now() < hurry_until ? RACING_PAUSE : 1;
}

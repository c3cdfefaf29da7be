/* A job whose selectors could not be judged when it started, because slurmctld or the name service did not answer. */
#include "watch/track.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/jobs/who.h"

#define LOOK_UP_SECONDS 20
#define FIRST_PAUSE 5.0

static int enter(struct sf_job *job, void *data, struct sf_err *err)
{
	(void)err;
	if (!job->id || !job->undecided)
		return 0;
	sf_job_take_settings(job, data);
	if (!job->undecided)
		sf_log(LOG_NOTICE, "job %u on %s now has its settings, with CapMode=%s", job->id, job->node,
		       sf_cap_modes[job->limits.mode]);
	return 0;
}

static int look_up(void *data, struct sf_err *err)
{
	const struct sf_name *entry = data;
	struct sf_config config;

	return sf_who_look_up_entry(entry->text, LOOK_UP_SECONDS, &config, err) < 0 ?
		       -1 :
		       sf_job_update(entry->text, 10, enter, &config, err);
}

void sf_examine_undecided(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_track *track)
{
	if (job->undecided && sf_now() >= track->look_up_at &&
	    sf_child_start(SF_POOL_ERRAND, LOOK_UP_SECONDS + 15, look_up, &track->entry, NULL) == 0)
		track->look_up_at = sf_now() + sf_back_off(FIRST_PAUSE, track->look_ups++,
							   (double)watcher->config.recheck_interval);
}

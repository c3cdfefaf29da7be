/* A job whose selectors could not be judged when it started, because slurmctld or the name service did not answer. */
#include "watch/job_memory.h"

#include "lib/base/log.h"
#include "lib/jobs/identity.h"

#define LOOK_UP_SECONDS 20
#define FIRST_PAUSE 5.0

static int take_settings(struct sf_job *job, void *data, struct sf_err *err)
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

	return sf_identity_look_up_entry(entry->text, LOOK_UP_SECONDS, &config, err) < 0 ?
		       -1 :
		       sf_job_update(entry->text, 10, take_settings, &config, err);
}

void sf_undecided_follow(const struct sf_config *config, const struct sf_job *job, struct sf_job_memory *memory)
{
	if (job->undecided && sf_now() >= memory->look_up_at &&
	    sf_child_launch(SF_POOL_ERRAND, LOOK_UP_SECONDS + 15, look_up, &memory->entry, NULL) == 0)
		memory->look_up_at =
			sf_now() + sf_back_off(FIRST_PAUSE, memory->look_ups++, (double)config->recheck_interval);
}

/* Saying each finding once: to syslog, to NotifyProgram, and to the job's owner. */
#include "watch/watch.h"

#include "common/log.h"
#include "common/slurm.h"

void sf_watch_announce(const struct sf_watcher *watcher, struct sf_job *job, bool may_tell)
{
	for (enum sf_kind kind = 0; kind < SF_KINDS; kind++) {
		struct sf_finding *finding = &job->findings[kind];
		char text[sizeof(finding->message) + 16];

		if (finding->opened && !finding->announced) {
			sf_log(LOG_WARNING, "job %u (uid %u) on %s: %s: %s. %s", job->id, job->uid, job->node,
			       sf_kind_names[kind], finding->evidence, finding->advice);
			finding->announced = true;
		}
		if (finding->untold && may_tell) {
			SF_SET(text, "stepfence: %s", finding->message);
			finding->untold = sf_slurm_tell(&watcher->config, job->id, text, NULL) < 0;
		}
	}
}

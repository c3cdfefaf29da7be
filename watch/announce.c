/* Saying each finding once: to syslog, to NotifyProgram, and to the job's owner. */
#include "watch/watch.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/incident/notify.h"
#include "lib/jobs/finding.h"

#define TELL_SECONDS 30
#define MOST_TRIES 3

struct message {
	const struct sf_config *config;
	const struct sf_job *job;
	enum sf_finding_kind kind;
};

static int mark_told(struct sf_job *job, void *data, struct sf_err *err)
{
	(void)err;
	job->findings[((const struct message *)data)->kind].untold = false;
	return 0;
}

/* The message stays untold until slurmctld has it, so the plugin still says it if the job ends first. */
static int tell_owner(void *data, struct sf_err *err)
{
	const struct message *message = data;
	const struct sf_job *job = message->job;
	char text[sizeof(job->findings->message) + 16];

	SF_SET(text, "stepfence: %s", job->findings[message->kind].message);
	if (sf_slurm_tell(&(struct sf_slurm){ message->config, job->node, sf_now() + TELL_SECONDS }, job->id, text,
			  err) < 0)
		return -1;
	return sf_job_update(sf_job_entry(job->id, job->node).text, 10, mark_told, data, err);
}

bool sf_watch_owes(const struct sf_finding *finding)
{
	return finding->untold && finding->tries < MOST_TRIES && sf_now() >= finding->retry_at;
}

static void tell_administrator(const struct sf_config *config, const struct sf_job *job, enum sf_finding_kind kind)
{
	const struct sf_finding *finding = &job->findings[kind];
	SF_JSON event = sf_json_document();
	struct sf_err err;

	sf_log(LOG_WARNING, "job %u (uid %u) on %s: %s: %s. %s", job->id, job->uid, job->node, sf_finding_names[kind],
	       finding->evidence, finding->advice);
	sf_job_store(job, event);
	sf_finding_store(job, kind, event);
	if (sf_notify(config, "finding", event, &err) < 0)
		sf_log(LOG_ERR, "NotifyProgram did not get the event: %s", err.text);
}

void sf_watch_announce(const struct sf_watcher *watcher, struct sf_job *job, bool may_tell)
{
	for (enum sf_finding_kind kind = 0; kind < SF_FINDING_KINDS; kind++) {
		struct sf_finding *finding = &job->findings[kind];

		if (finding->opened && !finding->announced && (sf_now() >= finding->pending_until || !job->steps.n)) {
			tell_administrator(&watcher->config, job, kind);
			finding->announced = true;
		}
		if (may_tell && sf_watch_owes(finding) &&
		    sf_child_start(SF_POOL_ERRAND, TELL_SECONDS + 15, tell_owner,
				   &(struct message){ &watcher->config, job, kind }, NULL) == 0)
			finding->retry_at = sf_now() + 2 * TELL_SECONDS * ++finding->tries;
	}
}

/* Saying each finding once: to syslog, to NotifyProgram, and to the job's owner. */
#ifndef SF_ANNOUNCE_H
#define SF_ANNOUNCE_H

#include "lib/base/json.h"
#include "lib/findings/store.h"

struct sf_audience {
	const struct sf_config *config;
	/* Whether syslog must not get names that users choose. While that is being found out, such lines wait. */
	enum sf_tristate names_are_private;
};

/* The watcher's way to hand results over. findings are those that the checks were given, and come back up to date. */
int sf_findings_announce(const struct sf_job *job, const struct sf_check_results *results, struct sf_audience audience,
			 struct sf_findings *findings);
bool sf_findings_are_announced(const struct sf_findings *findings);

/* Hands the named event to NotifyProgram, if there is one. Does not wait, and the program's failure is logged. */
int sf_notify(const struct sf_config *config, const char *event, json_object *document);
/* The same, but keeps the event in the run folder if no child can be started for it. */
int sf_notify_or_queue(const struct sf_config *config, const char *event, json_object *document);
/* Sends the events for which no child could be started at the time, oldest first. */
void sf_notify_waiting(const struct sf_config *config);

#endif

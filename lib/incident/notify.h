/* The site's own programs: NotifyProgram and ResumeCheckProgram. */
#ifndef SF_NOTIFY_H
#define SF_NOTIFY_H

#include "lib/incident/incident.h"

/* Does not wait, and the program's failure is logged. */
int sf_notify_incident(const struct sf_config *config, const char *event, const struct sf_incident *incident);

/* What the fence has done to a node, or has refused to do. */
struct sf_fence_action {
	const char *event, *node;
	const char *reason; /* that the node has, or had until it was resumed */
	struct sf_line text;
};

/* The event waits in the run folder if the program cannot be started. */
void sf_notify_action(const struct sf_config *config, const struct sf_fence_action *action);

/* Runs ResumeCheckProgram, and fails unless it exits 0 in time. */
int sf_resume_check(const struct sf_config *config, const struct sf_incident *incident, struct sf_err *err);

#endif

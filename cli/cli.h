/* The subcommands of "stepfence", one to a file, and what they share. */
#ifndef SF_CLI_H
#define SF_CLI_H

#include "lib/base/command.h"
#include "lib/config/config.h"

extern const struct sf_command sf_command_advise, sf_command_capture, sf_command_config, sf_command_doctor,
	sf_command_explain, sf_command_summary, sf_command_report, sf_command_status, sf_command_watch;

/* Receives a loaded incident, and its folder. */
typedef void sf_incident_visitor(json_object *incident, const char *dir, void *data);

/*
 * Visits the incidents in dir and below it. A damaged one is named on stderr, added to skipped, and left out.
 * Fails only if dir itself cannot be read.
 */
int sf_incidents_walk(const char *dir, sf_incident_visitor *visit, void *data, json_object *skipped,
		      struct sf_err *err);

/* The few fields that stand for an incident in a list. */
json_object *sf_incident_outline(json_object *incident);

#endif

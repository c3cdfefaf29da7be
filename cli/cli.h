/* The subcommands of "stepfence", one to a file or a folder, and what they share. */
#ifndef SF_CLI_H
#define SF_CLI_H

#include "lib/base/command.h"
#include "lib/incident/incident.h"

extern const struct sf_command sf_command_advise, sf_command_capture, sf_command_cluster, sf_command_config,
	sf_command_doctor, sf_command_explain, sf_command_summary, sf_command_report, sf_command_selftest,
	sf_command_status, sf_command_watch, sf_command_why;

/* Receives a loaded incident, and its folder. */
typedef void sf_incident_taker(const struct sf_incident *incident, const char *dir, void *data);

/* Receives a file of job records. Fails to end the search. */
typedef int sf_records_taker(const char *path, void *data, struct sf_err *err);

/*
 * These read what is in dir and below it, through links too, and each folder once. What cannot be read is named on
 * stderr, added to skipped, and left out. They fail only if dir itself cannot be read, or memory runs out.
 */
int sf_stored_incidents(const char *dir, sf_incident_taker *take, void *data, json_object *skipped, struct sf_err *err);
/* The files whose names end in .jsonl. It leaves it to the search for incidents to name the folders that it skips. */
int sf_stored_records(const char *dir, sf_records_taker *take, void *data, json_object *skipped, struct sf_err *err);

/* The few fields that stand for an incident in a list. */
struct sf_outline {
	char id[SF_ID_SIZE], node[SF_NAME], step[16], state[8], cause[16], action[16], reason[SF_REASON_SIZE];
	int64_t job, uid, opened, cleared;
	bool partial;
	struct sf_line verdict;
};

struct sf_outlines SF_VEC(struct sf_outline);

void sf_outlines_add(struct sf_outlines *outlines, const struct sf_incident *incident);
void sf_outlines_store(const struct sf_outlines *outlines, json_object *array);

/* Prints the evidence of capture or explain, as the options ask. */
void sf_print_evidence(const struct sf_call *call, const struct sf_evidence *evidence);

#endif

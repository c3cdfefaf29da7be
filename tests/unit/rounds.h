/* Runs the watcher's rounds on made-up jobs in the scratch folder, and keeps what syslog gets. */
#ifndef ROUNDS_H
#define ROUNDS_H

#include "tests/unit/support.h"
#include "watch/watch.h"

extern struct sf_watcher watcher;

/* For .init. The node has 6,000 PIDs, FindingHold is 0, and nothing is private. */
void rounds_begin(void);
/* Enters a job of uid 1000 + id, with one step whose counter holds that many, and a cap of 3,000 that only observes. */
void put_job(uint32_t id, int holds);
void change_job(uint32_t id, void (*change)(struct sf_job *job));
void run_rounds(int times, int pids_in_use);
/* How many lines so far hold that text. */
int logged(const char *text);
/* The job's finding of that kind, as it is stored. */
struct sf_finding stored_finding(uint32_t id, enum sf_finding_kind kind);

#endif

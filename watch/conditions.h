/* The conditions behind findings: from figures to a yes or no, with the words for it. Nothing here reads anything. */
#ifndef SF_CONDITIONS_H
#define SF_CONDITIONS_H

#include "lib/jobs/census.h"
#include "lib/kernel/load.h"

/* A slurmstepd's figures. Shares are of one core. */
struct sf_daemon_load {
	uint32_t step;
	int64_t threads, tasks;
	double share;
};

/* One look at a job. Rates are since the look before, and negative where they are not known. */
struct sf_look {
	const struct sf_job *job;
	const struct sf_config *config;
	int64_t host_cpus, poll_interval;
	double cores_used, throttled_share, faults_per_second, refaults_per_second;
	double cpu_pressure, io_pressure;
	struct sf_census census;
	struct sf_cgroup_memory memory;
	struct sf_node_memory node_memory;
	struct sf_daemon_load adopter; /* the extern step's, without its periodic polling */
	struct sf_daemon_load poller;  /* the one that spends most on periodic polling */
};

/* Whether counters give reason to walk the job's processes. */
bool sf_look_is_suspicious(const struct sf_look *look, struct sf_node_load node);
bool sf_look_is_idle(const struct sf_look *look);

/* Each returns whether its condition holds, and if so fills in evidence, advice and any message to the user. */
typedef bool sf_condition(const struct sf_look *look, struct sf_finding *words);
sf_condition sf_is_fanout, sf_is_stall, sf_is_thrashing, sf_is_adoption, sf_is_accounting;

/* Turns a run of answers into a finding that opens and closes. */
struct sf_hold {
	double since; /* or 0 */
	int misses;
};

enum sf_turn { SF_STAY, SF_OPEN, SF_SHUT };

/* One answer of no is forgiven, since samples are noisy. */
enum sf_turn sf_hold_update(struct sf_hold *hold, bool holds, double now, double seconds);

/* Starts zeroed. */
struct sf_load_trend {
	double load, read_at;
	int raised; /* readings in a row */
};
/* Takes in the first figure of /proc/loadavg. False if no thread of the node can be in a lasting wait. */
bool sf_load_allows_wait(struct sf_load_trend *trend, double load, double now);

#endif

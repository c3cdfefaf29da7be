/*
 * A check is given a reading of a job or of the node, keeps its own memory between readings, and says whether its
 * condition holds, with the evidence. It opens, stores and announces nothing: lib/findings/ does that.
 */
#ifndef SF_CHECK_H
#define SF_CHECK_H

#include "lib/base/child.h"
#include "lib/findings/finding.h"
#include "lib/jobs/census.h"

/* What the loop that keeps the caps has seen of one job. */
struct sf_holding {
	struct sf_name entry;
	int64_t holds, node_refusals;
	double node_refused_at;
	bool enforced;
	bool has_news; /* it has just met its cap, or has ended */
};

struct sf_holdings SF_VEC(struct sf_holding);

struct sf_node_reading {
	const struct sf_config *config;
	struct sf_host host;
	struct sf_node_load load;
	struct sf_holdings holdings;
	enum sf_tristate short_of_pids;           /* unknown also for FindingHold after a shortage */
	const struct sf_hung_mounts *hung_mounts; /* NULL if they could not be read */
	int64_t poll_interval;                    /* of Slurm's accounting */
};

/* A slurmstepd's figures. Shares are of one core. */
struct sf_daemon_load {
	bool known;
	uint32_t step;
	int64_t threads;
	double share;
};

enum sf_step_hold { SF_STEPS_FREE, SF_STEP_REPORTED, SF_STEP_UNHOOKED, SF_STEP_TRACED, SF_STEP_ON_OWN_MOUNT };

/* A step that should have ended. */
struct sf_step_trouble {
	enum sf_step_hold hold;
	uint32_t step;
	double seconds; /* since it was told to end */
	bool tasks_hold_it;
	struct sf_task tracer;
	struct sf_path connection; /* of the owner's mount; empty if there are several */
};

/* Rates are since the reading before, and negative where they are not known. */
struct sf_job_reading {
	const struct sf_node_reading *node;
	const struct sf_job *job;
	const struct sf_config *config; /* with the job's own settings */
	const struct sf_findings *findings;
	bool peak_is_new;
	double cores_used, throttled_share, faults_per_second, refaults_per_second;
	/* Whether the census is there: SF_NO if the counters give no reason for one, SF_UNKNOWN if it is not due yet.
	 */
	enum sf_tristate counted;
	struct sf_census census;
	double cpu_pressure, io_pressure;
	struct sf_cgroup_memory memory;
	struct sf_node_memory node_memory;
	struct sf_daemon_load adopter; /* the extern step's, without its periodic polling */
	struct sf_daemon_load poller;  /* the one that has spent most on that, once a window of several polls is over */
	struct sf_step_trouble trouble;
};

/* Starts zeroed, and lasts as long as the job or the worker. Losing it only restarts the timers. */
struct sf_check_memory {
	struct sf_hold hold;
	struct sf_child *child;
	void *own; /* the check's own_size bytes */
};

/* Answers SF_UNKNOWN to leave the finding as it is. */
typedef enum sf_tristate sf_job_check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
				      struct sf_check_result *result);
/* Adds a result for each case that holds, and answers for all other cases. */
typedef enum sf_tristate sf_node_check(const struct sf_node_reading *reading, struct sf_check_memory *memory,
				       struct sf_check_results *results);

struct sf_check {
	enum sf_finding_kind kind;
	sf_job_check *of_job;
	sf_node_check *of_node; /* for a kind of the node */
	size_t own_size;
};

#define SF_CHECK_DECLARATION(value, word, ...) extern const struct sf_check sf_check_##word;
SF_KINDS(SF_CHECK_DECLARATION)

/* Runs one check on a job. */
void sf_check_job(const struct sf_check *check, const struct sf_job_reading *reading, struct sf_check_memory *memory,
		  struct sf_check_results *results);
/*
 * Runs the checks that need only a job's counts of PIDs, and no memory. The plugin does that too, since a job can meet
 * a limit and end within a second.
 */
void sf_check_pid_limits(const struct sf_job *job, bool peak_is_new, const struct sf_config *config,
			 const struct sf_host *host, const struct sf_findings *findings,
			 struct sf_check_results *results);

#endif

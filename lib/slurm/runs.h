/* The runs of jobs, for "stepfence cluster". Call these as those of cluster.h, in a child after sf_slurm_start. */
#ifndef SF_SLURM_RUNS_H
#define SF_SLURM_RUNS_H

#include "lib/base/util.h"

/* A job that is requeued has several. The texts last until the child ends. */
struct sf_slurm_run {
	uint32_t id, array_id; /* array_id is 0 unless it is a task of an array */
	int64_t task;
	uid_t uid;
	const char *nodes, *state;
	const char *system_comment; /* slurmdbd's */
	int64_t began, ended;       /* dates, each 0 until then */
	int64_t limit;              /* seconds, or 0 */
	bool from_controller;
};

struct sf_slurm_runs SF_VEC(struct sf_slurm_run);

/* One job with all its parts, or with an id of 0 all jobs. task is an array's, or -1. */
struct sf_slurm_job_choice {
	uint32_t id;
	int64_t task;
};

/* These append what slurmctld has, and what slurmdbd has. */
int sf_slurm_recent_runs(struct sf_slurm_job_choice choice, struct sf_slurm_runs *runs, struct sf_err *err);
int sf_slurm_recorded_runs(struct sf_slurm_job_choice choice, struct sf_slurm_runs *runs, struct sf_err *err);
/* Appends the wanted ones of all runs that had not ended by that date, some of them twice. Asks for a day at a time. */
int sf_slurm_search_runs(int64_t since, bool (*is_wanted)(const struct sf_slurm_run *run), struct sf_slurm_runs *runs,
			 struct sf_err *err);

/* Whether slurm.conf's PrivateData keeps other users' jobs from this user. May ask slurmdbd. */
bool sf_slurm_hides_jobs(void);

#endif

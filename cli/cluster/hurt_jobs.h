/* The jobs that have hung or could not be ended, from their verdicts and from what the nodes say. Reads nothing. */
#ifndef SF_HURT_JOBS_H
#define SF_HURT_JOBS_H

#include "lib/publish/notice.h"
#include "lib/slurm/runs.h"

enum sf_mention_kind {
	SF_MENTION_LISTED,    /* a comment lists the job among those that wait now */
	SF_MENTION_IN_REASON, /* which also names jobs that have stopped waiting */
	SF_MENTION_DOUBTFUL,  /* a comment gives only a number of jobs, and this one runs there */
};

/* A node's comment or reason that names a job. The notice has the node's name, and lasts if the trouble does. */
struct sf_mention {
	uint32_t job;
	enum sf_mention_kind kind;
	struct sf_notice notice;
};

struct sf_mentions SF_VEC(struct sf_mention);

/* One run. */
struct sf_hurt_job {
	struct sf_slurm_run run; /* its uid is -1 if Slurm has forgotten the job */
	struct SF_VEC(struct sf_notice) notices;
	struct sf_notice chief; /* its longest hang, or else its kill */
	int64_t hung_seconds, last_date;
	bool hangs_now, unkillable, doubtful;
	int64_t drains; /* by all runs of its job or array, if it keeps draining nodes; or 0 */
};

struct sf_hurt_jobs SF_VEC(struct sf_hurt_job);

void sf_hurt_jobs_free(struct sf_hurt_jobs *jobs);

/* Sorts the runs, and makes one of each that has been given twice, as by slurmctld and by slurmdbd. */
void sf_runs_merge(struct sf_slurm_runs *runs);
/* The job's first run among the merged ones, or NULL. */
const struct sf_slurm_run *sf_runs_find(const struct sf_slurm_runs *runs, uint32_t job);

/* Appends them in the order of their ids. Sorts the mentions. Returns false without memory. */
bool sf_hurt_jobs_find(const struct sf_slurm_runs *runs, struct sf_mentions *mentions, int64_t now,
		       struct sf_hurt_jobs *jobs);

/* 812, or 800_12. */
struct sf_word sf_hurt_job_name(const struct sf_hurt_job *job);
/* What it has lost, and the command that helps. */
struct sf_line sf_hurt_job_advice(const struct sf_hurt_job *job, int64_t now);

#endif

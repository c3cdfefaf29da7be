/* A job as a user names it, with all its heterogeneous components. Call these as those of cluster.h are called. */
#ifndef SF_JOB_PARTS_H
#define SF_JOB_PARTS_H

#include "lib/slurm/cluster.h"

enum sf_job_phase { SF_JOB_PENDING, SF_JOB_RUNNING, SF_JOB_SUSPENDED, SF_JOB_COMPLETING, SF_JOB_OVER };

struct sf_job_part {
	uint32_t id;
	uid_t uid;
	gid_t gid;
	enum sf_job_phase phase;
	const char *state, *reason; /* in Slurm's words; the reason is for a pending job */
	const char *nodes;
	int64_t began, ended;
	bool is_array_task;
	uint32_t het_id,
		het_offset; /* het_id is 0 unless it is a component of a heterogeneous job that slurmctld has */
};

struct sf_job_parts SF_VEC(struct sf_job_part);

/* From slurmctld, or else from slurmdbd. task is an array's, or -1. Appends nothing for a job that neither shows. */
int sf_slurm_job_parts(uint32_t id, int64_t task, struct sf_job_parts *parts, struct sf_err *err);

/* How to start a step of one task on each of some nodes, beside the job's own steps. */
struct sf_srun {
	char program[SF_PATH];
	char setting[SF_PATH + 16]; /* SLURM_CONF=..., or empty */
	const char *no_tree;        /* the option with which one node that hangs holds up no other; or NULL */
	size_t width;               /* without that, how many nodes srun reaches directly */
};

int sf_slurm_srun(const struct sf_config *config, struct sf_srun *srun, struct sf_err *err);

#endif

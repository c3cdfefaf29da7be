/* Our own hierarchy on cgroup v1, where Slurm leaves pids alone: stepfence/job_ID.NODE/step_X. For pids.c only. */
#ifndef SF_PIDS_V1_H
#define SF_PIDS_V1_H

#include "lib/jobs/pids.h"

/* Also sets job->pids_dir. */
int sf_pids_v1_create(struct sf_job *job, uint32_t step, struct sf_err *err);
int sf_pids_v1_attach(const struct sf_job *job, uint32_t step, const struct sf_pids *tids, struct sf_err *err);
void sf_pids_v1_remove(const struct sf_job *job, uint32_t step);
void sf_pids_v1_remove_job(const struct sf_job *job);

#endif

/* Keeping a job's cap: counting its steps' tasks, and setting their limits. */
#ifndef SF_PIDS_H
#define SF_PIDS_H

#include "lib/jobs/job.h"
#include "lib/kernel/host.h"
#include "lib/kernel/pids_controller.h"

struct sf_pids_tree sf_pids_tree_of(const struct sf_job *job);

/* Gives the step a cgroup that counts its tasks. */
int sf_pids_prepare(struct sf_job *job, struct sf_step *step, struct sf_err *err);
/* Makes sure that a task which has not run yet is counted. */
int sf_pids_attach(const struct sf_job *job, uint32_t step, pid_t pid, struct sf_err *err);
/* Counts the tasks that Slurm has adopted into the extern step since the last call. */
void sf_pids_follow_adoptions(const struct sf_job *job);

/* The --max-pids of the newest step that has one, or 0. */
int64_t sf_pids_asked(const struct sf_job *job);
/* Reads the counters into the job, works out its cap, and sets the limits. */
int sf_pids_balance(struct sf_job *job, const struct sf_host *host, struct sf_err *err);
/* After a balance: forgets the steps that have ended and hold no task, and removes what we made for them. */
void sf_pids_retire(struct sf_job *job);

#endif

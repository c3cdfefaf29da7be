/* Keeping a job's cap: counting its steps' tasks, and setting their limits. */
#ifndef SF_PIDS_H
#define SF_PIDS_H

#include "lib/jobs/job.h"
#include "lib/kernel/host.h"
#include "lib/kernel/pids_controller.h"

struct sf_pids_tree sf_pids_tree_of(const struct sf_job *job);

/* Gives the step a cgroup that counts its tasks. */
int sf_pids_prepare(struct sf_job *job, struct sf_step *step, struct sf_err *err);
/* On v1, notes the folders that count the job's memory and CPU, which only the cgroups of one of its tasks show. */
void sf_pids_note_counters(struct sf_job *job, pid_t task);
/* A step's limit until its pids.max has been written. */
#define SF_LIMIT_UNWRITTEN (-2)

/* Takes up the counters and the limits that the steps have already. Returns the cap that those amount to, or SF_UNSET.
 */
int64_t sf_pids_take_over(struct sf_job *job);
/* Makes sure that a task which has not run yet is counted. */
int sf_pids_attach(const struct sf_job *job, uint32_t step, pid_t pid, struct sf_err *err);
/* Counts the tasks that Slurm has adopted into the extern step since the last call. */
void sf_pids_follow_adoptions(const struct sf_job *job);

/* Reads the counters into the job, works out its cap, and sets the limits. */
int sf_pids_balance(struct sf_job *job, const struct sf_host *host, struct sf_err *err);
/* Whether the cap has refused the job a fork, or would have if it were enforced. */
bool sf_pids_met_cap(const struct sf_job *job);
/* Whether the job may have met a limit that is not ours since the last call. If so, reads its ulimit -u. */
bool sf_pids_take_new_peak(struct sf_job *job);
/* After a balance: forgets the steps that have ended and hold no task, and removes what we made for them. */
void sf_pids_retire(struct sf_job *job);
/* On v1, removes the empty cgroups of jobs that the register has lost, such as one that stuck during an upgrade. */
void sf_pids_sweep(void);

#endif

/*
 * The register of jobs on this node: one file each in the run folder, shared by the job's slurmstepds
 * and the watcher. A writer holds the job's lock. A reader needs none, and the job's owner may be one. Files are
 * written in place, so a reader may get parts of two versions: enough to show a job, but not to act on it.
 */
#ifndef SF_JOB_H
#define SF_JOB_H

#include "lib/config/config.h"
#include "lib/kernel/load.h"
#include "lib/kernel/procfs.h"

/* Stands for a slurmstepd that does not know its id on the host, until the watcher has looked it up. */
#define SF_STEPD_UNKNOWN (-1)

struct sf_step {
	uint32_t id;
	pid_t stepd;
	bool counted;     /* it has a cgroup with the pids controller */
	bool raised;      /* an incident has taken it up */
	bool closed;      /* it may start nothing more */
	bool ended;       /* slurmstepd has finished with it, but tasks remain */
	bool tasks_ended; /* slurmstepd has seen its last task end, and kills what is left */
	bool killed;      /* stepfence has finished Slurm's kill */
	int64_t asked;
	int64_t holds, limit, refusals; /* as last read and set */
	double told_to_end;             /* or 0 */
};

/* A task that has ended, of a step that has several. */
struct sf_task_end {
	uint32_t step, rank;
	pid_t pid;  /* 0 in a slot that is free */
	int status; /* as from waitpid */
};

/* These structs are stored as they stand, so any change to them needs a new number. */
#define SF_JOB_LAYOUT 4

struct sf_job {
	uint32_t layout, id;
	uid_t uid;
	char node[SF_NAME];
	uint32_t node_index, node_count;
	struct sf_place place;
	char pids_dir[SF_PATH], memory_dir[SF_PATH], cpu_dir[SF_PATH]; /* on v1; empty where there is none */
	struct sf_limits limits;
	int64_t meant_mode;   /* which limits.mode would be, but for a mistake in the settings or an undecided line */
	uint32_t fingerprint; /* of the settings that it has last followed */
	int64_t cores, step_cpus, cpus, cap;
	int64_t found_cap; /* in its cgroups, if the register had lost the job; or 0. It only ever raises the cap. */
	int64_t started, holds, peak;
	int64_t checked_peak;  /* the peak when the limits that are not ours were last checked */
	int64_t process_limit; /* ulimit -u, as last seen; or 0 */
	int64_t refusals, extern_refusals;
	int64_t own_refusals;                  /* those of the refusals that came while the cap was lowered */
	int64_t node_refusals, outer_refusals; /* at the node's reserve, and at the limit of a cgroup above the job's */
	int64_t login_refusals, refused_sessions; /* by pam_stepfence, and how many sessions it found the last time */
	double at_cap_at, node_refused_at, login_refused_at;
	int64_t sessions, orphans; /* in the extern step */
	int64_t fuse_aborts;
	uint32_t requeues; /* as the batch step is told */
	pid_t epilog;      /* one that runs long, and for which the entry is kept */
	double epilog_since;
	double exit_seconds; /* the longest that a step took to go */
	char shape[SF_NAME]; /* of its processes, when they were last counted */
	char partition[48];  /* for its record only; it may come from the job's environment */
	bool adopted;        /* it has had a session or an orphan */
	bool lowered;        /* by --max-pids */
	bool quiet;          /* TellUsers=no */
	bool undecided;    /* a line with selectors may apply to it, and it only observes its cap until that is known */
	bool told_request; /* that --max-pids asked for more than the site allows */
	bool held_by_node; /* the node's reserve, and not its cap, is what limits it */
	bool cap_noticed;  /* the watcher has seen that it met its cap */
	bool peak_sampled; /* the kernel has no pids.peak, so a burst between two readings is missing from peak */
	bool kill_completed; /* for one of its steps */
	uint64_t own_keys;   /* a bit for each key that a line with selectors has set for it */
	int32_t own_values[SF_CONFIG_KEYS];
	struct sf_task_end ends[8]; /* the latest first */
	struct SF_VEC(struct sf_step) steps;
};

void sf_job_free(struct sf_job *job);
/* Without memory, the copy has no steps and an id of 0. */
void sf_job_copy(struct sf_job *copy, const struct sf_job *job);

/* Appends the names of the entries. */
void sf_job_list(struct sf_names *entries);
bool sf_job_is_listed(const char *entry);
/* Removes what writers that were killed have left. */
void sf_job_sweep(void);
struct sf_name sf_job_entry(uint32_t id, const char *node);
/* The job id in an entry's name. */
uint32_t sf_job_entry_id(const char *entry);
/* errno is ENOENT if there is no such entry. */
int sf_job_read(const char *entry, struct sf_job *job, struct sf_err *err);

typedef int sf_job_change(struct sf_job *job, void *data, struct sf_err *err);

/*
 * Runs change under the job's lock, waiting at most wait seconds for it, and stores the job.
 * A job that is not there, or whose entry makes no sense, arrives zeroed. One that is left with an id of 0 is removed.
 */
int sf_job_update(const char *entry, double wait, sf_job_change *change, void *data, struct sf_err *err);

/* The job in whose cgroup the thread is, or -1. */
int64_t sf_job_of(pid_t tid);

/* When the list is full, the oldest task that ended well makes room, or else the oldest. */
void sf_job_add_end(struct sf_job *job, struct sf_task_end end);

struct sf_counters sf_job_counters(const struct sf_job *job);
struct sf_step *sf_job_step(const struct sf_job *job, uint32_t id);
/* The job's step if it still has that slurmstepd, or NULL. A requeued job gets the ids and cgroups of its earlier run.
 */
struct sf_step *sf_job_same_step(const struct sf_job *job, const struct sf_step *step);
/* Appends the status of every thread of the user's. */
void sf_job_threads(const struct sf_job *job, struct sf_tasks *threads);
/* On v1, all tasks of such a job are in state D. */
bool sf_job_is_suspended(const struct sf_job *job);
/* Whether its owner gets messages, and this is one of the few nodes of the job that do so. */
bool sf_job_speaks(const struct sf_job *job);

#endif

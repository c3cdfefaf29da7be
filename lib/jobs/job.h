/*
 * The register of jobs on this node: one file each in the run folder, shared by the job's slurmstepds
 * and the watcher. A writer holds the job's lock. A reader needs none, and the job's owner may be one. Files are
 * written in place, so a reader may get parts of two versions: enough to show a job, but not to act on it.
 */
#ifndef SF_JOB_H
#define SF_JOB_H

#include "lib/config/config.h"
#include "lib/kernel/load.h"

enum sf_finding_kind {
	SF_FINDING_CAP,
	SF_FINDING_FANOUT,
	SF_FINDING_STALL,
	SF_FINDING_MEMORY,
	SF_FINDING_ADOPTION,
	SF_FINDING_ACCOUNTING,
	SF_FINDING_STUCK,
	/* Layout 1 has no room for these, so they are stored in a second file. */
	SF_FINDING_HUNG,
	SF_FINDING_IDLE,
	SF_FINDING_NODE,
	SF_FINDING_LIMIT,
	SF_FINDING_KINDS
};

extern const char *const sf_finding_names[SF_FINDING_KINDS];

struct sf_finding {
	int64_t opened; /* epoch seconds, or 0 if it never has */
	bool open;
	bool announced;       /* to the administrator */
	double pending_until; /* a child is still adding to the evidence; or 0 */
	bool untold;          /* the message waits to go to the user */
	int32_t tries;        /* to send it */
	double retry_at;
	char cause[16]; /* of a stall, if its stacks show one */
	char evidence[1024], advice[256], message[640];
};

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

/*
 * These structs are stored as they stand, but for the later kinds of finding. A slurmstepd of an earlier release writes
 * the same file, so a new field comes out of spare.
 */
#define SF_JOB_LAYOUT 1

struct sf_job {
	uint32_t layout, id;
	uid_t uid;
	char node[SF_NAME];
	uint32_t node_index, node_count;
	struct sf_place place;
	char pids_dir[SF_PATH], memory_dir[SF_PATH], cpu_dir[SF_PATH]; /* on v1; empty where there is none */
	struct sf_limits limits;
	int64_t cores, step_cpus, cpus, cap;
	int64_t started, holds, peak, refusals, extern_refusals;
	int64_t sessions, orphans; /* in the extern step */
	bool adopted;              /* it has had either */
	pid_t epilog;              /* set in an entry that stands only for a long epilog */
	double exit_seconds;       /* the longest that a step took to go */
	char shape[SF_NAME];       /* of its processes, when they were last looked at */
	struct sf_finding findings[SF_FINDING_KINDS];
	int64_t own_refusals; /* those of the refusals that came while the cap was lowered */
	bool lowered;         /* by --max-pids */
	uint8_t requeues;     /* as the batch step is told; at most 255 */
	bool has_second_file;
	bool quiet;        /* TellUsers=no */
	bool undecided;    /* a line with selectors may apply to it, and it only observes its cap until that is known */
	bool told_request; /* that --max-pids asked for more than the site allows */
	bool held_by_node; /* the node's reserve, and not its cap, is what limits it */
	int64_t node_refusals, outer_refusals; /* at the node's reserve, and at the limit of a cgroup above the job's */
	int64_t login_refusals;                /* by pam_stepfence */
	int64_t checked_peak;                  /* the peak when the limits that are not ours were last looked at */
	int64_t process_limit;                 /* ulimit -u, as last seen; or 0 */
	uint32_t own_slots;                    /* a bit for each setting that a line with selectors has given it */
	int32_t own_settings[SF_SLOTS];
	char partition[48];  /* for its record only; it may come from the job's environment */
	bool peak_sampled;   /* the kernel has no pids.peak, so a burst between two looks is missing from peak */
	bool kill_completed; /* for one of its steps */
	uint8_t fuse_aborts;
	char spare[81];
	struct SF_VEC(struct sf_step) steps;
};

/* In the run folder for as long as a mount or device of the site's hangs on the node. */
#define SF_SITE_HANG_FILE "site-hang"
/* A message makes slurmstepd write to the job's output. Says whether that may be on a mount that is known to hang. */
bool sf_job_may_have_hung_output(const struct sf_job *job);

void sf_job_free(struct sf_job *job);

/* Appends the names of the entries. */
void sf_job_list(struct sf_names *entries);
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
 * A job that is not there arrives zeroed, and one that is left with an id of 0 is removed.
 */
int sf_job_update(const char *entry, double wait, sf_job_change *change, void *data, struct sf_err *err);

/* The job in whose cgroup the thread is, or -1. */
int64_t sf_job_of(pid_t tid);

struct sf_counters sf_job_counters(const struct sf_job *job);
struct sf_step *sf_job_step(const struct sf_job *job, uint32_t id);
/* On v1, all tasks of such a job are in state D. */
bool sf_job_is_suspended(const struct sf_job *job);
/* Whether its owner is told of findings, and this is one of the few nodes of the job that do so. */
bool sf_job_speaks(const struct sf_job *job);

#endif

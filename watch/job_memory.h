/* What the worker remembers of a job between rounds. Losing it only restarts the timers. */
#ifndef SF_JOB_MEMORY_H
#define SF_JOB_MEMORY_H

#include "lib/slurm/stepd.h"
#include "watch/watch.h"

struct sf_step_memory {
	int64_t id;
	pid_t stepd;
	struct sf_stepd_usage usage;
	double window_polling; /* usage.polling when the accounting window began */
	double killed_since, suspect_since, count_at, socket_at;
	double first_seen_at;
	double first_sign_at, last_sign_at; /* of being killed */
	double end_ordered_at;              /* by slurmctld or slurmstepd; or 0 */
	bool overdue;                       /* KillWait has passed since */
	bool on_own_mount; /* its killed tasks may wait for a mount of the owner's, and the job runs on */
	bool awaited;      /* a client was connected to slurmstepd at the last reading at its socket */
	bool ending;       /* the thread that was sampled last is on its way out */
	bool traced;       /* only a tracer holds its tasks */
	bool leaderless;   /* at the last reading, it had processes and none of its own tasks */
	unsigned signs;
};

struct sf_job_memory {
	struct sf_name entry;
	int64_t started;
	bool seen; /* in this round */
	struct sf_check_memory checks[SF_FINDING_KINDS];
	struct SF_VEC(struct sf_step_memory) steps;
	/* job_reading.c */
	struct sf_cgroup_load load;
	double window_start;
	double census_at, census_pause, census_cost;
	int64_t census_tasks, extern_tasks;
	bool census_idle;
	/* job_settings.c */
	uint32_t settings_seen; /* their fingerprint */
	double look_up_at;
	int64_t look_ups;
	/* ending/ */
	double finish_at;
	int64_t finishes; /* tries at finishing its overdue steps */
	double asked_at, ask_at, ended_at;
	int64_t questions; /* to slurmctld so far */
};

/* NULL without memory. The pointer lasts until the next call, or until sf_job_memories_forget_unseen. */
struct sf_job_memory *sf_job_memory_of(const struct sf_name *entry, int64_t started);
/* NULL if the job has gone. */
struct sf_job_memory *sf_job_memory_find(const struct sf_name *entry);
void sf_job_memories_forget_unseen(void);

/* NULL without memory. */
struct sf_step_memory *sf_step_memory_of(struct sf_job_memory *memory, const struct sf_step *step);
/* Forgets the steps that the job no longer has. */
void sf_step_memories_prune(struct sf_job_memory *memory, const struct sf_job *job);

/* job_reading.c: fills the rest of a reading that has its first four fields. Notes sessions and shape in the job. */
void sf_job_reading_take(struct sf_job *job, struct sf_job_memory *memory, struct sf_job_reading *reading);
/* job_settings.c: the first notes a job whose settings are out of date, and the second has a child update all those. */
void sf_job_settings_check(const struct sf_config *config, const struct sf_job *job, struct sf_job_memory *memory);
void sf_job_settings_update(void);

#endif

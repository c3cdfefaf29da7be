/* What the worker remembers of a job between looks. Losing it only restarts the timers: findings are in the register.
 */
#ifndef SF_TRACK_H
#define SF_TRACK_H

#include "watch/conditions.h"
#include "watch/watch.h"

/* What slurmctld has said of a job. */
struct sf_answer {
	volatile bool given;
	double at;
	struct sf_slurm_job job;
};

struct sf_step_track {
	int64_t id;
	pid_t stepd;
	struct sf_stepd_usage usage;
	double window_polling; /* usage.polling when the accounting window began */
	double killed_since, suspect_since, count_at, socket_at;
	double first_seen_at;
	double first_sign_at, last_sign_at; /* of being killed */
	double end_ordered_at;              /* by slurmctld or slurmstepd; or 0 */
	bool overdue;                       /* KillWait has passed since */
	bool on_own_mount; /* its killed tasks may wait for a FUSE mount of the owner's, and the job runs on */
	bool awaited;      /* a client was connected to slurmstepd at the last look at its socket */
	bool ending;       /* the thread that was sampled last is on its way out */
	bool traced;       /* only a tracer holds its tasks */
	bool leaderless;   /* at the last look, it had processes and none of its own tasks */
	unsigned signs;
};

struct sf_track {
	struct sf_name entry;
	int64_t started;
	bool seen; /* in this round */
	struct sf_cgroup_load load;
	struct sf_hold holds[SF_FINDING_KINDS];
	double window_start;
	double walk_at, walk_pause;
	int64_t walked_tasks, extern_tasks;
	bool walked_idle;
	double refused_at;
	int64_t refusals, node_refusals;
	double login_refused_at;
	int64_t login_refusals;
	double idle_look_at;
	struct sf_idle_watch *idle;
	double look_up_at; /* for a job whose selectors are undecided */
	int64_t look_ups;
	double finish_at;
	int64_t finishes; /* tries at finishing its overdue steps */
	double asked_at, ask_at, ended_at;
	int64_t questions;        /* to slurmctld so far */
	struct sf_answer *answer; /* shared with the child that asks slurmctld */
	struct SF_VEC(struct sf_step_track) steps;
};

/* What a look has found, to be entered in the register. */
struct sf_news {
	enum sf_turn turns[SF_FINDING_KINDS];
	struct sf_finding words[SF_FINDING_KINDS];
	bool walked;
	struct sf_census census;
};

void sf_track_free(struct sf_track *track);
void sf_idle_watch_free(struct sf_track *track);
void sf_track_drop_answer(struct sf_track *track);
/* Forgets the steps that the job no longer has. */
void sf_track_drop_old_steps(struct sf_track *track, const struct sf_job *job);
/* NULL without memory. */
struct sf_step_track *sf_track_step(struct sf_track *track, const struct sf_step *step);

/* These work on a copy of the job, without its lock. They may change its sessions and its steps' marks. */
void sf_examine(const struct sf_watcher *watcher, struct sf_job *job, struct sf_track *track, struct sf_news *news);
void sf_examine_stuck(const struct sf_watcher *watcher, struct sf_job *job, struct sf_track *track,
		      struct sf_news *news);

/* Call after sf_examine_stuck. Notes the steps that have outlasted Slurm's SIGKILL. */
void sf_examine_overdue(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_track *track);
/* Call at the end of the round. Has a child finish those steps. */
void sf_finish_overdue(const struct sf_watcher *watcher);

/* Asks slurmctld, unless it has said that the job has ended. The pauses grow, at most to longest_pause. */
void sf_job_end_ask(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_track *track,
		    double longest_pause);
/* Call at the end of the round, before any track is freed. */
void sf_job_end_send_questions(struct sf_watcher *watcher);
void sf_job_end_take_answer(struct sf_track *track);

void sf_examine_leftovers(struct sf_job *job, struct sf_track *track);
void sf_examine_idle(const struct sf_look *counters, struct sf_track *track, struct sf_news *news);
/* Tries again to find out which lines apply to a job that only observes its cap for want of that. */
void sf_examine_undecided(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_track *track);

/* Call with the job's lock held. Returns whether the finding has opened. */
bool sf_watch_enter_turn(struct sf_job *job, enum sf_finding_kind kind, enum sf_turn turn,
			 const struct sf_finding *words);

#endif

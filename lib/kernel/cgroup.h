/* Finding Slurm's cgroups and the tasks in them, on v1 and v2 alike. Paths are found, never assumed. */
#ifndef SF_CGROUP_H
#define SF_CGROUP_H

#include "lib/base/file.h"

#define SF_STEP_INTERACTIVE 4294967290U
#define SF_STEP_BATCH 4294967291U
#define SF_STEP_EXTERN 4294967292U

/* "batch", "extern", "interactive" or the number. */
struct sf_word sf_step_name(uint32_t step);

/* A job's cgroup: on v1, the one in the freezer hierarchy. */
struct sf_place {
	int64_t version; /* 0 if the job has no cgroup */
	char job[SF_PATH];
};

/* Whether all controllers share one tree, as on v2. There a step's tasks are counted as soon as Slurm has placed them.
 */
bool sf_cgroup_is_unified(const struct sf_place *place);
/* The top of the tree in which Slurm tracks processes. Returns false if no such tree is mounted. */
bool sf_cgroup_top(struct sf_place *top);

/* The folder of a process in the hierarchy of a v1 controller, or in v2's for "". A pid of 0 means its root. */
bool sf_cgroup_of(pid_t pid, const char *controller, char dir[SF_PATH]);
/* The job that a slurmstepd, or a child of it, lives in. */
int sf_cgroup_locate(pid_t stepd, struct sf_place *place, struct sf_err *err);
/* The step's own folder, and the one that holds its user's tasks and not slurmstepd. */
struct sf_path sf_cgroup_step(const struct sf_place *place, uint32_t step);
struct sf_path sf_cgroup_user(const struct sf_place *place, uint32_t step);

/* Appends the threads, or the processes, of that one folder. */
void sf_cgroup_threads(const char *dir, struct sf_pids *tids);
/* The same for a whole tree. */
void sf_cgroup_all_threads(const char *dir, struct sf_pids *tids);
void sf_cgroup_all_processes(const char *dir, struct sf_pids *pids);
int64_t sf_cgroup_count_processes(const struct sf_place *place, uint32_t step);
/* Whether the step holds any task of the user's. A cgroup that has been removed holds none. */
enum sf_tristate sf_cgroup_has_tasks(const struct sf_place *place, uint32_t step);
/* Any one thread of the tree, or 0. */
pid_t sf_cgroup_any_thread(const char *dir);

/* Whether the folder is frozen, as when its job is suspended. */
bool sf_cgroup_is_frozen(const char *dir);
/* Whether dir, a folder of the job, is where slurmstepd lives. */
bool sf_cgroup_is_daemons(const struct sf_place *place, const char *dir);
/* Appends the job's live slurmstepds. */
void sf_cgroup_stepds(const struct sf_place *place, struct sf_pids *stepds);
/* On v2, the slurmstepd of one step, or 0. */
pid_t sf_cgroup_stepd(const struct sf_place *place, uint32_t step);
/* Appends the folders of all jobs on the same node, this one and stale ones included. */
int sf_cgroup_jobs(const struct sf_place *place, struct sf_paths *jobs);

/* Sends SIGKILL to every process in the tree. Without cgroup.kill, one that is forked meanwhile is missed. */
void sf_cgroup_kill(const char *dir);

/* Moves this process to the root of every hierarchy. */
int sf_cgroup_leave(struct sf_err *err);

#endif

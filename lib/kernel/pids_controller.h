/* The pids controller: a cgroup that counts and limits each step's tasks, on v1 and v2 alike. */
#ifndef SF_PIDS_CONTROLLER_H
#define SF_PIDS_CONTROLLER_H

#include "lib/kernel/cgroup.h"

/* On v2 the counters are Slurm's own cgroups. On v1 Slurm leaves pids alone, and we keep a tree of our own. */
struct sf_pids_tree {
	const struct sf_place *place;
	const char *own_dir; /* our tree's folder, which holds all the steps; "" while there is none */
	char name[SF_PATH];  /* for that folder */
};

/* False in a build without libcgroup. */
bool sf_pids_supports_v1(void);
/* On v2, whether sf_pids_tree_add can get the controller for the jobs in this scope of Slurm's. */
bool sf_pids_can_reach(const char *scope);

/* Gives the step a counter, and fills own_dir if it made a folder. Says further if another step has a counter. */
int sf_pids_tree_add(const struct sf_pids_tree *tree, uint32_t step, bool further, char own_dir[SF_PATH],
		     struct sf_err *err);
/* Remove what sf_pids_tree_add has made, for one step and for all. */
void sf_pids_tree_remove_step(const struct sf_pids_tree *tree, uint32_t step);
void sf_pids_tree_remove(const struct sf_pids_tree *tree);
struct sf_path sf_pids_tree_counter(const struct sf_pids_tree *tree, uint32_t step);

/* Makes sure that the step's counter counts this process, or every task that Slurm has put into the step. */
int sf_pids_tree_attach(const struct sf_pids_tree *tree, uint32_t step, pid_t pid, struct sf_err *err);
void sf_pids_tree_attach_all(const struct sf_pids_tree *tree, uint32_t step);

/* The limit of a cgroup above the job's, such as systemd's TasksMax. */
struct sf_outer_limit {
	int64_t most, room; /* most is 0 if there is none */
	char name[SF_NAME]; /* of that cgroup */
};

/* Finds the one with the least room. */
struct sf_outer_limit sf_pids_outer_limit(const struct sf_pids_tree *tree);

/* The forks that a counter has refused. With thorough, also looks in the folders below it. */
int64_t sf_pids_tree_refusals(const struct sf_pids_tree *tree, const char *counter, bool thorough);

#endif

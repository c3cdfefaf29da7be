#include "lib/kernel/pids_controller.h"

#include "lib/kernel/pids_v1.h"

#include <errno.h>

#define PASS_DOWN "cgroup.subtree_control"

/*
 * How many folders above Slurm's scope we may change. systemd delegates the scope alone. Without systemd, Slurm itself
 * has made system.slice, and has passed its own controllers down from the folder above that.
 */
static int levels_above_scope(void)
{
	return sf_file_exists("/run/systemd/system", NULL) ? 0 : 2;
}

static struct sf_path above(const char *dir, int levels)
{
	struct sf_path path;

	SF_SET(path.text, "%s", dir);
	for (char *slash; levels-- > 0 && (slash = strrchr(path.text, '/'));)
		*slash = '\0';
	return path;
}

bool sf_pids_can_reach(const char *scope)
{
	char controllers[256];

	for (int level = 0; level <= levels_above_scope(); level++)
		if (sf_file_read(above(scope, level).text, "cgroup.controllers", controllers, sizeof(controllers)) >
			    0 &&
		    sf_list_has(controllers, ' ', "pids"))
			return true;
	return false;
}

/* Slurm passes the controller down only if told to, and only from 25.05. */
static int enable_v2(const struct sf_place *place, uint32_t step, bool further, struct sf_err *err)
{
	struct sf_path own = sf_cgroup_step(place, step);
	const int scope = 2; /* levels above the step */
	int level = further ? 0 : 1;

	/* The kernel refuses a folder whose parent lacks the controller, so we go up only as far as is needed. */
	for (; sf_file_set(above(own.text, level).text, PASS_DOWN, "+pids", err) < 0; level++) {
		if (level >= scope && errno != ENOENT)
			return -1;
		if (level >= scope && level == scope + levels_above_scope())
			return sf_fail(err, "the pids controller is not available above %s", place->job);
	}
	while (level-- > 0)
		if (sf_file_set(above(own.text, level).text, PASS_DOWN, "+pids", err) < 0)
			return -1;
	return 0;
}

int sf_pids_tree_add(const struct sf_pids_tree *tree, uint32_t step, bool further, char own_dir[SF_PATH],
		     struct sf_err *err)
{
	if (tree->place->version == 2)
		return enable_v2(tree->place, step, further, err);
	/* Another job's end can remove the top folder between two of libcgroup's mkdirs. */
	return sf_pids_v1_create(tree->name, step, own_dir, err) == 0 ?
		       0 :
		       sf_pids_v1_create(tree->name, step, own_dir, err);
}

void sf_pids_tree_remove_step(const struct sf_pids_tree *tree, uint32_t step)
{
	if (tree->own_dir[0])
		sf_pids_v1_remove(tree->name, sf_step_name(step).text);
}

void sf_pids_tree_remove(const struct sf_pids_tree *tree)
{
	char top[SF_PATH];

	if (!tree->own_dir[0])
		return;
	sf_pids_v1_remove(tree->name, "");
	/* The folder above goes with the last job. The kernel refuses while there is another. */
	SF_SET(top, "%.*s", (int)(strrchr(tree->own_dir, '/') - tree->own_dir), tree->own_dir);
	rmdir(top);
}

struct sf_path sf_pids_tree_counter(const struct sf_pids_tree *tree, uint32_t step)
{
	struct sf_path dir;

	if (tree->place->version == 2)
		return sf_cgroup_user(tree->place, step);
	SF_SET(dir.text, "%s/step_%s", tree->own_dir, sf_step_name(step).text);
	return dir;
}

int sf_pids_tree_attach(const struct sf_pids_tree *tree, uint32_t step, pid_t pid, struct sf_err *err)
{
	return tree->place->version == 1 ? sf_pids_v1_attach(tree->name, step, &(struct sf_pids){ &pid, 1, 1 }, err) :
					   0;
}

void sf_pids_tree_attach_all(const struct sf_pids_tree *tree, uint32_t step)
{
	SF_FREE struct sf_pids placed = { 0 };
	SF_FREE struct sf_pids counted = { 0 };
	SF_FREE struct sf_pids missing = { 0 };

	if (tree->place->version != 1)
		return;
	sf_cgroup_threads(sf_cgroup_user(tree->place, step).text, &placed);
	sf_cgroup_threads(sf_pids_tree_counter(tree, step).text, &counted);
	SF_SORT(counted, sf_pid_order);
	SF_EACH(tid, placed)
		if (!SF_FIND(counted, tid, sf_pid_order))
			sf_pids_add(&missing, *tid);
	/* The usual failure is a task that has ended meanwhile. */
	if (missing.n)
		sf_pids_v1_attach(tree->name, step, &missing, NULL);
}

/* Where Slurm passes the controller on to its task folders, kernels before 6.11 count a refusal only down there. */
int64_t sf_pids_tree_refusals(const struct sf_pids_tree *tree, const char *counter, bool thorough)
{
	SF_FREE struct sf_paths dirs = { 0 };
	int64_t own = sf_file_field(counter, "pids.events", "max "), below = 0;

	if (tree->place->version == 2 && thorough)
		sf_dir_tree(counter, &dirs);
	for (size_t i = 1; i < dirs.n; i++) {
		int64_t refusals = sf_file_field(dirs.at[i].text, "pids.events", "max ");

		below += SF_MAX(refusals, 0);
	}
	return SF_MAX(own, below);
}

struct sf_outer_limit sf_pids_outer_limit(const struct sf_pids_tree *tree)
{
	struct sf_outer_limit tightest = { 0 };
	char dir[SF_PATH];

	/* On v2 we never limit the job's own folder, but a prolog may. */
	SF_SET(dir, "%s/", tree->place->version == 2 ? tree->place->job : tree->own_dir);
	if (tree->place->version != 2)
		*strrchr(dir, '/') = '\0';
	for (char *slash; (slash = strrchr(dir, '/')) && (*slash = '\0', sf_file_exists(dir, "cgroup.procs"));) {
		int64_t most = sf_file_number(dir, "pids.max"),
			room = most < 0 ? 0 : most - sf_file_number(dir, "pids.current");

		if (most <= 0 || (tightest.most && room >= tightest.room))
			continue;
		tightest = (struct sf_outer_limit){ most, room, "" };
		SF_SET(tightest.name, "%s", basename(dir));
	}
	return tightest;
}

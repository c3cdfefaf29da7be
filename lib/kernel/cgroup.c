#include "lib/kernel/cgroup.h"

#include "lib/kernel/mounts.h"
#include "lib/kernel/procfs.h"

#include <errno.h>
#include <signal.h>

#define MEMBERSHIP_BYTES 4096
#define MOUNTINFO_BYTES (64 << 20)
#define TASK_LIST_BYTES (64 << 20)

struct sf_word sf_step_name(uint32_t step)
{
	static const char *const names[] = { "interactive", "batch", "extern" };
	struct sf_word word;

	if (step >= SF_STEP_INTERACTIVE && step <= SF_STEP_EXTERN)
		SF_SET(word.text, "%s", names[step - SF_STEP_INTERACTIVE]);
	else
		SF_SET(word.text, "%u", step);
	return word;
}

/* Takes "controllers" and "path" from the next "id:controllers:path" line. */
static bool next_membership(char **rest, char **controllers, char **path)
{
	for (char *line; (line = strsep(rest, "\n"));) {
		strsep(&line, ":");
		*controllers = strsep(&line, ":");
		*path = line;
		if (line)
			return true;
	}
	return false;
}

static bool find_mount(const char *controller, struct sf_mount *mount)
{
	SF_FREE struct sf_buf mounts = { 0 };

	sf_file_load(sf_roots.proc, "self/mountinfo", MOUNTINFO_BYTES, &mounts, NULL);
	for (const char *at = sf_buf_text(&mounts); sf_mount_next(&at, mount);)
		if (*controller ? !strcmp(mount->type, "cgroup") && sf_list_has(mount->options, ',', controller) :
				  !strcmp(mount->type, "cgroup2"))
			return true;
	return false;
}

/* A node can have thousands of mounts, and this is where the folder nearly always is. */
static bool in_usual_place(const char *path, char dir[SF_PATH])
{
	return path[1] && sf_format(dir, SF_PATH, "%s/fs/cgroup%s", sf_roots.sys, path) &&
	       sf_file_exists(dir, "cgroup.controllers");
}

static bool find_folder(const char *memberships, const char *controller, char dir[SF_PATH])
{
	SF_FREE char *copy = strdup(memberships);
	char *rest = copy, *controllers, *path;
	struct sf_mount mount;

	while (next_membership(&rest, &controllers, &path)) {
		if (*controller ? !sf_list_has(controllers, ',', controller) : *controllers != '\0')
			continue;
		if (!*controller && *path && in_usual_place(path, dir))
			return true;
		if (!find_mount(controller, &mount))
			return false;
		if (strcmp(mount.root, "/") != 0 && sf_starts(path, mount.root))
			path += strlen(mount.root);
		return sf_format(dir, SF_PATH, "%s%s", mount.point, path);
	}
	return false;
}

bool sf_cgroup_of(pid_t pid, const char *controller, char dir[SF_PATH])
{
	char memberships[MEMBERSHIP_BYTES];
	struct sf_mount mount;

	if (pid == 0)
		return find_mount(controller, &mount) && sf_format(dir, SF_PATH, "%s", mount.point);
	sf_task_read(pid, "cgroup", memberships, sizeof(memberships));
	return find_folder(memberships, controller, dir);
}

bool sf_cgroup_is_unified(const struct sf_place *place)
{
	return place->version == 2;
}

bool sf_cgroup_top(struct sf_place *top)
{
	top->version = sf_cgroup_of(0, "freezer", top->job) ? 1 : 2;
	return top->version == 1 || sf_cgroup_of(0, "", top->job);
}

int sf_cgroup_locate(pid_t stepd, struct sf_place *place, struct sf_err *err)
{
	char memberships[MEMBERSHIP_BYTES], *part;

	sf_task_read(stepd, "cgroup", memberships, sizeof(memberships));
	if (find_folder(memberships, "freezer", place->job) && (part = strstr(place->job, "/job_"))) {
		*strchrnul(part + 1, '/') = '\0';
		place->version = 1;
	} else if (find_folder(memberships, "", place->job) && (part = strstr(place->job, "/step_"))) {
		*part = '\0';
		place->version = 2;
	} else {
		*place = (struct sf_place){ 0 };
		return sf_fail(err, "slurmstepd is in no job's cgroup; set ProctrackType=proctrack/cgroup");
	}
	return 0;
}

struct sf_path sf_cgroup_step(const struct sf_place *place, uint32_t step)
{
	SF_FREE struct sf_names names = { 0 };
	struct sf_path path = { "" };
	char component[SF_NAME];

	if (!place->version)
		return path;
	SF_SET(path.text, "%s/step_%s", place->job, sf_step_name(step).text);
	if (sf_file_exists(path.text, NULL))
		return path;
	/* A heterogeneous step's name ends in +COMPONENT. */
	SF_SET(component, "step_%s+", sf_step_name(step).text);
	sf_dir_list(place->job, SF_FOLDERS, &names);
	SF_EACH(name, names)
		if (sf_starts(name->text, component))
			SF_SET(path.text, "%s/%s", place->job, name->text);
	return path;
}

struct sf_path sf_cgroup_user(const struct sf_place *place, uint32_t step)
{
	struct sf_path own = sf_cgroup_step(place, step), user;

	SF_SET(user.text, "%s%s", own.text, place->version == 2 ? "/user" : "");
	return user;
}

static int read_list(const char *dir, const char *name, struct sf_pids *pids)
{
	SF_FREE struct sf_buf text = { 0 };
	int status = sf_file_load(dir, name, TASK_LIST_BYTES, &text, NULL);

	for (char *at = text.data; at && *at; at += *at != '\0') {
		pid_t pid = (pid_t)strtol(at, &at, 10);

		if (pid > 0)
			sf_pids_add(pids, pid);
	}
	return status;
}

void sf_cgroup_threads(const char *dir, struct sf_pids *tids)
{
	if (read_list(dir, "cgroup.threads", tids) < 0)
		read_list(dir, "tasks", tids);
}

static void add_processes(const char *dir, struct sf_pids *pids)
{
	read_list(dir, "cgroup.procs", pids);
}

void sf_cgroup_all_threads(const char *dir, struct sf_pids *tids)
{
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(dir, &dirs);
	SF_EACH(each, dirs)
		sf_cgroup_threads(each->text, tids);
}

void sf_cgroup_all_processes(const char *dir, struct sf_pids *pids)
{
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(dir, &dirs);
	SF_EACH(each, dirs)
		add_processes(each->text, pids);
}

int64_t sf_cgroup_count_processes(const struct sf_place *place, uint32_t step)
{
	SF_FREE struct sf_pids pids = { 0 };

	sf_cgroup_all_processes(sf_cgroup_user(place, step).text, &pids);
	return (int64_t)pids.n;
}

/* A cgroup that is removed while its file is open gives ENODEV. */
static bool was_removed(void)
{
	return errno == ENOENT || errno == ENODEV;
}

enum sf_tristate sf_cgroup_has_tasks(const struct sf_place *place, uint32_t step)
{
	SF_FREE struct sf_paths steps = { 0 };
	SF_FREE struct sf_paths dirs = { 0 };
	struct sf_path top;
	char first[16];

	/* Finding a heterogeneous step takes this list, so a failure to read it must not pass for a missing step. */
	SF_SET(top.text, "%s", place->job);
	if (sf_dir_folders(top, &steps) < 0)
		return was_removed() ? SF_NO : SF_UNKNOWN;

	struct sf_path *user = SF_PUSH(dirs);

	if (!user)
		return SF_UNKNOWN;
	*user = sf_cgroup_user(place, step);
	for (size_t i = 0; i < dirs.n; i++) {
		ssize_t length = sf_file_read(dirs.at[i].text, place->version == 2 ? "cgroup.threads" : "tasks", first,
					      sizeof(first));

		if (length > 0)
			return SF_YES;
		if ((length < 0 || sf_dir_folders(dirs.at[i], &dirs) < 0) && !was_removed())
			return SF_UNKNOWN;
	}
	return SF_NO;
}

pid_t sf_cgroup_any_thread(const char *dir)
{
	SF_FREE struct sf_paths dirs = { 0 };

	sf_dir_tree(dir, &dirs);
	SF_EACH(each, dirs) {
		int64_t tid = sf_file_number(each->text, "cgroup.threads");

		if (tid <= 0)
			tid = sf_file_number(each->text, "tasks");
		if (tid > 0)
			return (pid_t)tid;
	}
	return 0;
}

bool sf_cgroup_is_frozen(const char *dir)
{
	char state[16];

	if (sf_file_read(dir, "cgroup.freeze", state, sizeof(state)) > 0)
		return state[0] == '1';
	return sf_file_read(dir, "freezer.state", state, sizeof(state)) > 0 && state[0] == 'F';
}

bool sf_cgroup_is_daemons(const struct sf_place *place, const char *dir)
{
	const char *below = dir + strlen(place->job);

	if (!sf_starts(dir, place->job))
		return false;
	if (place->version == 1)
		return *below == '\0';
	return sf_starts(below, "/step_") && strcmp(strchrnul(below + 1, '/'), "/slurm") == 0;
}

void sf_cgroup_stepds(const struct sf_place *place, struct sf_pids *stepds)
{
	SF_FREE struct sf_paths dirs = { 0 };
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;

	sf_dir_tree(place->job, &dirs);
	SF_EACH(dir, dirs)
		if (sf_cgroup_is_daemons(place, dir->text))
			add_processes(dir->text, &pids);
	SF_EACH(pid, pids)
		if (sf_task_status(*pid, &task) && sf_task_is_daemon(&task, "slurmstepd"))
			sf_pids_add(stepds, *pid);
}

pid_t sf_cgroup_stepd(const struct sf_place *place, uint32_t step)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;

	read_list(sf_cgroup_step(place, step).text, "slurm/cgroup.procs", &pids);
	/* What it forks has the same name at first, and one thread. */
	SF_EACH(pid, pids)
		if (sf_task_status(*pid, &task) && sf_task_is_daemon(&task, "slurmstepd") && task.threads > 1)
			return *pid;
	return 0;
}

static struct sf_path parent_of(const char *dir)
{
	struct sf_path parent;
	const char *slash = strrchr(dir, '/');

	SF_SET(parent.text, "%.*s", slash ? (int)(slash - dir) : 0, dir);
	return parent;
}

int sf_cgroup_jobs(const struct sf_place *place, struct sf_paths *jobs)
{
	SF_FREE struct sf_paths users = { 0 };

	if (place->version != 1)
		return sf_dir_folders(parent_of(place->job), jobs);
	if (sf_dir_folders(parent_of(parent_of(place->job).text), &users) < 0)
		return -1;
	SF_EACH(user, users)
		if (sf_dir_folders(*user, jobs) < 0 && !was_removed())
			return -1;
	return 0;
}

void sf_cgroup_kill(const char *dir)
{
	SF_FREE struct sf_pids pids = { 0 };

	if (sf_file_set(dir, "cgroup.kill", "1", NULL) == 0)
		return;
	sf_cgroup_all_processes(dir, &pids);
	SF_EACH(pid, pids)
		kill(*pid, SIGKILL);
}

int sf_cgroup_leave(struct sf_err *err)
{
	char text[MEMBERSHIP_BYTES], *rest = text, *controllers, *path, dir[SF_PATH];
	struct sf_place place;
	int status = 0;

	sf_cgroup_locate(getpid(), &place, NULL);
	sf_task_read(getpid(), "cgroup", text, sizeof(text));
	while (next_membership(&rest, &controllers, &path)) {
		*strchrnul(controllers, ',') = '\0';
		if (!strcmp(path, "/") || !sf_cgroup_of(0, controllers, dir) ||
		    sf_file_set(dir, "cgroup.procs", "0", err) == 0)
			continue;
		/* A container's root takes no processes. Slurm has a folder for those that belong to no job. */
		if (place.version != 2 || sf_file_set(parent_of(place.job).text, "system/cgroup.procs", "0", NULL) < 0)
			status = -1;
	}
	return status;
}

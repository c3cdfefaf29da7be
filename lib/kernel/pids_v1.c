#include "lib/kernel/pids_v1.h"

#include <errno.h>
#include <libcgroup.h>

static void discard(void *unused, int level, const char *format, va_list args)
{
	(void)unused;
	(void)level;
	(void)format;
	(void)args;
}

static int failure(struct sf_err *err, const char *action, int code)
{
	return sf_fail(err, "cannot %s: %s", action,
		       code == ECGOTHER ? strerror(cgroup_get_last_errno()) : cgroup_strerror(code));
}

/* The job's group for an empty step name. NULL if libcgroup cannot start, with the reason in *code. */
static struct cgroup *open_group(const char *name, const char *step, int *code)
{
	static bool started;
	char path[SF_PATH];

	if (!started) {
		/* The default logger prints to stdout. */
		cgroup_set_logger(discard, CGROUP_LOG_ERROR, NULL);
		*code = cgroup_init();
		if (*code)
			return NULL;
		started = true;
	}
	SF_SET(path, "stepfence/%s%s%s", name, *step ? "/step_" : "", step);

	struct cgroup *group = cgroup_new_cgroup(path);

	*code = group && cgroup_add_controller(group, "pids") ? 0 : ECGROUPSUBSYSNOTMOUNTED;
	if (*code && group)
		cgroup_free(&group);
	return group;
}

static void close_group(struct cgroup **group)
{
	if (*group)
		cgroup_free(group);
}

bool sf_pids_supports_v1(void)
{
	return true;
}

int sf_pids_v1_create(const char *name, uint32_t step, char dir[SF_PATH], struct sf_err *err)
{
	int code;
	SF_AUTO(close_group) struct cgroup *group = open_group(name, sf_step_name(step).text, &code);
	SF_FREE char *mount = NULL;

	if (group)
		code = cgroup_get_subsys_mount_point("pids", &mount);
	if (code || !mount)
		return sf_fail(err, "the pids controller is not mounted");
	code = cgroup_create_cgroup(group, 1);
	if (code)
		return failure(err, "create a pids cgroup", code);
	sf_format(dir, SF_PATH, "%s/stepfence/%s", mount, name);
	return 0;
}

int sf_pids_v1_attach(const char *name, uint32_t step, const struct sf_pids *tids, struct sf_err *err)
{
	int code, status = 0;
	SF_AUTO(close_group) struct cgroup *group = open_group(name, sf_step_name(step).text, &code);

	if (!group)
		return failure(err, "start libcgroup", code);
	SF_EACH(tid, *tids) {
		code = cgroup_attach_task_pid(group, *tid);
		if (code)
			status = failure(err, "move a task into its pids cgroup", code);
	}
	return status;
}

void sf_pids_v1_remove(const char *name, const char *step)
{
	int code;
	SF_AUTO(close_group) struct cgroup *group = open_group(name, step, &code);

	if (group)
		cgroup_delete_cgroup_ext(group, CGFLAG_DELETE_IGNORE_MIGRATION | CGFLAG_DELETE_RECURSIVE);
}

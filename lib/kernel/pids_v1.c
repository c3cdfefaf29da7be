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
static struct cgroup *open_group(const struct sf_job *job, const char *step, int *code)
{
	static bool started;
	char name[SF_PATH];

	if (!started) {
		/* The default logger prints to stdout. */
		cgroup_set_logger(discard, CGROUP_LOG_ERROR, NULL);
		*code = cgroup_init();
		if (*code)
			return NULL;
		started = true;
	}
	SF_SET(name, "stepfence/job_%u.%s%s%s", job->id, job->node, *step ? "/step_" : "", step);

	struct cgroup *group = cgroup_new_cgroup(name);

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

int sf_pids_v1_create(struct sf_job *job, uint32_t step, struct sf_err *err)
{
	int code;
	SF_AUTO(close_group) struct cgroup *group = open_group(job, sf_step_name(step).text, &code);
	SF_FREE char *mount = NULL;

	if (group)
		code = cgroup_get_subsys_mount_point("pids", &mount);
	if (code || !mount)
		return sf_fail(err, "the pids controller is not mounted");
	code = cgroup_create_cgroup(group, 1);
	if (code)
		return failure(err, "create a pids cgroup", code);
	SF_SET(job->pids_dir, "%s/stepfence/job_%u.%s", mount, job->id, job->node);
	return 0;
}

int sf_pids_v1_attach(const struct sf_job *job, uint32_t step, const struct sf_pids *tids, struct sf_err *err)
{
	int code, status = 0;
	SF_AUTO(close_group) struct cgroup *group = open_group(job, sf_step_name(step).text, &code);

	if (!group)
		return failure(err, "start libcgroup", code);
	SF_EACH(tid, *tids) {
		code = cgroup_attach_task_pid(group, *tid);
		if (code)
			status = failure(err, "move a task into its pids cgroup", code);
	}
	return status;
}

static void remove_group(const struct sf_job *job, const char *step)
{
	int code;
	SF_AUTO(close_group) struct cgroup *group = open_group(job, step, &code);

	if (group)
		cgroup_delete_cgroup_ext(group, CGFLAG_DELETE_IGNORE_MIGRATION | CGFLAG_DELETE_RECURSIVE);
}

void sf_pids_v1_remove(const struct sf_job *job, uint32_t step)
{
	remove_group(job, sf_step_name(step).text);
}

void sf_pids_v1_remove_job(const struct sf_job *job)
{
	char top[SF_PATH];

	remove_group(job, "");
	/* The folder above goes with the last job. The kernel refuses while there is another. */
	SF_SET(top, "%.*s", (int)(strrchr(job->pids_dir, '/') - job->pids_dir), job->pids_dir);
	rmdir(top);
}

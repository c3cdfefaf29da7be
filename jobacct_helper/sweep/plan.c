/* What a sweep is to do, and whether there is room for it. */
#include "jobacct_helper/jobacct.h"

#include "lib/jobs/job.h"
#include "lib/kernel/procfs.h"

#include <strings.h>
#include <sys/resource.h>

/* For the probe itself, sstat, and the job's other steps' comings and goings. */
#define SPARE_TASKS 8
#define SPARE_MB 64
/* ssh here, and two halves of sshd and a command there. */
#define TASKS_PER_SESSION 4

static int count_order(const void *a, const void *b)
{
	return SF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static bool read_counts(const struct sf_call *call, const char *text, struct sf_plan *plan)
{
	SF_FREE char *copy = strdup(text);

	for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
		int64_t count;

		if (!*word)
			continue;
		if (!sf_parse_count(word, SF_PIDS_LIMIT, &count) || count == 0 || plan->n == SF_MOST_POINTS) {
			sf_call_misuse(call, "--procs takes up to %d counts from 1 to %d, and \"%.20s\" is not one",
				       SF_MOST_POINTS, SF_PIDS_LIMIT, word);
			return false;
		}
		if (!bsearch(&count, plan->counts, plan->n, sizeof(count), count_order))
			plan->counts[plan->n++] = count;
		qsort(plan->counts, plan->n, sizeof(count), count_order);
	}
	if (!plan->n)
		sf_call_misuse(call, "--procs needs at least one count");
	return plan->n > 0;
}

bool sf_plan_read(const struct sf_call *call, struct sf_plan *plan)
{
	const char *shape = sf_call_option(call, "shape"), *counts = sf_call_option(call, "procs");

	*plan = (struct sf_plan){ .sstat = sf_call_option(call, "sstat") };
	while (shape && sf_shape_names[plan->shape] && strcasecmp(sf_shape_names[plan->shape], shape) != 0)
		plan->shape++;
	if (!sf_shape_names[plan->shape]) {
		sf_call_misuse(call, "--shape is one of processes, threads, churn or ssh, not \"%.20s\"", shape);
		return false;
	}
	/* The extern step polls at the site's own interval, so each poll is a long wait. */
	plan->polls = plan->shape == SF_SSH ? 2 : 5;
	if (!counts)
		counts = plan->shape == SF_SSH ? "4,8,16" : "250,500,1000,2000,4000";
	return read_counts(call, counts, plan) && sf_call_number(call, "polls", 1, 100, &plan->polls);
}

static int64_t most_tasks(const struct sf_plan *plan)
{
	int64_t most = plan->counts[plan->shape == SF_CHURN ? 0 : plan->n - 1];

	return plan->shape == SF_SSH ? most * TASKS_PER_SESSION : most;
}

int64_t sf_plan_megabytes(const struct sf_plan *plan)
{
	int64_t each = plan->shape == SF_THREADS ? SF_THREAD_KB :
		       plan->shape == SF_SSH     ? SF_SESSION_KB / TASKS_PER_SESSION :
						   SF_PROCESS_KB;

	return SPARE_MB + most_tasks(plan) * each / 1024;
}

struct room {
	int64_t left;
	char limit[2 * SF_PATH];
};

static void narrow(struct room *room, int64_t limit, int64_t used, const char *name, const char *dir)
{
	if (limit < 0 || limit - used >= room->left)
		return;
	room->left = SF_MAX(limit - used, 0);
	SF_SET(room->limit, "%s%s%s", name, *dir ? " in " : "", dir);
}

/* A limit anywhere above binds too. */
static void narrow_by_cgroup(struct room *room, const char *controller, const char *limit_file, const char *used_file)
{
	char dir[SF_PATH], *slash;

	if (!sf_cgroup_of(getpid(), controller, dir))
		return;
	for (; sf_file_exists(dir, "cgroup.procs") && (slash = strrchr(dir, '/')); *slash = '\0')
		narrow(room, sf_file_number(dir, limit_file), used_file ? sf_file_number(dir, used_file) : 0,
		       limit_file, dir);
}

static void narrow_by_cap(struct room *room)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	const char *id = getenv("SLURM_JOB_ID"), *node = getenv("SLURMD_NODENAME");

	if (id && node && sf_job_read(sf_job_entry((uint32_t)strtoul(id, NULL, 10), node).text, &job, NULL) == 0 &&
	    job.limits.mode == SF_CAP_ENFORCE)
		narrow(room, job.cap, job.holds, "stepfence's cap for the job; more CPUs or --max-pids may raise it",
		       "");
}

static void narrow_by_counts(struct room *room)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;
	struct rlimit limit;
	int64_t all = 0, own = 0;

	sf_dir_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids) {
		if (!sf_task_status(*pid, &task))
			continue;
		all += task.threads;
		own += task.uid == getuid() ? task.threads : 0;
	}
	if (getuid() != 0 && getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
		narrow(room, (int64_t)limit.rlim_cur, own, "ulimit -u", "");
	/* Half, so that the node is never close to the end. */
	narrow(room, sf_file_number(sf_roots.proc, "sys/kernel/pid_max") / 2, all, "half of kernel.pid_max", "");
	narrow(room, sf_file_number(sf_roots.proc, "sys/kernel/threads-max") / 2, all, "half of kernel.threads-max",
	       "");
}

int sf_plan_check(const struct sf_plan *plan, struct sf_err *err)
{
	struct room tasks = { INT64_MAX, "" }, by_cgroup = tasks, bytes = tasks;
	int64_t wanted = most_tasks(plan) + SPARE_TASKS;

	narrow_by_cap(&tasks);
	narrow_by_counts(&tasks);
	narrow_by_cgroup(&by_cgroup, "", "pids.max", "pids.current");
	narrow_by_cgroup(&by_cgroup, "pids", "pids.max", "pids.current");
	/* Our own cap is a pids.max as well, and its name says more. */
	if (wanted <= tasks.left)
		tasks = by_cgroup;
	if (wanted > tasks.left)
		return sf_fail(err, "%s do not fit: there is room for %s. The limit is %s",
			       sf_counted(most_tasks(plan), "task").text,
			       sf_count(SF_MAX(tasks.left - SPARE_TASKS, 0)).text, tasks.limit);
	narrow(&bytes, sf_node_memory().available_kb * 1024, 0, "the node's available memory", "");
	narrow_by_cgroup(&bytes, "", "memory.max", NULL);
	narrow_by_cgroup(&bytes, "memory", "memory.limit_in_bytes", NULL);
	if (sf_plan_megabytes(plan) > bytes.left >> 20)
		return sf_fail(err, "%s need about %s MB, and there is room for %s. The limit is %s",
			       sf_counted(most_tasks(plan), "task").text, sf_count(sf_plan_megabytes(plan)).text,
			       sf_count(bytes.left >> 20).text, bytes.limit);
	return 0;
}

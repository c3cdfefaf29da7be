/* A process's environment may not be read, so its job is known only by its user and by when it started. */
#include "lib/jobs/strays.h"

#include "lib/base/child.h"

#include <fcntl.h>

#define ENDED "ended-jobs"
#define ENDED_BEFORE "ended-jobs.1"
#define ENDED_BYTES (256 << 10)
#define FIND_SECONDS 10
#define FIRST_USER 1000
#define NOBODY 65534

/* A job's time on this node, in dates. */
struct run {
	int64_t job, uid, began, ended; /* ended is INT64_MAX while it runs */
};

struct runs SF_VEC(struct run);

struct process {
	struct sf_task task; /* pid first, for sf_pid_order */
	int64_t started;
	bool from_login;
};

struct processes SF_VEC(struct process);

void sf_strays_note_job_end(const struct sf_job *job)
{
	char path[SF_PATH], before[SF_PATH];

	SF_SET(path, "%s/" ENDED, sf_roots.run);
	SF_SET(before, "%s/" ENDED_BEFORE, sf_roots.run);

	SF_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd >= 0 &&
	    dprintf(fd, "%u %u %lld %lld\n", job->id, job->uid, (long long)job->started, (long long)sf_date()) > 0 &&
	    lseek(fd, 0, SEEK_END) > ENDED_BYTES)
		rename(path, before);
}

static void read_runs(struct runs *runs)
{
	SF_FREE struct sf_names entries = { 0 };
	SF_FREE struct sf_buf text = { 0 };

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, NULL) == 0 && job.steps.n && SF_GROW(*runs))
			SF_LAST(*runs) = (struct run){ job.id, job.uid, job.started, INT64_MAX };
	}
	sf_file_load(sf_roots.run, ENDED_BEFORE, (size_t)2 * ENDED_BYTES, &text, NULL);
	sf_file_load(sf_roots.run, ENDED, (size_t)2 * ENDED_BYTES, &text, NULL);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line && SF_GROW(*runs);) {
		SF_LAST(*runs).job = strtoll(line, &line, 10);
		SF_LAST(*runs).uid = strtoll(line, &line, 10);
		SF_LAST(*runs).began = strtoll(line, &line, 10);
		SF_LAST(*runs).ended = strtoll(line, &line, 10);
	}
}

/* Users' processes that are in no job's cgroup, and are not systemd's manager for that user or one of its services. */
static void read_outsiders(struct processes *processes)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_place place;
	struct sf_task task, stat;
	char cgroups[4096];

	sf_dir_numbers(sf_roots.proc, &pids);
	SF_SORT(pids, sf_pid_order);
	SF_EACH(pid, pids) {
		if (!sf_task_status(*pid, &task) || task.uid < FIRST_USER || task.uid == NOBODY || task.state == 'Z' ||
		    (geteuid() && task.uid != geteuid()) ||
		    sf_task_read(*pid, "cgroup", cgroups, sizeof(cgroups)) <= 0 || strstr(cgroups, "/user@") ||
		    sf_cgroup_locate(*pid, &place, NULL) == 0 || !sf_task_stat(*pid, &stat) || !SF_GROW(*processes))
			continue;
		SF_LAST(*processes) =
			(struct process){ task, sf_date() - (int64_t)(sf_now() - sf_task_started_at(&stat)),
					  sf_mentions(cgroups, "/ssh|/session-") };
	}
}

/* What a stray starts later belongs to the same job. */
static const struct process *oldest_ancestor(const struct processes *processes, const struct process *process)
{
	for (size_t depth = 0; depth < processes->n; depth++) {
		const struct process *parent = SF_FIND(*processes, &process->task.parent, sf_pid_order);

		if (!parent)
			break;
		process = parent;
	}
	return process;
}

static bool is_stray(const struct runs *runs, const struct process *root, int64_t *job)
{
	struct sf_task parent;
	bool during_a_job = false;

	*job = -1;
	SF_EACH(run, *runs) {
		/* The dates are whole seconds. */
		if (run->uid != root->task.uid || root->started < run->began - 1 || root->started > run->ended)
			continue;
		if (run->ended == INT64_MAX)
			return false;
		*job = !during_a_job || *job == run->job ? run->job : -1;
		during_a_job = true;
	}
	/* A job on another node may have left it, through an ssh session that has ended since. */
	return during_a_job ||
	       (root->from_login && (root->task.parent == 1 || (sf_task_status(root->task.parent, &parent) &&
								sf_starts(parent.name, "stepfence-subr"))));
}

static int find(void *data, struct sf_err *err)
{
	SF_FREE struct processes processes = { 0 };
	SF_FREE struct runs runs = { 0 };
	struct sf_strays *strays = data;
	int64_t job;

	(void)err;
	read_runs(&runs);
	read_outsiders(&processes);
	SF_EACH(process, processes) {
		if (process->task.pid == getpid() || !is_stray(&runs, oldest_ancestor(&processes, process), &job))
			continue;
		if ((strays->more = strays->n == SF_MOST_STRAYS))
			break;
		strays->at[strays->n] =
			(struct sf_stray){ process->task.pid, process->task.uid, "", process->started, job };
		SF_SET(strays->at[strays->n].name, "%s", process->task.name);
		strays->n++;
	}
	return 0;
}

int sf_strays_find(struct sf_strays *strays, struct sf_err *err)
{
	strays->n = 0;
	strays->more = false;
	return sf_child_run(SF_POOL_DOCTOR, FIND_SECONDS, find, strays, sizeof(*strays), err);
}

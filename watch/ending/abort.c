/* Aborting the FUSE connections that only a killed job has served. */
#include "watch/ending/finish.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/causes/fuse.h"
#include "lib/causes/fuse_servers.h"
#include "lib/kernel/procfs.h"

#include <fcntl.h>

#define LOCK_SECONDS 5
#define KERNEL_SECONDS 30
/* A killed server that can exit closes its connection by itself. */
#define EXIT_SECONDS 1
/* A user can make any number of mounts. */
#define MOST_COMMANDS 8

/* A connection that has a request waiting, and was mounted for the owner of a killed job. */
struct suspect {
	struct sf_path folder;
	uid_t owner;
};

struct search {
	const struct sf_finishing *finishing;
	struct SF_VEC(struct suspect) suspects;
};

static void print_command(const struct suspect *suspect, const char *cause)
{
	static int printed;

	if (printed++ < MOST_COMMANDS)
		sf_log(LOG_WARNING,
		       "stepfence cannot tell who serves a FUSE mount of uid %u (%.160s); if only that user's killed job does, run 'echo 1 >%s/abort'",
		       suspect->owner, cause, suspect->folder.text);
}

static bool are_all_killed_in(const struct sf_job *job, const struct sf_pids *servers)
{
	SF_FREE struct sf_pids own = { 0 };
	struct sf_task task;

	SF_EACH(step, job->steps)
		sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &own);
	SF_SORT(own, sf_pid_order);
	SF_EACH(tid, *servers)
		if (!SF_FIND(own, tid, sf_pid_order) || !sf_task_status(*tid, &task) || !task.dying)
			return false;
	return true;
}

struct aborting {
	const struct sf_job *judged;
	const struct suspect *suspect;
	int control;
};

/* Under the job's lock, because the job can end at once, and its record must have the abort. */
static int abort_connection(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct aborting *aborting = data;
	const char *folder = aborting->suspect->folder.text;

	SF_EACH(judged, aborting->judged->steps)
		if (sf_job_step(job, judged->id) && !sf_job_same_step(job, judged))
			return 0;
	if (write(aborting->control, "1", 1) < 0)
		return sf_fail(err, "cannot write %s/abort: %m", folder);
	job->fuse_aborts++;
	sf_log(LOG_NOTICE,
	       "job %u on %s: stepfence has aborted FUSE connection %s, which only the job's killed processes served",
	       aborting->judged->id, aborting->judged->node, basename(folder));
	return 0;
}

static void abort_if_proven(const struct sf_finishing *finishing, const struct suspect *suspect, struct sf_kcore *kcore)
{
	SF_FREE struct sf_pids servers = { 0 };
	char path[SF_PATH];
	struct sf_err err;

	SF_SET(path, "%s/abort", suspect->folder.text);

	/* The open file stays with this connection, even if its number goes to another. */
	SF_CLOSE int control = open(path, O_WRONLY | O_CLOEXEC);

	if (control < 0)
		return;

	uint64_t connection = sf_fuse_connection(kcore, getpid(), control);

	if (!connection || !sf_fuse_servers(kcore, connection, &servers) || !servers.n) {
		if (sf_file_number(suspect->folder.text, "waiting") > 0)
			print_command(suspect, "the kernel's structures do not show it");
		return;
	}
	SF_EACH(overdue, finishing->jobs) {
		const struct sf_job *job = &overdue->job;

		if (job->uid == suspect->owner && are_all_killed_in(job, &servers) &&
		    sf_job_update(sf_job_entry(job->id, job->node).text, LOCK_SECONDS, abort_connection,
				  &(struct aborting){ job, suspect, control }, &err) < 0)
			sf_log(LOG_ERR, "job %u on %s: %.200s; run 'echo 1 >%s' to free its tasks", job->id, job->node,
			       err.text, path);
	}
}

static int abort_all(void *data, struct sf_err *err)
{
	const struct search *search = data;
	SF_AUTO(sf_kcore_close) struct sf_kcore kcore;

	if (sf_kcore_open(&kcore, err) < 0)
		return -1;
	SF_EACH(suspect, search->suspects)
		abort_if_proven(search->finishing, suspect, &kcore);
	return 0;
}

static void add_suspects(struct search *search, uid_t owner)
{
	SF_FREE struct sf_paths connections = { 0 };

	SF_EACH(known, search->suspects)
		if (known->owner == owner)
			return;
	sf_fuse_waiting_of(owner, &connections);
	SF_EACH(connection, connections)
		if (SF_GROW(search->suspects))
			SF_LAST(search->suspects) = (struct suspect){ *connection, owner };
}

void sf_finish_free_mounts(const struct sf_finishing *finishing)
{
	struct search search = { finishing, { 0 } };
	struct sf_err cause = { "ReadKernel=no" };

	sf_sleep(EXIT_SECONDS);
	SF_EACH(overdue, finishing->jobs)
		if (overdue->job.steps.n)
			add_suspects(&search, overdue->job.uid);
	if (search.suspects.n && (!finishing->config->read_kernel ||
				  sf_child_run(SF_POOL_WAITS, KERNEL_SECONDS, abort_all, &search, 0, &cause) < 0))
		SF_EACH(suspect, search.suspects)
			print_command(suspect, cause.text);
	free(search.suspects.at);
}

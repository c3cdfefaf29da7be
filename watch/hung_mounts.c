#include "watch/hung_mounts.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/incident/driver.h"
#include "watch/follower.h"
#include "watch/waiters.h"

#include <math.h>

#define SERVER_SECONDS 4
#define LOAD_SAMPLE_SECONDS 4.9
#define LOAD_DECAY_SECONDS 60.0
#define LOAD_SAMPLES 3
/* Scans take at most one part in this many of a core, and less while no thread waits. */
#define SCAN_SHARE 200
#define QUIET_SCAN_SHARE 500

static double scan_interval(const struct sf_config *config)
{
	return SF_MAX((double)config->watch_interval, (double)config->finding_hold / 8);
}

static int job_order(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_hung_job *)a)->id, ((const struct sf_hung_job *)b)->id);
}

static void add_waiters(struct sf_hung_mount *mount, const struct sf_waiters *waiters)
{
	uint64_t key = sf_blocked_place_key(&mount->blocked);

	/* With no thread that is known to wait, the list serves to tell whether one still may. */
	if (mount->blocked.threads)
		mount->processes.n = 0;
	SF_EACH(waiter, *waiters) {
		if (waiter->key != key)
			continue;
		if (mount->processes.n < SF_HUNG_PROCESSES && !SF_FIND(mount->processes, &waiter->pid, sf_pid_order)) {
			sf_pids_add(&mount->processes, waiter->pid);
			SF_SORT(mount->processes, sf_pid_order);
		}

		struct sf_hung_job *job = sf_hung_mount_job(mount, waiter->job, waiter->node);

		if (!job && (mount->jobs.n == SF_HUNG_JOBS || !(job = SF_PUSH(mount->jobs))))
			continue;
		sf_hung_job_follow(job, SF_MAX(mount->since, sf_date() - (int64_t)(sf_now() - waiter->waiting_at)),
				   sf_date());
		if (job->place[0])
			continue;
		job->id = waiter->job;
		SF_SET(job->node, "%s", waiter->node);
		SF_SET(job->place, "%s", waiter->own_place);
	}
	SF_SORT(mount->jobs, job_order);
}

/* A thread whose place could not be read may still wait there. */
static void end_waits(struct sf_hung_mount *mount, const struct sf_waiters *waiters)
{
	SF_EACH(job, mount->jobs) {
		const int64_t date = sf_date();
		bool may_wait = false;

		for (size_t i = 0; date > job->seen + 1 && !may_wait && i < waiters->n; i++)
			may_wait = waiters->at[i].job == job->id && !waiters->at[i].placed;
		if (!may_wait)
			sf_hung_job_follow(job, 0, date);
	}
}

static bool is_drained_for(const struct sf_hung_mount *mount, const char *node)
{
	SF_EACH(name, mount->drained)
		if (strcmp(name->text, node) == 0)
			return true;
	return false;
}

/* Each node gets one incident for a hang, so a node that the administrator has resumed is not drained again. */
static void open_incidents(struct sf_hung_mount *mount, const struct sf_config *config)
{
	if (config->hung_action != SF_HUNG_ACTION_DRAIN || config->node_action == SF_NODE_ACTION_NONE ||
	    !sf_hung_mount_is_sites(mount))
		return;
	SF_EACH(job, mount->jobs)
		if (!is_drained_for(mount, job->node) && sf_drive_open_hang(mount, job, config) == 0 &&
		    SF_GROW(mount->drained))
			SF_SET(SF_LAST(mount->drained).text, "%s", job->node);
}

/* The register can lack a job for a while, as after an upgrade while slurmctld is down. */
static bool has_unlisted_waiter(const struct sf_hung_mount *mount)
{
	struct sf_task task;

	SF_EACH(pid, mount->processes)
		if (sf_task_status(*pid, &task) && sf_task_is_blocked(&task) && sf_job_of(*pid) < 0)
			return true;
	return false;
}

/* Returns whether to keep it. */
static bool judge(struct sf_hung_mount *mount, const struct sf_waiters *waiters, const struct sf_config *config)
{
	static double quiet_until;
	struct sf_err err;
	struct sf_blocked_place asked = mount->blocked;
	struct sf_hung_reading reading = { 0 };

	if (sf_blocked_places_ask_servers(&(struct sf_blocked_places){ &asked, 1, 1 }, SF_POOL_HUNG, "", SERVER_SECONDS,
					  &err) < 0)
		sf_log_rarely(&quiet_until, "cannot tell whether a mount or device answers: %s", err.text);
	reading.server = asked.server;
	sf_waiters_sum_up(waiters, mount, &reading);
	reading.unsure |= !reading.threads && has_unlisted_waiter(mount);

	enum sf_hung_change change = sf_hung_mount_judge(mount, &reading, sf_now(), (double)config->finding_hold);

	if (change == SF_HUNG_OPENS) {
		mount->number = (int64_t)(sf_now() * 1e6);
		mount->opened = sf_date();
		mount->since = mount->opened - (int64_t)(sf_now() - mount->since_at);
	}
	if (mount->number && change != SF_HUNG_ENDS)
		add_waiters(mount, waiters);
	if (!reading.unsure)
		end_waits(mount, waiters);
	return change != SF_HUNG_ENDS;
}

static void judge_all(struct sf_hung_mounts *mounts, struct sf_waiters *waiters, const struct sf_config *config)
{
	size_t kept = 0;

	SF_EACH(mount, *mounts) {
		uint64_t key = sf_blocked_place_key(&mount->blocked);

		if (judge(mount, waiters, config)) {
			mounts->at[kept++] = *mount;
			continue;
		}
		/* A thread that still waits there makes it a suspect again. */
		SF_EACH(waiter, *waiters)
			waiter->placed &= waiter->key != key;
		sf_hung_mount_free(mount);
	}
	mounts->n = kept;
}

static double scan(const struct sf_config *config)
{
	static struct sf_waiters waiters;
	static struct sf_hung_mounts mounts;
	static int lock = -1;
	static double quiet_until;
	struct sf_err err;

	/* The process of a worker that has died may still be in its last round. */
	if (lock < 0) {
		lock = sf_lock(SF_LOCK_HANGS, 0, 0, NULL);
		if (lock < 0)
			return scan_interval(config);
		if (sf_hung_mounts_load(&mounts) == SF_UNKNOWN)
			sf_log(LOG_ERR, "%s/%s cannot be read, so the hangs in it count as ended", sf_roots.run,
			       SF_HANGS_FILE);
	}

	double start = sf_own_cpu();

	sf_waiters_scan(&waiters);

	double pause =
		SF_MAX(scan_interval(config), (sf_own_cpu() - start) * (waiters.n ? SCAN_SHARE : QUIET_SCAN_SHARE));

	sf_waiters_place(&waiters, sf_hung_mounts_exist(), config, &mounts);
	judge_all(&mounts, &waiters, config);
	if (sf_hung_mounts_save(&mounts, &err) < 0) {
		sf_log_rarely(&quiet_until, "%s", err.text);
		return pause;
	}
	SF_EACH(mount, mounts)
		if (mount->number)
			open_incidents(mount, config);
	/* A costly scan is paid for before the worker may start the next. */
	if (!waiters.n && !mounts.n)
		sf_child_pause(pause - scan_interval(config));
	return waiters.n || mounts.n ? pause : 0;
}

/*
 * A thread in state D counts in the node's load, which the kernel samples every five seconds and averages with a fixed
 * decay. So two readings give the mean number of running and blocked threads between them. A lasting wait shows in
 * every sample, and a burst of work that happens to meet one sample does not.
 */
bool sf_load_allows_wait(struct sf_load_trend *trend, double load, double now)
{
	if (now - trend->read_at >= LOAD_SAMPLE_SECONDS) {
		double decay = exp((trend->read_at - now) / LOAD_DECAY_SECONDS);
		double mean = (load - trend->load * decay) / (1 - decay);

		*trend = (struct sf_load_trend){ load, now, mean >= 0.5 ? SF_MIN(trend->raised + 1, LOAD_SAMPLES) : 0 };
	}
	return trend->raised == LOAD_SAMPLES;
}

void sf_watch_hung_mounts(const struct sf_watcher *watcher)
{
	const size_t jobs = watcher->node.holdings.n;
	static struct sf_follower follower = { "stepfence-hangs", SF_POOL_SCAN, .round = scan };
	static struct sf_load_trend trend;
	static double due;
	bool loaded = jobs && sf_load_allows_wait(&trend, watcher->node.load.load, sf_now());

	if (sf_now() < due)
		return;
	due = sf_now() + scan_interval(&watcher->config) - 0.1;

	bool suspicious = jobs && (loaded || sf_node_may_have_sleepers(false));

	if (!sf_follower_runs(&follower) && (suspicious || sf_hung_mounts_exist()))
		sf_follower_start(&follower, &watcher->config);
}

/* The watcher's loop. */
#include "watch/watch.h"

#include "lib/base/log.h"
#include "lib/config/deadline.h"
#include "lib/evidence/hung_mount.h"
#include "lib/incident/archive.h"
#include "lib/incident/store.h"
#include "lib/jobs/pids.h"
#include "lib/jobs/spawn.h"
#include "lib/jobs/identity.h"
#include "lib/kernel/detach.h"
#include "lib/slurm/slurmd.h"
#include "watch/ending/ending.h"
#include "watch/hung_mounts.h"

#include <sys/prctl.h>

#define CONFIG_SECONDS 30
#define REREAD_SECONDS (SF_SETTLE_SECONDS - 1)
#define SITE_SECONDS 30
#define SITE_INTERVAL 600
#define RECOVERY_SECONDS 5
#define HOOK_SECONDS 20
#define SWEEP_SECONDS 3600
/* Of the node's count of threads, between two passes over the caps. */
#define JUMP 16
/* Enough for slurmd to restart. */
#define LINGER_SECONDS 30

/* Returns false if the parent has died. */
static bool await_pass(struct sf_pace pace, int64_t threads)
{
	double end = sf_now() + pace.pause;

	while (sf_child_pause(SF_MAX(SF_MIN(pace.glance, end - sf_now()), 0.01)))
		if (sf_now() + 0.01 >= end || sf_host_threads() - threads >= JUMP)
			return true;
	return false;
}

/* No job's count can have changed while nothing on the node has started or ended. */
static bool counts_may_have_changed(void)
{
	static uint64_t last;
	const uint64_t before = last;

	last = sf_host_fork_mark();
	return !last || last != before;
}

static bool is_due(double *when, double interval)
{
	if (sf_now() < *when)
		return false;
	*when = sf_now() + interval;
	return true;
}

struct site_reading {
	const struct sf_config *config;
	struct sf_slurm_site site;
};

static int read_site(void *data, struct sf_err *err)
{
	struct site_reading *reading = data;

	return sf_slurm_site(&(struct sf_slurm){ .config = reading->config, .deadline = sf_now() + SITE_SECONDS },
			     &reading->site, err);
}

/* slurm.conf is read once there is a job, since a configless node may have none before, and again for a new slurmd. */
static void follow_site(struct sf_watcher *watcher, bool new_slurmd)
{
	static struct sf_child *reader;
	static struct site_reading reading;
	static double due;
	struct sf_err err;
	enum sf_child_state state = sf_child_collect(&reader, 0, &reading, &err);

	if (state == SF_CHILD_DONE)
		watcher->site = reading.site;
	else if (state == SF_CHILD_FAILED)
		sf_log(LOG_ERR, "%s", err.text);
	if (state == SF_CHILD_DONE || state == SF_CHILD_FAILED)
		watcher->audience.names_are_private =
			!watcher->site.path[0] || watcher->site.private_jobs || sf_proc_hides_users() ? SF_YES : SF_NO;
	if (state == SF_CHILD_DONE || new_slurmd)
		due = new_slurmd ? 0 : sf_now() + SITE_INTERVAL;
	reading.config = &watcher->config;
	if (watcher->node.holdings.n && !reader && sf_now() >= due) {
		reader = sf_child_start(SF_POOL_ERRAND, SITE_SECONDS + 5, read_site, &reading, sizeof(reading), NULL);
		due = reader ? sf_now() + 2 * SITE_SECONDS : due;
	}
}

/* Returns whether another slurmd has started. */
static bool follow_slurmd(struct sf_watcher *watcher)
{
	pid_t before = watcher->slurmd;

	watcher->slurmd = sf_slurmd_pid();
	/* With CoreSpecCount or CpuSpecList, slurmd binds itself to CPUs that no job gets, some time after it has
	 * started us. */
	if (watcher->slurmd) {
		sf_use_cpus_of(watcher->slurmd);
		sf_watch_topology(watcher->slurmd);
	}
	sf_host_read(&watcher->node.host);
	return watcher->slurmd && watcher->slurmd != before;
}

/* Returns the seconds until the next time. An edit is read again before it counts, which also renews the copies. */
static double reload(struct sf_config *config)
{
	const struct sf_err before = config->first_problem;
	const uint32_t fingerprint = config->fingerprint;

	sf_config_load_with_deadline(config, false);
	if (config->problems && strcmp(before.text, config->first_problem.text) != 0)
		sf_config_log_complaint(config->first_problem.text);
	else if (!config->problems && before.text[0])
		sf_log(LOG_NOTICE, "the settings are correct again");
	return config->fingerprint == fingerprint ? CONFIG_SECONDS : REREAD_SECONDS;
}

/* A hook that found the run folder full has left its incident in ReportDir alone. Returns whether one may yet. */
static bool await_room(const struct sf_config *config)
{
	static bool was_full;
	static double again_at;
	bool full = sf_store_is_full(), freed = was_full && !full;

	/* Before the next round, which would open a second incident for the same step. */
	if (freed || (again_at > 0 && sf_now() > again_at)) {
		sf_archive_recover(config, RECOVERY_SECONDS);
		/* A hook may still be writing. */
		again_at = freed ? sf_now() + HOOK_SECONDS : 0;
	}
	was_full = full;
	return full || again_at > 0;
}

static bool is_needed(const struct sf_watcher *watcher, bool has_work)
{
	static double needed_until;

	if (watcher->slurmd || needed_until == 0)
		needed_until = sf_now() + (watcher->slurmd ? LINGER_SECONDS : 2);
	return has_work || sf_now() <= needed_until || sf_slurmd_pid();
}

int sf_work(void *data, struct sf_err *err)
{
	const bool detached = *(const bool *)data;
	static struct sf_watcher watcher = { .audience = { &watcher.config, SF_UNKNOWN },
					     .node.config = &watcher.config };
	double config_due = sf_now() + REREAD_SECONDS, round_due = 0, sweep_due = 0;
	bool had_incidents = false, has_news = true;

	prctl(PR_SET_NAME, "stepfence-watch");
	sf_watch_topology(sf_slurmd_pid());
	sf_config_keep_copies();
	sf_config_load_with_deadline(&watcher.config, true);
	sf_archive_recover(&watcher.config, 0);
	sf_hung_mounts_share();
	for (struct sf_pace pace = { 0, 0 }; await_pass(pace, watcher.node.host.in_use);) {
		if (is_due(&sweep_due, SWEEP_SECONDS)) {
			sf_job_sweep();
			sf_pids_sweep();
			sf_identity_sweep();
			sf_findings_sweep();
		}
		if (sf_now() >= config_due) {
			const double pause = reload(&watcher.config);

			config_due = sf_now() + pause;
		}

		bool round = is_due(&round_due, (double)watcher.config.watch_interval - 0.05);
		bool no_room = await_room(&watcher.config);
		bool new_slurmd = (round || watcher.node.host.cpus <= 0) && follow_slurmd(&watcher);

		/* After an upgrade, our libslurm cannot load the new Slurm's plugins, nor we the new plugin's entries.
		 */
		if (detached && (new_slurmd || watcher.entry_was_lost) && sf_spawn_is_outdated())
			break;

		bool steps_missing = sf_watch_unlisted_steps(&watcher);

		if (round)
			sf_epilogs_follow(&watcher);
		if (counts_may_have_changed() || round || pace.pause < 1)
			pace = sf_caps_keep(&watcher);
		follow_site(&watcher, new_slurmd);
		if (watcher.node.holdings.n)
			sf_watch_questions();
		sf_round_for_news(&watcher);
		if (round)
			sf_round(&watcher);
		/* Without the steps that wait for it, a hung mount would seem to have come back. */
		if (round && !steps_missing && !watcher.entry_was_lost)
			sf_watch_hung_mounts(&watcher);

		bool incidents = sf_watch_incidents(&watcher.config);

		has_news |= new_slurmd || incidents;
		/* A follower that keeps dying is started again only once a round. */
		if (round) {
			sf_watch_publishing(&watcher.config, has_news || sf_hung_mounts_exist());
			has_news = false;
		}
		sweep_due = had_incidents && !incidents ? 0 : sweep_due;
		had_incidents = incidents;
		if (detached && !is_needed(&watcher, watcher.node.holdings.n || incidents || no_room)) {
			/* These came from a plugstack.conf line that may be gone. */
			sf_file_remove(sf_roots.run, "plugstack");
			return 0;
		}
	}
	if (detached && sf_spawn_watcher(err) < 0)
		sf_log(LOG_ERR, "%s", err->text);
	return 0;
}

/* The watcher's loop. */
#include "watch/watch.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/config/deadline.h"
#include "lib/incident/archive.h"
#include "lib/incident/store.h"
#include "lib/jobs/spawn.h"
#include "lib/jobs/who.h"
#include "lib/kernel/detach.h"
#include "lib/slurm/slurmd.h"

#include <poll.h>

#define CONFIG_SECONDS 30
#define SITE_SECONDS 30
#define SITE_INTERVAL 600
#define RECOVERY_SECONDS 5
#define HOOK_SECONDS 20
#define PULSE_SECONDS 20
#define SWEEP_SECONDS 3600
/* Of the node's count of threads, between two rounds. */
#define JUMP 16
/* Enough for slurmd to restart. */
#define LINGER_SECONDS 30

struct site_reading {
	const struct sf_config *config;
	struct sf_slurm_site *site;
};

static int read_site(void *data, struct sf_err *err)
{
	const struct site_reading *reading = data;
	struct sf_slurm_site site;

	if (sf_slurm_site(&(struct sf_slurm){ .config = reading->config, .deadline = sf_now() + SITE_SECONDS }, &site,
			  err) < 0)
		return -1;
	*reading->site = site;
	return 0;
}

/* Sleeps, unless the parent dies. */
static bool parent_lives(int pulse, double seconds)
{
	struct pollfd broken = { .fd = pulse };

	return poll(&broken, 1, (int)(SF_MAX(seconds, 0.01) * 1000)) <= 0;
}

static bool await_round(int pulse, struct sf_pace pace, int64_t threads)
{
	double end = sf_now() + pace.pause;

	while (parent_lives(pulse, SF_MIN(pace.glance, end - sf_now())))
		if (sf_now() + 0.01 >= end || sf_host_threads() - threads >= JUMP)
			return true;
	return false;
}

static bool is_due(double *when, double interval)
{
	if (sf_now() < *when)
		return false;
	*when = sf_now() + interval;
	return true;
}

/* slurm.conf is read once there is a job, since a configless node may have none before, and again for a new slurmd. */
static void refresh(struct sf_watcher *watcher, struct sf_slurm_site *site, size_t jobs)
{
	static double site_due;
	pid_t slurmd = sf_slurmd_pid();

	if (slurmd != watcher->slurmd)
		site_due = 0;
	watcher->slurmd = slurmd;
	/* With CoreSpecCount or CpuSpecList, slurmd binds itself to CPUs that no job gets, some time after it has
	 * started us. */
	if (slurmd) {
		sf_use_cpus_of(slurmd);
		sf_watch_topology(slurmd);
	}
	sf_host_read(&watcher->host);
	if (jobs && is_due(&site_due, site->path[0] ? SITE_INTERVAL : SITE_SECONDS * 2))
		sf_child_start(SF_POOL_ERRAND, SITE_SECONDS + 5, read_site,
			       &(struct site_reading){ &watcher->config, site }, NULL);
}

static void reload(struct sf_config *config)
{
	const struct sf_err before = config->first_problem;

	sf_config_load_with_deadline(config, false);
	if (config->problems && strcmp(before.text, config->first_problem.text) != 0)
		sf_config_log_complaint(config->first_problem.text);
	else if (!config->problems && before.text[0])
		sf_log(LOG_NOTICE, "the settings are correct again, and apply to each step that starts from now on");
}

/* A hook that found the run folder full has left its incident in ReportDir alone. Returns whether one may yet. */
static bool await_room(const struct sf_config *config)
{
	static bool was_full;
	static double again_at;
	bool full = sf_store_is_full(), freed = was_full && !full;

	/* Before the next look at the jobs, which would open a second incident for the same step. */
	if (freed || (again_at > 0 && sf_now() > again_at)) {
		sf_archive_recover(config, RECOVERY_SECONDS);
		/* A hook may still be writing. */
		again_at = freed ? sf_now() + HOOK_SECONDS : 0;
	}
	was_full = full;
	return full || again_at > 0;
}

void sf_watch_work(int pulse, bool detached)
{
	struct sf_slurm_site *site = sf_shared_new(sizeof(*site));
	struct sf_watcher watcher = { .site = site };
	double config_due = sf_now() + CONFIG_SECONDS, look_due = 0, pulse_due = 0, sweep_due = 0,
	       needed_until = sf_now() + 2;
	size_t jobs = 0;
	struct sf_err err;

	if (!site)
		_exit(1);
	sf_watch_topology(sf_slurmd_pid());
	sf_config_load_with_deadline(&watcher.config, true);
	sf_archive_recover(&watcher.config, 0);
	for (struct sf_pace pace = { 0, 0 }; await_round(pulse, pace, watcher.host.in_use);) {
		if (is_due(&sweep_due, SWEEP_SECONDS)) {
			sf_job_sweep();
			sf_who_sweep();
		}
		if (is_due(&config_due, CONFIG_SECONDS))
			reload(&watcher.config);

		bool full = is_due(&look_due, (double)watcher.config.watch_interval - 0.05);
		bool no_room = await_room(&watcher.config);
		pid_t slurmd = watcher.slurmd;

		if (full || watcher.host.cpus <= 0 || (jobs && !site->path[0]))
			refresh(&watcher, site, jobs);
		/* After an upgrade, our libslurm cannot load the new Slurm's plugins. */
		if (detached && watcher.slurmd && watcher.slurmd != slurmd && sf_spawn_is_outdated())
			break;
		if (full)
			sf_watch_epilogs(&watcher);
		pace = sf_watch_jobs(&watcher, full, &jobs);
		if (full)
			sf_watch_hangs(&watcher, jobs);

		bool incidents = sf_watch_incidents(&watcher.config);

		sf_child_reap();
		if (watcher.slurmd)
			needed_until = sf_now() + LINGER_SECONDS;
		if (detached && !jobs && !incidents && !no_room && sf_now() > needed_until && !sf_slurmd_pid()) {
			/* These came from a plugstack.conf line that may be gone. */
			sf_file_remove(sf_roots.run, "plugstack");
			return;
		}
		if (is_due(&pulse_due, PULSE_SECONDS) && write(pulse, ".", 1) < 0)
			pulse_due = 0;
	}
	if (detached && sf_spawn_watcher(&err) < 0)
		sf_log(LOG_ERR, "%s", err.text);
}

/* One look at one job. It reads a few counters for each step, and walks /proc only when they give reason to. */
#include "watch/track.h"

#include "lib/jobs/sessions.h"

#define LONGEST_PAUSE 300.0
/* Walks take at most one part in this many of a core. */
#define WALK_SHARE 50

/* Returns the CPU seconds that all the job's slurmstepds have used since the last look. */
static double read_daemons(const struct sf_job *job, struct sf_track *track, double elapsed, struct sf_look *look)
{
	double used = 0;

	sf_track_drop_old_steps(track, job);
	SF_EACH(step, job->steps) {
		struct sf_step_track *known = step->ended ? NULL : sf_track_step(track, step);
		struct sf_stepd_usage before = known ? known->usage : (struct sf_stepd_usage){ 0 };

		if (!known || !sf_stepd_usage(step->stepd, &known->usage))
			continue;
		if (known->window_polling < 0)
			known->window_polling = known->usage.polling;
		if (step->id == SF_STEP_EXTERN)
			look->adopter.threads = known->usage.threads;
		if (!before.threads)
			continue;
		used += known->usage.cpu - before.cpu;
		if (step->id == SF_STEP_EXTERN)
			look->adopter.share =
				(known->usage.cpu - before.cpu - (known->usage.polling - before.polling)) / elapsed;
	}
	return used;
}

static void read_rates(const struct sf_job *job, struct sf_track *track, struct sf_look *look)
{
	struct sf_cgroup_load before = track->load, now = sf_cgroup_load(sf_job_counters(job));
	double elapsed = now.at - before.at, daemons = read_daemons(job, track, elapsed, look);
	double used = now.cpu - before.cpu - (now.with_daemons ? daemons : 0);

	track->load = now;
	look->cores_used = now.cpu < 0 ? -1 : SF_MAX(used, 0) / elapsed;
	look->throttled_share = now.throttled < 0 ? -1 : (now.throttled - before.throttled) / elapsed;
	look->faults_per_second =
		now.major_faults < 0 ? -1 : (double)(now.major_faults - before.major_faults) / elapsed;
	look->refaults_per_second = now.refaults < 0 ? -1 : (double)(now.refaults - before.refaults) / elapsed;
	look->memory = (struct sf_cgroup_memory){ -1, -1, -1, -1, -1 };
	look->cpu_pressure = look->io_pressure = -1;
}

static bool judge(struct sf_track *track, enum sf_finding_kind kind, sf_condition *condition,
		  const struct sf_look *look, struct sf_news *news)
{
	bool holds = condition && condition(look, &news->words[kind]);

	news->turns[kind] = sf_hold_update(&track->holds[kind], holds, sf_now(), (double)look->config->finding_hold);
	return holds;
}

/* Polls come in bursts, so their cost is averaged over a window that holds several, and that is the hold as well. */
static void judge_accounting(const struct sf_job *job, struct sf_track *track, struct sf_look *look,
			     struct sf_news *news)
{
	double window = sf_now() - track->window_start;

	if (window < (double)SF_MAX(look->config->finding_hold, 3 * look->poll_interval))
		return;
	SF_EACH(step, job->steps) {
		struct sf_step_track *known = step->ended ? NULL : sf_track_step(track, step);
		double share = known && known->window_polling >= 0 ?
				       (known->usage.polling - known->window_polling) / window :
				       0;

		if (share > look->poller.share)
			look->poller = (struct sf_daemon_load){ .step = step->id, .share = share };
		if (known)
			known->window_polling = -1;
	}
	track->window_start = sf_now();
	news->turns[SF_FINDING_ACCOUNTING] = SF_SHUT;
	if (!sf_is_accounting(look, &news->words[SF_FINDING_ACCOUNTING]))
		return;
	look->poller.tasks = sf_cgroup_count_processes(&job->place, look->poller.step);
	news->turns[SF_FINDING_ACCOUNTING] =
		sf_is_accounting(look, &news->words[SF_FINDING_ACCOUNTING]) ? SF_OPEN : SF_SHUT;
}

static void judge_cap(const struct sf_job *job, struct sf_track *track, const struct sf_config *config,
		      struct sf_news *news)
{
	int64_t refusals = job->refusals + job->extern_refusals;

	if (refusals != track->refusals || job->holds >= job->cap) {
		track->refused_at = sf_now();
		track->refusals = refusals;
		news->words[SF_FINDING_CAP] = job->findings[SF_FINDING_CAP];
		news->turns[SF_FINDING_CAP] = job->findings[SF_FINDING_CAP].opened ? SF_OPEN : SF_STAY;
	} else if (sf_now() - track->refused_at > (double)config->finding_hold) {
		news->turns[SF_FINDING_CAP] = SF_SHUT;
	}
	if (job->holds * 2 < job->checked_peak &&
	    sf_date() - job->findings[SF_FINDING_LIMIT].opened > config->finding_hold)
		news->turns[SF_FINDING_LIMIT] = SF_SHUT;
}

/* pam_stepfence opens the finding itself when it refuses a login, and that one stays open for FindingHold. */
static void judge_adoption(struct sf_track *track, const struct sf_look *look, struct sf_news *news)
{
	judge(track, SF_FINDING_ADOPTION, sf_is_adoption, look, news);
	if (look->job->login_refusals != track->login_refusals)
		track->login_refused_at = sf_now();
	track->login_refusals = look->job->login_refusals;
	if (track->login_refusals && news->turns[SF_FINDING_ADOPTION] == SF_SHUT &&
	    sf_now() - track->login_refused_at <= (double)look->config->finding_hold)
		news->turns[SF_FINDING_ADOPTION] = SF_STAY;
}

static void count_sessions(struct sf_job *job, struct sf_track *track)
{
	const struct sf_step *step = sf_job_step(job, SF_STEP_EXTERN);
	int64_t tasks = step ? step->holds : 0;

	if (tasks == track->extern_tasks)
		return;

	struct sf_sessions sessions = sf_sessions_count(job);

	track->extern_tasks = tasks;
	job->sessions = sessions.live;
	job->orphans = sessions.orphans;
	job->adopted |= sessions.live || sessions.orphans;
}

/* A job that keeps turning out to be well is walked less and less often, until it changes. */
static void walk(const struct sf_job *job, struct sf_track *track, struct sf_look *look, bool owed,
		 struct sf_news *news)
{
	double shortest = SF_MAX((double)look->config->watch_interval - 0.5, (double)look->config->finding_hold / 4);
	bool changed =
		sf_look_is_idle(look) != track->walked_idle || llabs(job->holds - track->walked_tasks) * 4 > job->holds;

	if (changed && track->walk_pause > shortest) {
		track->walk_at -= track->walk_pause - shortest;
		track->walk_pause = shortest;
	}
	if (sf_now() < track->walk_at)
		return;

	double start = sf_own_cpu();
	bool awake = !sf_job_is_suspended(job);

	sf_census_take(job, &look->census);
	news->census = look->census;
	news->walked = true;
	look->cpu_pressure = sf_pressure(job->place.job, "cpu");
	look->io_pressure = sf_pressure(job->place.job, "io");
	look->memory.pressure = sf_pressure(job->place.job, "memory");

	bool fanout = judge(track, SF_FINDING_FANOUT, awake ? sf_is_fanout : NULL, look, news);
	bool stall = judge(track, SF_FINDING_STALL, awake ? sf_is_stall : NULL, look, news);
	bool settling = track->holds[SF_FINDING_FANOUT].since > 0 || track->holds[SF_FINDING_STALL].since > 0;

	track->walk_pause = fanout || stall || settling || owed ?
				    shortest :
				    SF_MIN(SF_MAX(track->walk_pause, shortest) * 2, LONGEST_PAUSE);
	track->walk_at = sf_now() + SF_MAX(track->walk_pause, (sf_own_cpu() - start) * WALK_SHARE);
	track->walked_tasks = job->holds;
	track->walked_idle = sf_look_is_idle(look);
}

void sf_examine(const struct sf_watcher *watcher, struct sf_job *job, struct sf_track *track, struct sf_news *news)
{
	struct sf_look look = { .job = job,
				.config = &watcher->config,
				.host_cpus = watcher->host.cpus,
				.poll_interval = watcher->site->poll_interval };
	bool first = track->load.at == 0, owed = false;

	read_rates(job, track, &look);
	count_sessions(job, track);
	if (first) {
		track->window_start = track->refused_at = sf_now();
		track->refusals = job->refusals + job->extern_refusals;
		return;
	}

	/* A job that is short of memory for its page tables and stacks waits in reclaim, and has no major faults. */
	bool pressed = look.faults_per_second >= 1 ||
		       sf_pressure(job->place.job, "memory") >= (double)look.config->memory_pressure;

	if (pressed) {
		look.memory = sf_cgroup_memory(sf_job_counters(job));
		look.node_memory = sf_node_memory();
	}
	judge(track, SF_FINDING_MEMORY, pressed ? sf_is_thrashing : NULL, &look, news);
	judge_adoption(track, &look, news);
	sf_examine_idle(&look, track, news);
	judge_accounting(job, track, &look, news);
	judge_cap(job, track, &watcher->config, news);

	/* A message may go out only after a walk has shown that no task waits for a filesystem. */
	for (enum sf_finding_kind kind = 0; kind < SF_FINDING_KINDS; kind++)
		owed = owed || sf_watch_owes(&job->findings[kind]);
	if (owed || sf_look_is_suspicious(&look, watcher->load)) {
		walk(job, track, &look, owed, news);
	} else {
		judge(track, SF_FINDING_FANOUT, NULL, &look, news);
		judge(track, SF_FINDING_STALL, NULL, &look, news);
	}
}

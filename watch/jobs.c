/* One round over the node's jobs. A job's lock is held to keep its cap and to enter news, and never during a walk. */
#include "watch/track.h"

#include "lib/base/log.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/other_limits.h"
#include "lib/jobs/pids.h"
#include "lib/jobs/refusal.h"
#include "lib/jobs/strays.h"
#include "lib/jobs/who.h"
#include "watch/metrics.h"
#include "watch/records.h"
#include "watch/reserve.h"

#include <errno.h>
#include <time.h>

/* While steps share a cap, or jobs the node's room, and one is growing, a short pause keeps the overshoot small. */
#define RACING_PAUSE 0.02
#define RACING_GROWTH 4
#define RACING_SECONDS 2
/* Rounds take at most one part in this many of a core. */
#define ROUND_SHARE 3
/* With fewer busy steps, a race at worst doubles the cap, and nearly every MPI job has two. */
#define RACING_STEPS 3
#define LOCK_SECONDS 0.02

struct visit {
	struct sf_watcher *watcher; /* a copy, which gets the job's own settings */
	bool full, grew, refused_by_node;
	struct sf_job copy;
	struct sf_news news;
};

static struct SF_VEC(struct sf_track) tracks;

static struct sf_track *track_of(const struct sf_name *entry, int64_t started)
{
	struct sf_track *track = NULL;

	SF_EACH(known, tracks)
		if (strcmp(known->entry.text, entry->text) == 0)
			track = known;
	if (track && started && track->started != started)
		sf_track_free(track);
	if (!track)
		track = SF_PUSH(tracks);
	if (track) {
		track->entry = *entry;
		track->started = started ? started : track->started;
		track->seen = true;
	}
	return track;
}

static void forget_unseen(void)
{
	size_t kept = 0;

	SF_EACH(track, tracks) {
		if (!track->seen) {
			sf_track_free(track);
			continue;
		}
		track->seen = false;
		tracks.at[kept++] = *track;
	}
	tracks.n = kept;
}

static void find_daemon(const struct sf_job *job, struct sf_step *step, bool full)
{
	pid_t found = step->stepd == SF_STEPD_UNKNOWN ? sf_cgroup_stepd(&job->place, step->id) : 0;

	if (found)
		step->stepd = found;
	/* One that is killed, or gives up on a task, never tells us. */
	step->ended = full && !sf_proc_alive(step->stepd);
}

static int keep_cap(struct sf_job *job, void *data, struct sf_err *err)
{
	struct visit *visit = data;
	int64_t held = job->holds;
	int status = 0;

	SF_EACH(step, job->steps)
		if (!step->ended)
			find_daemon(job, step, visit->full);
	if (visit->full || job->limits.mode != SF_CAP_OFF) {
		sf_pids_follow_adoptions(job);
		status = sf_pids_balance(job, &visit->watcher->host, err);
	}
	if (visit->full)
		sf_pids_retire(job);
	visit->grew = job->holds - held >= RACING_GROWTH;
	memcpy(&visit->copy, job, offsetof(struct sf_job, steps));
	SF_EACH(step, job->steps) {
		struct sf_step *copy = SF_PUSH(visit->copy.steps);

		if (!copy)
			return sf_fail(err, "no memory for the steps of job %u", job->id);
		*copy = *step;
	}
	return status;
}

bool sf_watch_enter_turn(struct sf_job *job, enum sf_finding_kind kind, enum sf_turn turn,
			 const struct sf_finding *words)
{
	struct sf_finding *finding = &job->findings[kind];

	if (turn == SF_SHUT && finding->open) {
		finding->open = false;
		/* "Cancel it" is bad advice for a job that has gone back to work. */
		finding->untold &= kind != SF_FINDING_IDLE;
		sf_log(LOG_INFO, "job %u on %s: %s has ended", job->id, job->node, sf_finding_names[kind]);
	}
	if (turn != SF_OPEN || finding->open)
		return false;

	/* One that comes back shows its new evidence, and is not announced again. */
	struct sf_finding before = *finding;

	*finding = *words;
	finding->open = true;
	finding->opened = before.opened ? before.opened : time(NULL);
	finding->announced = before.announced;
	finding->tries = before.tries;
	finding->retry_at = before.retry_at;
	/* An idle finding that closed before any try to send its message has had that message withdrawn. */
	bool said = before.opened && (kind != SF_FINDING_IDLE || before.tries);

	finding->untold = said ? before.untold : words->message[0] && sf_job_speaks(job);
	return true;
}

static int enter_news(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct visit *visit = data;
	const struct sf_news *news = &visit->news;

	(void)err;
	if (job->started != visit->copy.started)
		return 0;
	job->sessions = visit->copy.sessions;
	job->orphans = visit->copy.orphans;
	job->adopted = visit->copy.adopted;
	job->checked_peak = SF_MAX(job->checked_peak, visit->copy.checked_peak);
	job->process_limit = visit->copy.process_limit;
	if (!job->findings[SF_FINDING_LIMIT].opened)
		job->findings[SF_FINDING_LIMIT] = visit->copy.findings[SF_FINDING_LIMIT];
	if (sf_refusal_by_node_is_new(job))
		sf_refusal_open_node(job, &visit->watcher->host);
	if (job->findings[SF_FINDING_NODE].opened && sf_reserve_is_announced())
		job->findings[SF_FINDING_NODE].announced = true;
	SF_EACH(seen, visit->copy.steps) {
		struct sf_step *step = sf_job_step(job, seen->id);

		if (step && step->stepd == seen->stepd) {
			step->raised = seen->raised;
			step->closed |= seen->closed;
			step->told_to_end = step->told_to_end > 0 ? step->told_to_end : seen->told_to_end;
		}
	}
	if (news->walked && news->census.threads * 2 >= job->peak)
		SF_SET(job->shape, "%s", sf_workers_shape(&news->census.largest).text);
	for (enum sf_finding_kind kind = 0; kind < SF_FINDING_KINDS; kind++)
		if (sf_watch_enter_turn(job, kind, news->turns[kind], &news->words[kind]) && kind == SF_FINDING_STALL)
			sf_watch_explain_stall(&visit->watcher->config, job);
	if (news->walked && sf_refusal_is_new(job))
		sf_refusal_open(job, &news->census, visit->watcher->host.cpus);
	sf_watch_announce(visit->watcher, job,
			  visit->watcher->config.tell_users && news->walked && !news->census.on_filesystem &&
				  job->steps.n);
	if (job->steps.n || sf_proc_alive(job->epilog) || sf_refusal_is_new(job))
		return 0;
	if (job->place.version) {
		sf_records_add(job);
		sf_strays_note_job_end(job);
	}
	sf_who_remove(sf_job_entry(job->id, job->node).text);
	job->id = 0;
	return 0;
}

/* A slurmstepd that is stopped or starved can keep the lock, and its job is just the one to examine. */
static int read_unlocked(const struct sf_name *entry, struct sf_job *copy, struct sf_err *err)
{
	int status = sf_job_read(entry->text, copy, err);

	/* The copy may be torn, so only slurmctld's word can get one of its steps killed. */
	SF_EACH(step, copy->steps)
		step->tasks_ended = false;
	return status;
}

static int tend(const struct sf_name *entry, struct visit *visit, struct sf_metrics *metrics, struct sf_err *err)
{
	int status = sf_job_update(entry->text, LOCK_SECONDS, keep_cap, visit, err);
	struct sf_job *job = &visit->copy;

	if (status < 0 && errno == EAGAIN && visit->full && (status = read_unlocked(entry, job, err)) < 0)
		return status;

	struct sf_track *track = visit->full ? track_of(entry, job->started) : NULL;

	if (!job->id)
		return status;
	sf_job_apply_settings(job, &visit->watcher->config);
	if (track && job->steps.n) {
		visit->refused_by_node = job->node_refusals > track->node_refusals;
		track->node_refusals = job->node_refusals;
		sf_examine_undecided(visit->watcher, job, track);
		sf_examine_leftovers(job, track);
		sf_other_limits_check(job, &visit->watcher->host);
		sf_examine(visit->watcher, job, track, &visit->news);
		sf_examine_stuck(visit->watcher, job, track, &visit->news);
		sf_examine_overdue(visit->watcher, job, track);
		sf_metrics_add_job(metrics, job);
	}
	if (sf_refusal_is_new(job) && !visit->news.walked) {
		sf_census_take(job, &visit->news.census);
		visit->news.walked = true;
	}
	if (!visit->full && !visit->news.walked && job->steps.n)
		return status;
	return sf_job_update(entry->text, 10 * LOCK_SECONDS, enter_news, visit, err) < 0 ? -1 : status;
}

/* What a round has seen of the jobs that could pass a limit together before the next. */
struct race {
	int64_t growing; /* jobs */
	int64_t wanted;  /* how many more PIDs the jobs' caps allow them */
	bool steps_share, steps_grew;
	struct sf_holdings holdings;
};

static void note_job(const struct sf_name *entry, const struct visit *visit, struct race *race)
{
	const struct sf_job *job = &visit->copy;
	bool enforced = job->limits.mode == SF_CAP_ENFORCE, shares = enforced && sf_cgroup_is_unified(&job->place);
	int busy_steps = 0;

	if (!job->steps.n)
		return;
	SF_EACH(step, job->steps)
		busy_steps += step->holds > (step->id == SF_STEP_EXTERN);
	race->growing += visit->grew;
	race->wanted += enforced ? SF_MAX(job->cap - job->holds, 0) : 0;
	race->steps_share |= shares && busy_steps >= RACING_STEPS;
	race->steps_grew |= shares && job->steps.n > 1 && visit->grew;
	if (visit->full && SF_GROW(race->holdings))
		SF_LAST(race->holdings) = (struct sf_holding){ .entry = *entry,
							       .job = job->id,
							       .holds = job->holds,
							       .refusals = job->node_refusals,
							       .newly_refused = visit->refused_by_node,
							       .enforced = enforced,
							       .named = job->findings[SF_FINDING_NODE].open };
}

struct sf_pace sf_watch_jobs(struct sf_watcher *watcher, bool full, size_t *jobs)
{
	static double hurry_until, counted_until, quiet_until;
	SF_FREE struct sf_names entries = { 0 };
	SF_AUTO(sf_metrics_free) struct sf_metrics metrics = { .wanted = full && watcher->config.metrics_file[0] };
	struct race race = { 0 };
	double start = sf_own_cpu();
	struct sf_err err;

	sf_job_list(&entries);
	watcher->host.jobs = (int64_t)(*jobs = entries.n);
	watcher->host.in_use = entries.n ? sf_host_threads() : 0;
	if (full && entries.n)
		watcher->load = sf_node_load();
	SF_EACH(entry, entries) {
		struct sf_watcher own = *watcher;
		struct visit visit = { .watcher = &own, .full = full };

		if (tend(entry, &visit, &metrics, &err) < 0 && errno != EAGAIN)
			sf_log_rarely(&quiet_until, "%s", err.text);
		note_job(entry, &visit, &race);
		sf_job_free(&visit.copy);
	}
	if (full) {
		sf_job_end_send_questions(watcher);
		sf_finish_overdue(watcher);
		forget_unseen();
		sf_reserve_judge(watcher, &race.holdings);
		sf_metrics_write(&metrics, &watcher->config);
		sf_records_flush(&watcher->config);
	}
	free(race.holdings.at);

	bool jobs_share = race.wanted > SF_MAX(sf_node_room(&watcher->host), 0);

	if (race.steps_grew || (jobs_share && race.growing))
		hurry_until = sf_now() + RACING_SECONDS;
	if (!jobs_share || race.growing >= watcher->host.growing_jobs || sf_now() >= counted_until) {
		watcher->host.growing_jobs = jobs_share ? race.growing : 0;
		counted_until = sf_now() + RACING_SECONDS;
	}

	double shortest = SF_MIN(SF_MAX(RACING_PAUSE, (sf_own_cpu() - start) * (ROUND_SHARE - 1)), 1);

	return (struct sf_pace){ sf_now() < hurry_until ? shortest : 1, race.steps_share || jobs_share ? shortest : 1 };
}

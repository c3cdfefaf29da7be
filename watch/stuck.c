/*
 * Steps that were told to end and are still there, where Slurm's hook has not run: slurmstepd is stopped or blocked,
 * the step was cancelled alone, or this is Slurm 26.05. A step whose tasks have all been killed speaks for itself.
 * Any other sign only leads to a question to slurmctld, and only once it has lasted as long as a stuck step would.
 */
#include "watch/track.h"

#include "lib/base/child.h"
#include "lib/incident/store.h"
#include "lib/jobs/tracer.h"

#include <time.h>

#define ASK_SECONDS 30
#define FIRST_PAUSE 30.0

enum sign {
	TASKS_ENDING = 1,   /* its tasks have ended, or are at it */
	DAEMON_STOPPED = 2, /* or is in state D */
	DAEMON_AWAITED = 4, /* slurmd holds a connection to it */
	DAEMON_OVERRUN = 8, /* by adoptions */
};

struct question {
	const struct sf_config *config;
	const struct sf_job *job;
	struct sf_answer *answer;
};

double sf_watch_patience(const struct sf_watcher *watcher)
{
	const struct sf_slurm_site *site = watcher->site;

	return site->path[0] ? (double)(SF_MAX(site->kill_wait, 5) + site->unkillable_timeout + 1 +
					watcher->config.stuck_grace) :
			       0;
}

static int ask(void *data, struct sf_err *err)
{
	const struct question *question = data;
	struct sf_slurm slurm = { question->config, question->job->node, sf_now() + ASK_SECONDS };

	if (sf_slurm_job(&slurm, question->job->id, &question->answer->job, err) < 0)
		return -1;
	question->answer->given = true;
	return 0;
}

static void start_asking(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_track *track)
{
	sf_track_drop_answer(track);
	track->answer = sf_shared_new(sizeof(*track->answer));
	if (!track->answer || sf_child_start(SF_POOL_ERRAND, ASK_SECONDS + 5, ask,
					     &(struct question){ &watcher->config, job, track->answer }, NULL) < 0)
		return;
	track->ask_at =
		sf_now() + sf_back_off(FIRST_PAUSE, track->questions++, (double)watcher->config.recheck_interval);
}

static void take_answer(struct sf_track *track)
{
	if (!track->answer || !track->answer->given)
		return;

	struct sf_slurm_job job = track->answer->job;
	double ago = job.end_time > 0 ? (double)(time(NULL) - job.end_time) : 0;

	sf_track_drop_answer(track);
	if (!job.here)
		track->ended_at = SF_MAX(sf_now() - SF_MAX(ago, 0), 1);
}

static unsigned read_signs(const struct sf_watcher *watcher, const struct sf_job *job, const struct sf_step *step,
			   struct sf_step_track *known)
{
	unsigned signs = step->told_to_end > 0 ? TASKS_ENDING : 0;

	if (!step->ended && known->usage.state && strchr("TtD", known->usage.state))
		signs |= DAEMON_STOPPED;
	if (step->id == SF_STEP_EXTERN && job->findings[SF_FINDING_ADOPTION].open)
		signs |= DAEMON_OVERRUN;
	/* A stuck step's connection stays for good, so there is no hurry to see it. */
	if (sf_now() >= known->socket_at) {
		known->socket_at = sf_now() + sf_watch_patience(watcher) / 3;
		known->awaited = !step->ended && sf_stepd_is_awaited(step->stepd);
	}
	if (known->awaited)
		signs |= DAEMON_AWAITED;
	return signs;
}

/* Once Slurm has killed a step, every thread that is left shows it, so one thread tells whether to look at all. */
static void sample_tasks(const struct sf_job *job, struct sf_step *step, struct sf_step_track *known)
{
	pid_t tid = step->holds ? sf_cgroup_any_thread(sf_cgroup_user(&job->place, step->id).text) : 0;
	struct sf_task task = { 0 };
	struct sf_census census = { 0 };

	if (tid && sf_task_status(tid, &task) && task.dying && step->told_to_end == 0) {
		struct sf_job alone = { .place = job->place, .steps = { step, 1, 1 } };

		if (sf_now() >= known->count_at)
			sf_census_take(&alone, &census);
		known->count_at = SF_MAX(known->count_at, census.threads ? sf_now() + FIRST_PAUSE : 0);
		/* What an ssh session does to its own processes does not end the extern step. */
		if (census.threads && census.dying == census.threads && step->id != SF_STEP_EXTERN)
			step->told_to_end = sf_now();
	}
	known->ending = task.dying;
	if (!task.killed || step->told_to_end == 0)
		known->killed_since = 0;
	else if (known->killed_since == 0)
		known->killed_since = sf_now();
}

static bool all_killed(const struct sf_job *job, struct sf_step *step)
{
	struct sf_job alone = { .place = job->place, .steps = { step, 1, 1 } };
	struct sf_census census;

	sf_census_take(&alone, &census);
	return census.threads && census.killed == census.threads &&
	       !sf_cgroup_is_frozen(sf_cgroup_user(&job->place, step->id).text);
}

static bool is_traced(const struct sf_job *job, const struct sf_step *step, struct sf_traced *traced)
{
	sf_traced_count(&job->place, step->id, step->stepd, traced);
	return sf_traced_are_all(traced);
}

/* The job has done this to itself, so the node stays in service. */
static bool report_tracer(const struct sf_job *job, const struct sf_step *step, double ago, struct sf_news *news)
{
	struct sf_finding *words = &news->words[SF_FINDING_STUCK];
	struct sf_traced traced = { 0 };

	if (!is_traced(job, step, &traced))
		return false;
	news->turns[SF_FINDING_STUCK] = SF_OPEN;
	SF_SET(words->cause, "ptrace");
	SF_SET(words->evidence, "step %s was told to end %s ago and cannot, because %s (pid %d) traces it",
	       sf_step_name(step->id).text, sf_span(ago).text, traced.tracer.name, traced.tracer.pid);
	SF_SET(words->advice, "%s", sf_cause_named("ptrace")->advice);
	return true;
}

static void raise_step(const struct sf_job *job, struct sf_step *step, struct sf_step_track *known, double told,
		       struct sf_news *news)
{
	struct sf_finding *words = &news->words[SF_FINDING_STUCK];
	double ago = sf_now() - told;
	struct sf_stuck_step stuck = { .trigger = SF_TRIGGER_WATCHER,
				       .job = job->id,
				       .id = step->id,
				       .process = step->stepd,
				       .place = job->place,
				       .killed = sf_date() - (int64_t)ago,
				       .found = sf_date(),
				       .found_at = sf_now() };

	SF_SET(stuck.node, "%s", job->node);
	step->raised = sf_store_covers(job->node, job->id, step->stepd);
	known->traced = !step->raised && report_tracer(job, step, ago, news);
	/* A step that cannot be stored stays unraised, and a later look tries again. */
	if (step->raised || known->traced || sf_store_queue_step(&stuck) < 0)
		return;
	step->raised = true;
	news->turns[SF_FINDING_STUCK] = SF_OPEN;
	words->cause[0] = '\0';
	SF_SET(words->evidence, "step %s was told to end %s ago and Slurm's hook has not run; %s",
	       sf_step_name(step->id).text, sf_span(ago).text,
	       known->ending ? "its tasks hold the step" : "slurmstepd holds it");
	SF_SET(words->advice, "See 'stepfence report %u'.", job->id);
}

void sf_examine_stuck(const struct sf_watcher *watcher, struct sf_job *job, struct sf_track *track,
		      struct sf_news *news)
{
	double patience = sf_watch_patience(watcher);
	bool in_doubt = false, raised = false;

	take_answer(track);
	SF_EACH(step, job->steps) {
		struct sf_step_track *known = patience > 0 && !step->raised ? sf_track_step(track, step) : NULL;

		raised = raised || step->raised;
		if (!known)
			continue;
		sample_tasks(job, step, known);
		known->traced = known->traced && is_traced(job, step, &(struct sf_traced){ 0 });

		unsigned signs = read_signs(watcher, job, step, known) | (known->ending ? TASKS_ENDING : 0);

		/* A new sign may be the job's end, which an earlier answer could not know of. */
		if (signs & ~known->signs)
			track->ask_at = SF_MIN(track->ask_at, sf_now() + patience);
		known->suspect_since = !signs ? 0 : known->suspect_since > 0 ? known->suspect_since : sf_now();
		known->signs = signs;

		bool overdue = signs && sf_now() - known->suspect_since >= patience;

		if (known->killed_since > 0 && sf_now() - known->killed_since >= patience) {
			if (all_killed(job, step))
				raise_step(job, step, known, known->killed_since, news);
			known->killed_since = 0;
		}
		if (!step->raised && overdue && track->ended_at > 0 && sf_now() - track->ended_at >= patience)
			raise_step(job, step, known, track->ended_at, news);
		else if (!step->raised && overdue && sf_store_covers(job->node, job->id, step->stepd))
			step->raised = true;
		in_doubt = in_doubt || (overdue && !step->raised && known->killed_since == 0 && !known->traced);
		raised = raised || known->traced;
	}
	if (in_doubt && track->ended_at == 0 && sf_now() >= track->ask_at)
		start_asking(watcher, job, track);
	if (!raised && news->turns[SF_FINDING_STUCK] != SF_OPEN)
		news->turns[SF_FINDING_STUCK] = SF_SHUT;
}

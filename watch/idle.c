/* The idle finding. Counters say when to look. The look reads what can block, so a child takes it and enters the
 * result. */
#include "watch/track.h"

#include "lib/base/child.h"
#include "lib/jobs/rest.h"

#define LOOKS_PER_HOLD 6
#define LOOK_SECONDS 30
#define BUSY_CORES 0.2
#define LEAST_WORKERS 2

/* Shared with the child. */
struct sf_idle_watch {
	double looked_at, rests_since;
	struct sf_rest last;
	int64_t most_workers; /* that this pool has had */
};

struct errand {
	const struct sf_job *job;
	struct sf_idle_watch *watch;
	double hold;
	bool idle;
	bool harmed;       /* a death or a refusal is certain, and not only inferred */
	char trouble[320]; /* what went wrong before, or "" */
};

static void find_trouble(struct errand *errand)
{
	const struct sf_job *job = errand->job;
	const struct sf_rest *rest = &errand->watch->last;
	int64_t oom_kills = sf_cgroup_memory(sf_job_counters(job)).oom_kills,
		dead = SF_MAX(rest->zombies, errand->watch->most_workers - rest->workers);
	SF_FREE struct sf_buf text = { 0 };

	if (dead > 0)
		sf_buf_printf(&text, "; %s ended or died", sf_counted(dead, "worker").text);
	else if (rest->latecomers)
		sf_buf_printf(&text, "; %s started after the others, so the same number have probably died",
			      sf_counted(rest->latecomers, "worker").text);
	if (oom_kills > 0)
		sf_buf_printf(&text, "; the kernel killed %s for lack of memory",
			      sf_counted(oom_kills, "process").text);
	if (job->refusals)
		sf_buf_printf(&text, "; a fork was refused at the job's limit of %s", sf_count(job->cap).text);
	else if (job->node_refusals || job->findings[SF_FINDING_LIMIT].opened)
		sf_buf_printf(&text, "; a fork was refused");
	errand->harmed = rest->zombies || oom_kills > 0 || job->refusals || job->node_refusals ||
			 job->findings[SF_FINDING_LIMIT].opened;
	SF_SET(errand->trouble, "%s", text.length ? text.data + strlen("; ") : "");
}

static int enter(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct errand *errand = data;
	const struct sf_rest *rest = &errand->watch->last;
	struct sf_word lasted = sf_span(sf_now() - errand->watch->rests_since);
	struct sf_finding words = { 0 };

	(void)err;
	if (job->started != errand->job->started)
		return 0;
	SF_SET(words.evidence, "no I/O and next to no CPU for %s in %s; the workers wait: %s%s%s", lasted.text,
	       rest->tree, rest->waits, errand->trouble[0] ? "; before that, " : "", errand->trouble);
	SF_SET(words.advice,
	       "The pool has probably deadlocked, and the job will idle until its time limit. Ask the job's owner.");
	SF_SET(words.message,
	       "job %u has done nothing on %s for %s: %s.\n%s%s%sThe pool has probably deadlocked. Nothing was killed; if the job is not meant to wait, cancel it.",
	       job->id, job->node, lasted.text, rest->tree, errand->trouble[0] ? "Before that, " : "", errand->trouble,
	       errand->trouble[0] ? ".\n" : "");
	sf_watch_enter_turn(job, SF_FINDING_IDLE, errand->idle ? SF_OPEN : SF_SHUT, &words);
	return 0;
}

static bool may_wait_for_other_nodes(const struct sf_job *job, const struct sf_rest *rest)
{
	bool has_own_step = false;

	SF_EACH(step, job->steps)
		has_own_step |= step->id < SF_STEP_INTERACTIVE;
	return job->node_count > 1 || (rest->launches && !has_own_step);
}

static int look(void *data, struct sf_err *err)
{
	struct errand *errand = data;
	struct sf_idle_watch *watch = errand->watch;
	const struct sf_job *job = errand->job;
	struct sf_rest rest;

	sf_rest_take(job, &rest);
	if (watch->rests_since == 0 || !sf_rest_has_lasted(&watch->last, &rest, sf_now() - watch->looked_at))
		watch->rests_since = sf_now();
	watch->most_workers = SF_MAX(rest.parent == watch->last.parent ? watch->most_workers : 0, rest.workers);
	watch->looked_at = sf_now();
	watch->last = rest;
	errand->idle = rest.workers + rest.zombies >= LEAST_WORKERS && sf_now() - watch->rests_since >= errand->hold;
	if (errand->idle)
		find_trouble(errand);
	/* Workers that wait for another node look just like ones that wait for each other. */
	errand->idle &= errand->harmed || !may_wait_for_other_nodes(job, &rest);
	if (errand->idle == job->findings[SF_FINDING_IDLE].open)
		return 0;
	return sf_job_update(sf_job_entry(job->id, job->node).text, 10, enter, errand, err);
}

void sf_idle_watch_free(struct sf_track *track)
{
	sf_shared_free(track->idle, sizeof(*track->idle));
	track->idle = NULL;
}

void sf_examine_idle(const struct sf_look *counters, struct sf_track *track, struct sf_news *news)
{
	double hold = (double)counters->config->idle_hold, pause = hold / LOOKS_PER_HOLD;
	bool busy = counters->cores_used > BUSY_CORES || counters->job->holds < LEAST_WORKERS;

	if (busy)
		news->turns[SF_FINDING_IDLE] = SF_SHUT;
	if (busy && track->idle)
		*track->idle = (struct sf_idle_watch){ 0 };
	if (busy || track->idle_look_at == 0)
		track->idle_look_at = sf_now() + pause;
	if (sf_now() < track->idle_look_at || (!track->idle && !(track->idle = sf_shared_new(sizeof(*track->idle)))))
		return;
	if (sf_child_start(SF_POOL_IDLE, LOOK_SECONDS, look,
			   &(struct errand){ counters->job, track->idle, .hold = hold }, NULL) == 0)
		track->idle_look_at = sf_now() + pause;
}

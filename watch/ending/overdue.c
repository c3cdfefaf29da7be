/*
 * Steps for which Slurm's own SIGKILL is due: slurmctld has said that the job has ended, or slurmstepd that the step's
 * last task has, and KillWait has passed. A job stays RUNNING through preemption's grace time and through a warning
 * signal. What a job shows of itself only makes us ask slurmctld.
 */
#include "watch/ending/ending.h"

#include "lib/causes/fuse.h"
#include "watch/ending/finish.h"

/* slurmd waits at least this long, whatever KillWait says. */
#define LEAST_KILL_WAIT 5
/* slurmctld's times are whole seconds, and its order takes a moment to arrive. */
#define MARGIN_SECONDS 2
#define MANY_PROCESSES 8
#define SIGN_MEMORY_SECONDS 60
#define FIRST_PAUSE 4.0
#define RECENT_TRIES 3
#define FINISH_SECONDS 60

/* This round's. One child takes them all, so that a cancelled array cannot use up the pool. */
static struct sf_finishing finishing;

static bool owner_has_waiting_mount(const struct sf_job *job)
{
	SF_FREE struct sf_paths connections = { 0 };

	sf_fuse_waiting_of(job->uid, &connections);
	return connections.n;
}

/* Whether the step looks as if it were being killed, and as if we could help. */
static bool has_sign(const struct sf_job *job, const struct sf_step *step, const struct sf_step_memory *known)
{
	if (known->awaited || (step->closed && !step->tasks_ended))
		return true;
	return (known->ending || step->raised) && (step->holds >= MANY_PROCESSES || owner_has_waiting_mount(job));
}

/* A fork bomb's signs come and go, so a gap between them does not start the wait afresh. */
static bool sign_has_lasted(struct sf_step_memory *known, double seconds)
{
	if (sf_now() - known->last_sign_at > SIGN_MEMORY_SECONDS || known->first_sign_at == 0)
		known->first_sign_at = sf_now();
	known->last_sign_at = sf_now();
	return sf_now() - known->first_sign_at >= seconds;
}

static bool may_hold_epilog(const struct sf_slurm_site *site, const struct sf_step *step)
{
	return site->epilog_in_job && step->id == SF_STEP_EXTERN;
}

void sf_overdue_follow(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_job_memory *memory)
{
	const struct sf_slurm_site *site = &watcher->site;
	SF_FREE struct SF_VEC(struct sf_step) due = { 0 };
	double kill_wait = (double)SF_MAX(site->kill_wait, LEAST_KILL_WAIT), timeout = (double)site->unkillable_timeout;
	bool in_doubt = false;

	if (!site->path[0] ||
	    (!sf_config_may_kill(&watcher->config, &job->limits) && !sf_config_may_abort(&watcher->config)))
		return;
	SF_EACH(step, job->steps) {
		struct sf_step_memory *known =
			step->holds && !may_hold_epilog(site, step) ? sf_step_memory_of(memory, step) : NULL;

		if (!known)
			continue;
		if (step->tasks_ended && step->told_to_end > 0 && known->end_ordered_at == 0)
			known->end_ordered_at = sf_now();
		if (known->end_ordered_at == 0) {
			/* slurmctld gives no time for a requeue, so KillWait then counts from our question. */
			in_doubt |= has_sign(job, step, known) &&
				    (sign_has_lasted(known, SF_MIN(kill_wait, timeout / 3)) || known->killed_since > 0);
		} else if (sf_now() >= known->end_ordered_at + kill_wait + MARGIN_SECONDS && SF_GROW(due)) {
			SF_LAST(due) = *step;
			/* Each step that becomes due starts the pauses afresh. */
			if (!known->overdue) {
				memory->finish_at = 0;
				memory->finishes = 0;
			}
			known->overdue = true;
		}
	}
	/* A job that hangs in its own exit shows nothing new when Slurm ends it, and Slurm then gives up soon. */
	if (in_doubt)
		sf_job_end_ask(watcher, job, memory, (kill_wait + timeout) / 3);
	if (!due.n || sf_now() < memory->finish_at || !SF_GROW(finishing.jobs))
		return;
	SF_LAST(finishing.jobs) = (struct sf_overdue){ *job, memory->finishes < RECENT_TRIES };
	SF_LAST(finishing.jobs).job.steps.at = due.at;
	SF_LAST(finishing.jobs).job.steps.n = due.n;
	due.at = NULL;
	memory->finish_at =
		sf_now() + SF_DOUBLED(FIRST_PAUSE, memory->finishes, (double)watcher->config.recheck_interval);
	memory->finishes++;
}

void sf_overdue_finish(const struct sf_watcher *watcher)
{
	finishing.config = &watcher->config;
	finishing.host = &watcher->node.host;
	if (finishing.jobs.n)
		sf_child_launch(SF_POOL_FINISH, FINISH_SECONDS, sf_finish_steps, &finishing, NULL);
	SF_EACH(overdue, finishing.jobs)
		free(overdue->job.steps.at);
	finishing.jobs.n = 0;
}

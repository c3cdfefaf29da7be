/*
 * Steps that were told to end and are still there, where Slurm's hook has not run: slurmstepd is stopped or blocked,
 * the step was cancelled alone, or this is Slurm 26.05. A step whose tasks have all been killed speaks for itself.
 * Any other sign only leads to a question to slurmctld, and only once it has lasted as long as a stuck step would.
 */
#include "watch/ending/ending.h"

#include "lib/incident/store.h"
#include "lib/jobs/tracer.h"
#include "lib/causes/fuse.h"

#include <math.h>

#define COUNT_PAUSE 30.0
#define SOCKET_PAUSE 15.0

enum sign {
	TASKS_ENDING = 1,   /* its tasks have ended, or are at it */
	DAEMON_STOPPED = 2, /* or is in state D */
	DAEMON_AWAITED = 4, /* slurmd holds a connection to it */
	DAEMON_OVERRUN = 8, /* by adoptions */
};

double sf_ending_patience(const struct sf_watcher *watcher)
{
	const struct sf_slurm_site *site = &watcher->site;

	return site->path[0] ? (double)(SF_MAX(site->kill_wait, 5) + site->unkillable_timeout + 1 +
					watcher->config.stuck_grace) :
			       0;
}

static unsigned read_signs(const struct sf_watcher *watcher, const struct sf_findings *findings,
			   const struct sf_step *step, struct sf_step_memory *known)
{
	unsigned signs = step->told_to_end > 0 ? TASKS_ENDING : 0;

	if (!step->ended && known->usage.state && strchr("TtD", known->usage.state))
		signs |= DAEMON_STOPPED;
	if (step->id == SF_STEP_EXTERN && sf_finding_of(findings, SF_FINDING_ADOPTION)->open)
		signs |= DAEMON_OVERRUN;
	/* A stuck step's connection stays for good, so there is no hurry to see it. */
	if (sf_now() >= known->socket_at) {
		known->socket_at = sf_now() + SF_MIN(sf_ending_patience(watcher) / 3, SOCKET_PAUSE);
		known->awaited = !step->ended && sf_stepd_is_awaited(step->stepd);
	}
	if (known->awaited)
		signs |= DAEMON_AWAITED;
	return signs;
}

/* Once Slurm has killed a step, every thread that is left shows it, so one thread tells whether to count them at all.
 */
static void sample_tasks(const struct sf_job *job, struct sf_step *step, struct sf_step_memory *known)
{
	pid_t tid = step->holds ? sf_cgroup_any_thread(sf_cgroup_user(&job->place, step->id).text) : 0;
	struct sf_task task = { 0 };
	struct sf_census census = { 0 };

	if (tid && sf_task_status(tid, &task) && task.dying && step->told_to_end == 0) {
		struct sf_job alone = { .place = job->place, .steps = { step, 1, 1 } };

		if (sf_now() >= known->count_at)
			sf_census_take(&alone, "", &census);
		known->count_at = SF_MAX(known->count_at, census.threads ? sf_now() + COUNT_PAUSE : 0);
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

	sf_census_take(&alone, "", &census);
	return census.threads && census.killed == census.threads &&
	       !sf_cgroup_is_frozen(sf_cgroup_user(&job->place, step->id).text);
}

static bool is_traced(const struct sf_job *job, const struct sf_step *step, struct sf_traced *traced)
{
	sf_traced_count(&job->place, step->id, step->stepd, traced);
	return sf_traced_are_all(traced);
}

/* Some kernels show the wchan of every thread as 0. connection gets the owner's, if only one has a request waiting. */
static bool waits_for_own_mount(const struct sf_job *job, struct sf_step *step, struct sf_path *connection)
{
	SF_FREE struct sf_paths connections = { 0 };
	SF_FREE struct sf_tasks threads = { 0 };

	if (job->uid != 0)
		sf_fuse_waiting_of(job->uid, &connections);
	if (connections.n)
		sf_job_threads(&(struct sf_job){ .place = job->place, .steps = { step, 1, 1 } }, &threads);
	if (connections.n == 1)
		*connection = connections.at[0];
	SF_READ_WCHANS(threads, SF_NOT_RUNNING);
	/* The others may wait for a lock or a page behind the one that has the request. */
	SF_EACH(thread, threads)
		if (thread->wchan[0] <= '0' || sf_matches(sf_cause_fuse.symbols, thread->wchan))
			return true;
	return false;
}

static void raise_step(const struct sf_job *job, struct sf_step *step, struct sf_step_memory *known, double told,
		       struct sf_step_trouble *trouble)
{
	struct sf_traced traced = { 0 };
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
	/* A job that is traced has done this to itself, so the node stays in service. */
	known->traced = !step->raised && is_traced(job, step, &traced);
	/* A step that cannot be stored stays unraised, and a later round tries again. */
	if (step->raised || (!known->traced && sf_store_queue_step(&stuck) < 0))
		return;
	step->raised = !known->traced;
	*trouble = (struct sf_step_trouble){ known->traced ? SF_STEP_TRACED : SF_STEP_UNHOOKED, step->id, ago,
					     known->ending, .tracer = traced.tracer };
}

/*
 * Slurm can kill a step's hook before the hook has left the step's cgroup. So once the job has an incident, its other
 * killed steps wait only for Slurm's own timeout, and not for StuckGrace too.
 */
static bool has_outlasted_kill(const struct sf_watcher *watcher, const struct sf_job *job,
			       const struct sf_step_memory *known)
{
	double left = known->killed_since + sf_ending_patience(watcher) - sf_now();

	return known->killed_since > 0 &&
	       (left <= 0 || (left <= (double)watcher->config.stuck_grace && sf_store_covers(job->node, job->id, 0)));
}

/* A running job can kill its own tasks or the server of its own mount, and for that we drain no node. */
static void judge_killed(const struct sf_job *job, struct sf_step *step, const struct sf_job_memory *memory,
			 struct sf_step_memory *known, struct sf_step_trouble *trouble)
{
	struct sf_step_trouble own = { SF_STEP_ON_OWN_MOUNT, step->id, .seconds = sf_now() - known->killed_since };

	if (all_killed(job, step)) {
		known->on_own_mount = memory->ended_at == 0 && !sf_store_covers(job->node, job->id, 0) &&
				      waits_for_own_mount(job, step, &own.connection);
		if (known->on_own_mount)
			*trouble = own;
		else
			raise_step(job, step, known, known->killed_since, trouble);
	}
	known->killed_since = 0;
}

void sf_stuck_steps_follow(const struct sf_watcher *watcher, struct sf_job *job, struct sf_job_memory *memory,
			   struct sf_job_reading *reading)
{
	double patience = sf_ending_patience(watcher);
	bool in_doubt = false, raised = false;

	SF_EACH(step, job->steps) {
		struct sf_step_memory *known = patience > 0 && !step->raised ? sf_step_memory_of(memory, step) : NULL;

		raised = raised || step->raised;
		if (!known)
			continue;
		sample_tasks(job, step, known);
		known->traced = known->traced && is_traced(job, step, &(struct sf_traced){ 0 });
		known->on_own_mount = known->on_own_mount && waits_for_own_mount(job, step, &(struct sf_path){ "" });

		unsigned signs =
			read_signs(watcher, reading->findings, step, known) | (known->ending ? TASKS_ENDING : 0);

		/* A new sign may be the job's end, which an earlier answer could not know of. */
		if (signs & ~known->signs)
			memory->ask_at = SF_MIN(memory->ask_at, sf_now() + patience);
		known->suspect_since = !signs ? 0 : known->suspect_since > 0 ? known->suspect_since : sf_now();
		known->signs = signs;

		bool overdue = signs && sf_now() - known->suspect_since >= patience;

		if (has_outlasted_kill(watcher, job, known))
			judge_killed(job, step, memory, known, &reading->trouble);
		if (!step->raised && overdue && memory->ended_at > 0 && sf_now() - memory->ended_at >= patience)
			raise_step(job, step, known, memory->ended_at, &reading->trouble);
		else if (!step->raised && overdue && sf_store_covers(job->node, job->id, step->stepd))
			step->raised = true;
		in_doubt = in_doubt || (overdue && !step->raised && known->killed_since == 0 && !known->traced);
		raised = raised || known->traced || known->on_own_mount;
	}
	if (in_doubt)
		sf_job_end_ask(watcher, job, memory, INFINITY);
	if (raised && reading->trouble.hold == SF_STEPS_FREE)
		reading->trouble.hold = SF_STEP_REPORTED;
}

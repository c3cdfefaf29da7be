/*
 * Whether a drained node is downed. slurmctld answers a DOWN by ending every job that has the node, and every
 * heterogeneous job that has ever had it. DOWN also takes COMPLETING off the node, which is what holds back a reboot or
 * a power-down. So we ask in this order, and any answer can end the matter:
 *
 *   the incidents -> the node's cgroups -> a new sample -> slurm.conf -> the job table -> the node's record
 */
#include "lib/fence/node_rules.h"

/* How old the sample may become while slurmctld is being asked. */
#define ASKING_SECONDS 55

static struct sf_objection incidents_objection(const turn *t)
{
	const struct sf_incident_state *newest = t->all.newest_open;

	if (t->all.collecting)
		return SF_OBJECTION(COLLECTING);
	if (newest->hung)
		return SF_OBJECTION(ONLY_HUNG_MOUNT);
	if (t->config->node_action != SF_NODE_ACTION_AUTO)
		return SF_OBJECTION(NODE_ACTION);
	if (t->all.stuck)
		return SF_OBJECTION(NONE);
	if (newest->cause->never_down)
		return sf_objection_quoting(SF_OBJECTION_HARMLESS_CAUSE, newest->cause->name);
	return newest->users_place ? SF_OBJECTION(USERS_MOUNT, .number = newest->job) :
				     SF_OBJECTION(NOT_STUCK, .number = newest->job);
}

static bool has_open_incident(const turn *t, uint32_t job)
{
	EACH_INCIDENT(one, t)
		if (one->job == job && !one->hung && sf_incident_is_open(one))
			return true;
	return false;
}

static struct sf_objection node_jobs_objection(const turn *t)
{
	const struct sf_slurm_jobs *jobs = t->answers.jobs;
	struct sf_neighbours others = { .n = 0 };
	bool stuck_job_runs = false;

	for (const struct sf_slurm_job *job = jobs->at; job < jobs->at + jobs->n; job++) {
		if (!job->listed || (!job->active && !job->completing))
			continue;
		if (has_open_incident(t, job->id))
			stuck_job_runs |= job->active;
		else
			sf_neighbours_add(&others, job->id);
	}
	if (others.n)
		return sf_objection_of_jobs(SF_OBJECTION_SLURM_JOBS, others.jobs, others.n);
	return stuck_job_runs ? SF_OBJECTION(JOB_RUNS) : SF_OBJECTION(NONE);
}

static bool has_active_component(const struct sf_slurm_jobs *jobs, uint32_t het_id)
{
	for (const struct sf_slurm_job *job = jobs->at; job < jobs->at + jobs->n; job++)
		if (job->het_id == het_id && job->active)
			return true;
	return false;
}

/*
 * A DOWN of any node ends a heterogeneous job that has a component in NODE_FAIL. A component that is completing does
 * not show the nodes that it has left, and this may be one of them.
 */
static struct sf_objection het_jobs_objection(const struct sf_slurm_jobs *jobs)
{
	for (const struct sf_slurm_job *job = jobs->at; job < jobs->at + jobs->n; job++) {
		bool certain = job->listed || job->node_failed;

		if (job->het_id && (certain || job->completing) && has_active_component(jobs, job->het_id))
			return certain ? SF_OBJECTION(HET_JOB, .number = job->het_id) :
					 SF_OBJECTION(HET_JOB_HIDDEN, .number = job->het_id);
	}
	return SF_OBJECTION(NONE);
}

struct sf_objection sf_down_reading_objection(const struct sf_slurm_node *node)
{
	if (node->reboot_requested || node->reboot_issued)
		return SF_OBJECTION(REBOOT_PENDING);
	if (node->powering_down)
		return SF_OBJECTION(POWER_DOWN_PENDING);
	return node->empty ? SF_OBJECTION(NONE) : SF_OBJECTION(SLURM_JOBS);
}

bool sf_down_is_due(const turn *t)
{
	const struct sf_node_fence *fence = t->fence;

	return !fence->drain.downed && sf_objection_class(&fence->drain.objection) != SF_OBJECTION_IS_LOCAL &&
	       fence->down.ask_at > 0 && t->now >= fence->down.ask_at;
}

static enum sf_node_event decide_on_table(turn *t)
{
	struct sf_objection objection = node_jobs_objection(t);

	if (!objection.kind)
		objection = het_jobs_objection(t->answers.jobs);
	if (!objection.kind && !sf_turn_fresh_reading(t))
		return sf_turn_may_call(t, 2, SF_KEEP_FOR_RETURN) ? SF_NODE_READING_DUE : SF_NODE_NOTHING;
	if (!objection.kind)
		objection = sf_down_reading_objection(t->answers.node);
	if (objection.kind)
		return sf_turn_object(t, SF_NODE_SLURM_FORBIDS_DOWN, objection);
	return sf_turn_affords(t, 1, SF_KEEP_FOR_RETURN) ? SF_NODE_DOWN_DUE : SF_NODE_NOTHING;
}

/* While we ask, the incident that was sampled last can stop allowing DOWN, and one with an older sample take its place.
 */
static bool sample_is_stale(const turn *t)
{
	return t->now - t->all.stuck->sampled_at > (t->answers.site ? ASKING_SECONDS : SF_FRESH_SECONDS);
}

static enum sf_node_event ask_slurm(turn *t)
{
	if (!t->answers.jobs && !sf_turn_may_call(t, 3, SF_KEEP_FOR_RETURN))
		return SF_NODE_NOTHING;
	if (sample_is_stale(t))
		return t->fence->sample_wanted_at <= t->all.stuck->sampled_at ? SF_NODE_SAMPLE_STALE : SF_NODE_NOTHING;
	if (t->answers.jobs)
		return decide_on_table(t);
	if (!t->answers.site)
		return SF_NODE_SITE_UNKNOWN;
	if (t->answers.site->powers_down)
		return sf_turn_object(t, SF_NODE_SLURM_FORBIDS_DOWN, SF_OBJECTION(POWER_SAVING));
	return SF_NODE_JOBS_UNKNOWN;
}

enum sf_node_event sf_down_decide(turn *t)
{
	const struct sf_node_fence *fence = t->fence;
	const struct sf_neighbours *neighbours = t->answers.neighbours;

	/* With ReturnToService=2 Slurm lifts our DOWN, and we let it. Only a new incident asks for another. */
	if (fence->drain.downed)
		return !fence->seen.down && t->all.stuck && t->all.stuck->opened_at > fence->down.sent_at ?
			       SF_NODE_DOWN_WAS_LIFTED :
			       SF_NODE_NOTHING;

	struct sf_objection objection = incidents_objection(t);

	if (!objection.kind && !neighbours)
		return SF_NODE_NEIGHBOURS_UNKNOWN;
	if (!objection.kind && (neighbours->n || neighbours->unknown))
		objection = sf_objection_of_jobs(SF_OBJECTION_LOCAL_JOBS, neighbours->jobs, neighbours->n);
	if (objection.kind)
		return sf_objections_differ(&objection, &fence->drain.objection) ?
			       sf_turn_object(t, SF_NODE_HOST_FORBIDS_DOWN, objection) :
			       SF_NODE_NOTHING;
	if (sf_objection_class(&fence->drain.objection) == SF_OBJECTION_IS_LOCAL ||
	    neighbours->own_steps != fence->down.own_steps)
		return SF_NODE_HOST_ALLOWS_DOWN;
	return sf_down_is_due(t) ? ask_slurm(t) : SF_NODE_NOTHING;
}

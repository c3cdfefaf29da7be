/*
 * The six invariants of docs/architecture.md, and the limit on calls. They are judged by what really happened, and not
 * by what the machines believe. slurmctld has no compare-and-set, so some changes by an administrator cannot be seen by
 * anyone. Each such excuse is stated where it is made, with the figure that docs/limits.md gives.
 */
#include "tests/sim/sim.h"

#include "lib/fence/reason.h"

#include <math.h>

#define SHARED_SECONDS 10
#define TRUSTED_SECONDS 60

/* A node as it was when we read it. */
struct reading {
	double at;        /* or 0 */
	bool drain, held; /* held: it shows the administrator's reason */
	int resumes, reasons;
	bool in_service, stock;
	char others[512]; /* a reason that is neither Slurm's nor that of a drain of ours */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by subject */
static struct node_record {
	/* The administrator. */
	int resumes, reasons;
	double changed_at, resumed_at, held_at, power_at;
	char held[32]; /* the reason that has not been lifted */
	bool hold_is_excused;
	/* We. A reading counts as seen once the process that made it has saved the node's state. */
	struct reading last, seen;
	int reader, checker, resumer; /* processes */
	int our_resumes;
	char reason_read[512];
	double drained_at, downed_at, jobs_read_at;
	double in_service_at, stock_read_at; /* when a reading last showed the one, or Slurm's own reason */
	bool unsaved, change_answered;
	/* The calls of one drain. */
	char drain[SF_ID_SIZE];
	double first_call_at;
	int calls;
} records[NODES];

static struct incident_record {
	const struct node *node;
	char id[SF_ID_SIZE];
	double stored_at, stuck_until; /* the last time at which its saved state allowed DOWN */
	bool seen_empty, forbidden, closed;
	bool stranded; /* in ReportDir since a reboot, so that no reading can be for it */
} incidents[MOST_INCIDENTS];
static size_t incident_count;

#define EACH_INCIDENT(one) for (struct incident_record *one = incidents; one < incidents + incident_count; one++)

static struct node_record *record_of(const struct node *node)
{
	return &records[node - world.nodes];
}

static struct incident_record *incident_named(const struct node *node, const char *id)
{
	EACH_INCIDENT(one)
		if (one->node == node && sf_starts(id, one->id) && strchr("; ", id[strlen(one->id)]))
			return one;
	return NULL;
}

static const struct incident_record *incident_in(const struct node *node, const char *reason)
{
	const char *id = strstr(reason, " report=");

	return id ? incident_named(node, id + strlen(" report=")) : NULL;
}

/* Whether anyone but we and slurmstepd may have changed the node. */
static bool is_disturbed(const struct node *node)
{
	return record_of(node)->changed_at > 0 || world.boots;
}

void judge_reset(void)
{
	memset(records, 0, sizeof(records));
	incident_count = 0;
}

void judge_reboot(void)
{
	EACH_NODE(node) {
		record_of(node)->drain[0] = '\0';
		record_of(node)->reader = record_of(node)->our_resumes = 0;
	}
	/* ReportDir may hold an older copy, which has to be closed again. */
	EACH_INCIDENT(one) {
		one->closed = false;
		one->stranded = true;
	}
}

/* With no incident left, the drain is over. */
void judge_idle(const struct node *node)
{
	if (world.must_recover)
		return;
	record_of(node)->reason_read[0] = '\0';
	record_of(node)->seen.at = 0;
}

/* reason_held is empty for a resume, and NULL for a reboot or a power down. */
void judge_admin(const struct node *node, const char *reason_held)
{
	struct node_record *record = record_of(node);

	record->changed_at = world.time;
	if (!reason_held) {
		record->power_at = world.time;
		return;
	}
	SF_SET(record->held, "%s", reason_held);
	record->hold_is_excused = false;
	*(*reason_held ? &record->held_at : &record->resumed_at) = world.time;
	++*(*reason_held ? &record->reasons : &record->resumes);
}

void judge_call(const struct node *node)
{
	struct node_record *record = record_of(node);
	bool troubled = world.config.hung_action;

	EACH_STEP(step)
		troubled |= step->node == node;
	if (!troubled)
		violated("1", "a call about %s, where no step has stuck", node->name);
	if (++record->calls >
	    SF_RATION_CALLS + (world.time - record->first_call_at) / (double)world.config.recheck_interval)
		violated("limit on calls", "%d calls in %.0f s", record->calls, world.time - record->first_call_at);
}

void judge_reading(const struct node *node)
{
	struct node_record *record = record_of(node);
	const struct incident_record *named = incident_in(node, node->slurm.reason);
	bool held =
		record->held[0] && !model_in_service(&node->slurm) && sf_reason_is(node->slurm.reason, record->held);

	record->last = (struct reading){ world.time,      node->slurm.drain, held,
					 record->resumes, record->reasons,   model_in_service(&node->slurm) };
	record->last.stock = !record->last.in_service && sf_reason_is_stock(node->slurm.reason);
	record->reader = world.running->id;
	record->unsaved = true;
	record->change_answered = false;
	record->in_service_at = record->last.in_service ? world.time : record->in_service_at;
	/* ReturnToService=2 lifts the administrator's DOWN as well. */
	if (record->last.in_service)
		record->held[0] = '\0';
	else if (!sf_reason_is_stock(node->slurm.reason) &&
		 (!named || (!node->slurm.drain && !strstr(node->slurm.reason, SF_REBOOT_TIMED_OUT))))
		SF_SET(record->last.others, "%s", node->slurm.reason);
}

void judge_jobs_reading(const struct node *node)
{
	record_of(node)->jobs_read_at = world.time;
}

static void take_in_reading(const struct node *node)
{
	struct node_record *record = record_of(node);
	const struct reading *before = &record->seen, *now = &record->last;
	bool resumed = before->drain && !now->drain && now->resumes > before->resumes;
	bool relabelled = now->held && now->reasons > before->reasons;

	EACH_INCIDENT(one)
		one->forbidden |=
			one->node == node && one->stored_at < before->at && !one->stranded && (resumed || relabelled);
	/* Slurm has wiped out a reason soon after we had read the node. */
	if (!now->held && record->held_at > before->at && record->held_at < now->at && before->at > 0 &&
	    now->at - before->at <= TRUSTED_SECONDS)
		record->hold_is_excused = true;
	if (now->in_service || now->others[0])
		memcpy(record->reason_read, now->others, sizeof(now->others));
	/* A reading serves the steps that stick while it is under way. */
	record->changed_at = record->changed_at >= now->at ? world.time : record->changed_at;
	record->seen = *now;
	record->stock_read_at = now->stock ? now->at : record->stock_read_at;
	record->unsaved = false;
}

void judge_saved_node(const struct node *node, const struct sf_node_fence *fence)
{
	struct node_record *record = record_of(node);

	if (!fence) {
		record->reader = record->reader == world.running->id ? 0 : record->reader;
		return;
	}
	if (record->reader == world.running->id && record->unsaved)
		take_in_reading(node);
	/* The next drain starts from a reading of its own. */
	if (fence->drain.phase == SF_NODE_TAKEN_OVER || fence->drain.phase == SF_NODE_IN_SERVICE)
		record->seen.at = 0;
	record->our_resumes += record->resumer == world.running->id && !fence->calls.unanswered;
	record->resumer = 0;
	record->seen.drain |=
		record->reader == world.running->id && record->change_answered && !fence->calls.unanswered;
	if (strcmp(record->drain, fence->drain.id) == 0 && record->drain[0])
		return;
	SF_SET(record->drain, "%s", fence->drain.id);
	record->first_call_at = SF_MAX(world.booted, fence->from_copy ? 0 : world.time - 1);
	record->calls = 0;
}

void judge_count(const struct sf_incident *incident, enum sf_tristate remain)
{
	incident_named(node_named(incident->node), incident->state.id)->seen_empty |= remain == SF_NO;
}

void judge_saved_incident(const struct sf_incident *incident)
{
	const struct sf_incident_state *state = &incident->state;
	const struct node *node = node_named(incident->node);
	struct incident_record *record = incident_named(node, state->id);

	if (!record) {
		record = &incidents[incident_count++];
		*record = (struct incident_record){ node, .stored_at = world.time };
		SF_SET(record->id, "%s", state->id);
	}
	record->closed = state->phase == SF_INCIDENT_CLOSED;
	record->stranded = false;
	if (state->phase == SF_INCIDENT_CAPTURED && state->progress == SF_PROGRESS_STUCK && !state->cause->never_down &&
	    !state->hung)
		record->stuck_until = INFINITY;
	else
		record->stuck_until = SF_MIN(record->stuck_until, world.time);
	if (state->admin_took_over && !is_disturbed(node))
		violated("6", "incident %s is left to an administrator who has done nothing", state->id);
	SF_EACH(one, incident->steps) {
		if (step_of(one->process)->node != node)
			violated("1", "incident %s on %s holds a step of another node", state->id, node->name);
		if (state->cleared && step_of(one->process)->progress != SF_PROGRESS_GONE)
			violated("4", "incident %s has cleared, and step %d is still there", state->id,
				 (int)one->process);
	}
	if (!state->cleared || state->rebooted)
		return;
	if (state->hung && world.hang == incident->hang.number)
		violated("4", "incident %s has cleared, and its mount still hangs", state->id);
	if (!record->seen_empty && !state->hung)
		violated("4", "incident %s has cleared, and no read has shown its cgroups empty", state->id);
	if (state->opened_at > 0 && (double)state->lasted < state->gone_at - state->opened_at - 1)
		violated("4", "incident %s is said to have lasted %d s", state->id, (int)state->lasted);
}

static bool was_reported(const struct node *node, uint32_t job)
{
	EACH_STEP(step)
		if (step->node == node && step->job == job && step->found > 0)
			return true;
	return false;
}

static void judge_down(const struct node *node)
{
	const struct node_record *record = record_of(node);
	bool stuck = false;

	if (world.config.node_action != SF_NODE_ACTION_AUTO)
		violated("2", "DOWN against NodeAction");
	if (record->drained_at == 0 || record->jobs_read_at < record->drained_at ||
	    record->last.at < record->drained_at)
		violated("2", "DOWN without answers that were read after our DRAIN");
	EACH_INCIDENT(one)
		stuck |= one->node == node && one->stuck_until >= record->last.at;
	if (!stuck)
		violated("2", "DOWN, and no job is stuck in the kernel");
	/* A job can have started only if the node was resumed since we read its jobs. */
	for (int i = 0; i < MODEL_JOBS && record->resumed_at < record->jobs_read_at; i++) {
		const struct model_job *job = &node->slurm.jobs[i];

		if (job->state != MODEL_ENDED && (job->state != MODEL_COMPLETING || !was_reported(node, job->id)))
			violated("2", "DOWN ends job %u", job->id);
	}
}

void judge_check(const struct node *node, bool passed)
{
	record_of(node)->checker = passed ? world.running->id : 0;
}

/* Whether, as far as we could know, only hung mounts have kept the node out of service. */
static bool is_drained_only_for_hangs(const struct node *node)
{
	const struct node_record *record = record_of(node);

	EACH_STEP(step)
		if (step->node == node && step->queued > record->in_service_at && step->queued < record->last.at &&
		    step->queued > world.booted)
			return false;
	return world.config.hung_action && record->stock_read_at < record->in_service_at;
}

static void judge_resume(const struct node *node)
{
	const struct node_record *record = record_of(node);

	if (!world.config.auto_resume && !is_drained_only_for_hangs(node))
		violated("5", "RESUME against AutoResume");
	if (world.config.resume_check_program[0] && record->checker != world.running->id)
		violated("5", "RESUME, and ResumeCheckProgram has not passed");
	/* No history lasts a day. */
	if (record->our_resumes >= SF_MOST_RESUMES && !is_drained_only_for_hangs(node))
		violated("5", "a fourth RESUME within a day");
	if (record->held[0] && !record->hold_is_excused)
		violated("5", "RESUME lifts the administrator's \"%s\"", record->held);
	if ((node->slurm.reboot_requested || node->slurm.reboot_issued || node->slurm.power_down) &&
	    record->power_at < record->last.at)
		violated("5", "RESUME calls off a reboot or a power down");
	EACH_STEP(step)
		if (step->node == node && step->progress != SF_PROGRESS_GONE && step->queued > 0 &&
		    step->queued < record->last.at)
			violated("4", "RESUME while step %u.%d is stuck", step->job, (int)step->process);
}

/* A change names its incident, or else it ends the drain. */
static void judge_subject(const struct node *node, const char *reason)
{
	bool ours = reason && strcmp(reason, record_of(node)->reason_read) != 0, allowed = false;
	const struct incident_record *named = ours ? incident_in(node, reason) : NULL;

	if (ours && !sf_starts(reason, "Kill task failed:") && !sf_starts(reason, "Hung mount:"))
		violated("5", "\"%s\" is put back, and was not the last reason read during this drain", reason);
	if (ours && !named)
		violated("1", "%s is changed for another node's incident", node->name);
	EACH_INCIDENT(one)
		allowed |= one->node == node && (named ? one == named : !one->closed) && !one->forbidden;
	if (!allowed)
		violated("3", "%s is changed for an incident that the administrator has taken over", node->name);
}

void judge_change(const struct node *node, enum sf_slurm_change change, const char *reason, bool answered)
{
	struct node_record *record = record_of(node);

	if (record->reader != world.running->id || record->change_answered || record->unsaved)
		violated("3", "%s is changed without being read first", node->name);
	judge_subject(node, reason);
	/* The administrator came between our reading and our change. */
	record->hold_is_excused |= record->held_at >= record->last.at;
	if (change == SF_SLURM_DOWN)
		judge_down(node);
	if (change == SF_SLURM_RESUME)
		judge_resume(node);
	if (change == SF_SLURM_RESUME)
		record->held[0] = '\0';
	record->drained_at = change == SF_SLURM_DRAIN ? world.time : record->drained_at;
	record->downed_at = change == SF_SLURM_DOWN ? world.time : record->downed_at;
	record->resumer = answered && change == SF_SLURM_RESUME && !is_drained_only_for_hangs(node) &&
					  !model_in_service(&node->slurm) ?
				  world.running->id :
				  0;
	record->change_answered = answered && change == SF_SLURM_DRAIN;
	record->reader = record->change_answered ? record->reader : 0;
}

void judge_reboot_request(const struct node *node)
{
	struct node_record *record = record_of(node);
	bool changed_since = record->changed_at >= record->last.at;

	if (record->reader != world.running->id || record->unsaved)
		violated("3", "%s is rebooted without being read first", node->name);
	judge_subject(node, NULL);
	if (record->downed_at < world.booted || record->downed_at < record->in_service_at)
		violated("brakes", "a reboot of a node that we have not downed");
	if (record->held[0] && !record->hold_is_excused && !changed_since)
		violated("brakes", "a reboot of a node that the administrator holds");
	if (!changed_since && model_count(&node->slurm, MODEL_RUNNING))
		violated("brakes", "a reboot of a node on which a job runs");
	brakes_judge(node);
	record->reader = 0;
}

/* A reading covers the steps that stick soon after it, so the administrator's change may have come a little before. */
static bool is_left_to_admin(const struct step *step)
{
	/* Slurm downs the node for a reboot when its jobs have gone, however long ago that was asked for. */
	if (step->node->slurm.reboot_issued)
		return true;
	EACH_STEP(other)
		if (other->run == step->run && other->found > 0 &&
		    record_of(step->node)->changed_at >= other->found - SHARED_SECONDS - 1)
			return true;
	return false;
}

static const char *missing_on(const struct node *node)
{
	bool stuck = false,
	     alone = !model_count(&node->slurm, MODEL_RUNNING) && !model_count(&node->slurm, MODEL_SUSPENDED);

	EACH_STEP(step) {
		if (step->node != node || step->progress == SF_PROGRESS_GONE)
			continue;

		const struct sf_incident *incident = store_incident_of(step, true);

		if (!incident || incident->state.partial || incident->state.cleared)
			return "a stuck step has no report";
		stuck |= world.config.node_action != SF_NODE_ACTION_NONE && !is_left_to_admin(step);
		alone &= !is_left_to_admin(step) && incident->state.progress == SF_PROGRESS_STUCK &&
			 !incident->state.cause->never_down;
	}
	if (stuck && (!node->slurm.drain || !sf_starts(node->slurm.reason, "Kill task failed:") ||
		      sf_starts(node->slurm.reason, "Kill task failed:OK")))
		return "a step is stuck, and its node is not drained with our reason";
	if (stuck && alone && world.config.node_action == SF_NODE_ACTION_AUTO && !world.return_to_service &&
	    !node->slurm.down)
		return "a job is stuck alone on its node, which is not down";
	if (is_disturbed(node) || world.config.node_action == SF_NODE_ACTION_NONE)
		return NULL;
	if (world.hang && node->hang_has_incident && (!node->slurm.drain || strstr(node->slurm.reason, ":OK")))
		return "a mount hangs, and its node is not drained";
	return brakes_missing_reboot(node);
}

const char *judge_fenced(void)
{
	EACH_NODE(node)
		if (missing_on(node))
			return missing_on(node);
	return NULL;
}

const char *judge_closed(void)
{
	EACH_NODE(node) {
		const char *reason = model_in_service(&node->slurm) ? "" : node->slurm.reason;

		if (store_has_work(node))
			return "the tasks have gone, and an incident is not closed";
		if (!is_disturbed(node) && world.config.node_action != SF_NODE_ACTION_NONE &&
		    sf_starts(reason, "Kill task failed:") && !sf_starts(reason, "Kill task failed:OK"))
			return "the tasks have gone, and the node's reason does not say so";
		if (!is_disturbed(node) && world.config.node_action != SF_NODE_ACTION_NONE && !world.step_count &&
		    !world.config.resume_check_program[0] && reason[0])
			return "the mount answers again, and its node is still drained";
		if (record_of(node)->changed_at == 0 && brakes_missing_return(node))
			return brakes_missing_return(node);
	}
	EACH_STEP(step) {
		const struct sf_incident *incident = store_incident_of(step, true);

		if (incident && incident->state.phase != SF_INCIDENT_CLOSED)
			return "the tasks have gone, and the report does not say so";
	}
	return NULL;
}

#include "incident/fence.h"

#include "common/lock.h"
#include "common/log.h"
#include "incident/cause.h"
#include "incident/decide.h"
#include "incident/report.h"

#include <errno.h>
#include <stdarg.h>

void sf_fence_note(struct sf_incident *incident, const char *action, const char *format, ...)
{
	char text[sizeof(incident->action_text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (strcmp(sf_plain(text), incident->action_text) == 0)
		return;
	SF_SET(incident->action, "%s", action);
	SF_SET(incident->action_text, "%s", text);
	incident->schedule.unpublished = true;
	sf_log(LOG_WARNING, "incident %s on %s: %s", incident->id, incident->node, text);
}

static void release(struct sf_incident *incident, const char *why)
{
	incident->fence.released = true;
	sf_fence_note(incident, "released", "%s Someone has since %s, so stepfence leaves the node alone.",
		      incident->fence.downed ? "Downed." : "Drained.", why);
}

/* What the node said before we came. If Slurm has overwritten it, it is lost, and then we never resume the node. */
static void remember_earlier(struct sf_visit *visit, bool in_service)
{
	struct sf_fence *fence = &visit->incident->fence;
	const struct sf_fence *source = &visit->siblings.source;

	fence->found_clean = in_service;
	if (in_service) {
		fence->earlier_known = true;
		fence->earlier[0] = '\0';
	} else if (!visit->stock && !visit->siblings.own_reason) {
		fence->earlier_known = !visit->node.reason_cut && visit->node.reason[0];
		SF_SET(fence->earlier, "%s", visit->node.reason);
	} else if (!fence->seen) {
		fence->earlier_known = source->earlier_known;
		SF_SET(fence->earlier, "%s", source->earlier);
	}
	fence->seen = true;
}

int sf_visit_begin(struct sf_visit *visit, struct sf_err *err)
{
	struct sf_incident *incident = visit->incident;
	struct sf_fence *fence = &incident->fence;

	if (visit->lock < 0) {
		visit->lock = sf_lock(SF_LOCK_NODE, 0, visit->slurm.deadline - sf_now(), err);
		if (visit->lock < 0 && errno == EAGAIN)
			return sf_fail(err, "another incident is still talking to slurmctld");
	}
	if (sf_slurm_node(&visit->slurm, &visit->node, err) < 0)
		return -1;

	const char *reason = visit->node.reason;
	bool own = sf_reason_is(reason, fence->reason) || sf_reason_is(reason, fence->previous_reason);

	visit->stock = sf_reason_is_stock(reason);
	sf_siblings_read(incident, reason, &visit->siblings);

	bool foreign = !own && !visit->stock && !visit->siblings.own_reason;

	/* A change whose answer we missed may have arrived. */
	fence->drained |= own && visit->node.drain;
	if (fence->drained && (!visit->node.drain || visit->siblings.resumed_since))
		release(incident, "resumed it");
	else if (foreign && (fence->drained || (fence->seen && reason[0] && strcmp(reason, fence->earlier) != 0)))
		release(incident, "given it another reason");
	else if (!fence->drained)
		remember_earlier(visit, !visit->node.drain && !visit->node.down);
	return 0;
}

void sf_visit_end(struct sf_visit *visit)
{
	sf_cleanup_close(&visit->lock);
}

static void compose(const struct sf_incident *incident, char reason[SF_REASON_LIMIT + 1])
{
	json_object *evidence = sf_json_get(incident->document, "evidence");
	const struct sf_cause *cause = sf_cause_named(sf_json_text(evidence, "cause"));
	struct sf_line what = sf_report_brief(evidence);

	if (incident->cleared)
		SF_SET(what.text, "%s %s; cause was %s",
		       incident->rebooted ? "gone with a reboot within" : "cleared after",
		       sf_span((double)(incident->cleared - (incident->killed ? incident->killed : incident->opened)))
			       .text,
		       cause->name);
	sf_reason_compose(&(struct sf_reason_parts){ .tag = incident->cleared ? "OK" : cause->tag,
						     .job = incident->job,
						     .step = incident->step,
						     .what = what.text,
						     .id = incident->id,
						     .earlier = incident->fence.earlier },
			  reason);
}

int sf_visit_change(struct sf_visit *visit, enum sf_slurm_change change, struct sf_err *err)
{
	struct sf_incident *incident = visit->incident;
	struct sf_fence *fence = &incident->fence;

	if (sf_reason_is(visit->node.reason, fence->reason))
		SF_SET(fence->previous_reason, "%s", fence->reason);
	compose(incident, fence->reason);
	incident->schedule.unpublished = true;
	sf_incident_save(incident);
	if (sf_slurm_change(&visit->slurm, change, fence->reason, err) < 0)
		return -1;
	if (change == SF_SLURM_DRAIN)
		incident->schedule.drained_at = sf_now();
	fence->drained |= change == SF_SLURM_DRAIN;
	fence->downed |= change == SF_SLURM_DOWN;
	SF_SET(visit->node.reason, "%s", fence->reason);
	sf_incident_save(incident);
	return 0;
}

int sf_visit_refresh_reason(struct sf_visit *visit, struct sf_err *err)
{
	char wanted[SF_REASON_LIMIT + 1];

	compose(visit->incident, wanted);
	/* Of several open incidents, the node shows the newest. */
	if (sf_reason_is(visit->node.reason, wanted) || visit->siblings.newer_owner)
		return 0;
	return sf_visit_change(visit, SF_SLURM_REASON, err);
}

int sf_fence_drain(struct sf_incident *incident, const struct sf_config *config, double deadline, struct sf_err *err)
{
	SF_VISIT(visit, incident, config, deadline);

	if (sf_visit_begin(&visit, err) < 0)
		return -1;
	if (incident->fence.drained || incident->fence.released)
		return 0;
	if (sf_visit_change(&visit, SF_SLURM_DRAIN, err) < 0)
		return -1;
	sf_fence_note(incident, "drained", "Drained.");
	return 0;
}

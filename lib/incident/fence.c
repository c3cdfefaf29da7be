#include "lib/incident/fence.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/evidence/cause.h"
#include "lib/fence/decide.h"
#include "lib/incident/report.h"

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

static void release(struct sf_visit *visit, enum sf_standing standing)
{
	struct sf_incident *incident = visit->incident;
	const char *done = incident->fence.downed ? "Downed." : incident->fence.drained ? "Drained." : "None.";
	char deed[200] = "resumed the node or changed its reason";

	/* Quoted, because the next hook's end makes Slurm overwrite it. */
	if (standing == SF_RELABELLED)
		SF_SET(deed, "given it another reason (\"%.160s\")", visit->node.reason);
	incident->fence.released = true;
	sf_fence_note(incident, "released", "%s Someone has since %s, so stepfence leaves the node alone.", done,
		      standing == SF_RESUMED ? "resumed it" : deed);
}

int sf_visit_begin(struct sf_visit *visit, struct sf_err *err)
{
	struct sf_incident *incident = visit->incident;

	if (visit->lock < 0) {
		visit->lock = sf_lock(SF_LOCK_NODE, 0, visit->slurm.deadline - sf_now(), err);
		if (visit->lock < 0 && errno == EAGAIN)
			return sf_fail(err, "another incident is still talking to slurmctld");
	}
	if (sf_slurm_node(&visit->slurm, &visit->node, err) < 0)
		return -1;

	sf_spell_load(incident, &visit->spell);
	if (incident->schedule.missed_at > 0 && strcmp(visit->spell.id, incident->fence.spell) == 0)
		visit->spell.earlier_known = false;

	enum sf_standing standing =
		sf_spell_observe(&visit->spell, incident->id, &incident->fence, &visit->node, sf_now());

	sf_spell_save(incident->node, &visit->spell);
	if (standing != SF_OURS)
		release(visit, standing);
	incident->schedule.held_by_node = !visit->node.empty;
	visit->stock = sf_reason_is_stock(visit->node.reason);
	sf_siblings_read(incident, &visit->siblings);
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

int sf_visit_send(struct sf_visit *visit, enum sf_slurm_change change, const char *reason, struct sf_err *err)
{
	struct sf_spell *spell = &visit->spell;

	if (sf_reason_is(visit->node.reason, spell->reason))
		memcpy(spell->previous, spell->reason, sizeof(spell->previous));
	SF_SET(spell->reason, "%s", reason);
	sf_spell_save(visit->incident->node, spell);
	if (sf_slurm_change(&visit->slurm, change, reason, err) < 0)
		return -1;
	SF_SET(visit->node.reason, "%s", reason);
	return 0;
}

int sf_visit_change(struct sf_visit *visit, enum sf_slurm_change change, struct sf_err *err)
{
	struct sf_incident *incident = visit->incident;
	struct sf_fence *fence = &incident->fence;

	compose(incident, fence->reason);
	incident->schedule.unpublished = true;
	sf_incident_save(incident);
	if (sf_visit_send(visit, change, fence->reason, err) < 0)
		return -1;
	fence->drained |= change == SF_SLURM_DRAIN;
	fence->downed |= change == SF_SLURM_DOWN;
	sf_incident_save(incident);
	return 0;
}

int sf_visit_refresh_reason(struct sf_visit *visit, struct sf_err *err)
{
	char wanted[SF_REASON_LIMIT + 1];

	compose(visit->incident, wanted);
	if (sf_reason_is(visit->node.reason, wanted))
		return 0;
	if (!visit->siblings.newer_acting)
		return sf_visit_change(visit, SF_SLURM_REASON, err);
	/* Of several open incidents, the node shows the newest. Ours is kept ready in case that one clears first. */
	memcpy(visit->incident->fence.reason, wanted, sizeof(wanted));
	return visit->stock ? sf_visit_send(visit, SF_SLURM_REASON, visit->siblings.heir, err) : 0;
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

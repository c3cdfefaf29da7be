/* What several commands print in the same way. */
#include "cli/cli.h"

#include "lib/evidence/evidence_json.h"
#include "lib/evidence/verdict.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/report.h"

#define FIELD(key, kind, member) SF_JSON_FIELD(key, kind, struct sf_outline, member)

static const struct sf_json_field outline_fields[] = {
	FIELD("id", TEXT, id),
	FIELD("node", TEXT, node),
	FIELD("job_id", INT, job),
	FIELD("step", TEXT, step),
	FIELD("uid", INT, uid),
	FIELD("state", TEXT, state),
	FIELD("opened", INT, opened),
	FIELD("cleared", INT, cleared),
	FIELD("partial", BOOL, partial),
	FIELD("cause", TEXT, cause),
	FIELD("verdict", TEXT, verdict.text),
	FIELD("action", TEXT, action),
	FIELD("reason", TEXT, reason),
	{ 0 },
};

void sf_outlines_add(struct sf_outlines *outlines, const struct sf_incident *incident)
{
	const struct sf_incident_state *state = &incident->state;
	struct sf_outline *outline = SF_PUSH(*outlines);

	if (!outline)
		return;
	*outline = (struct sf_outline){ .job = state->job,
					.uid = incident->uid,
					.opened = state->opened,
					.cleared = state->cleared,
					.partial = state->partial,
					.verdict = sf_verdict(&incident->evidence) };
	SF_SET(outline->id, "%s", state->id);
	SF_SET(outline->node, "%s", incident->node);
	SF_SET(outline->step, "%s", state->step);
	SF_SET(outline->state, "%s", state->cleared ? "cleared" : "open");
	SF_SET(outline->cause, "%s", state->cause->name);
	SF_SET(outline->action, "%s", sf_action_names[state->action]);
	SF_SET(outline->reason, "%s", state->reason);
}

void sf_outlines_store(const struct sf_outlines *outlines, json_object *array)
{
	SF_EACH(outline, *outlines)
		sf_json_store(sf_json_add_object(array, NULL), outline_fields, outline);
}

void sf_print_evidence(const struct sf_call *call, const struct sf_evidence *evidence)
{
	SF_JSON document = sf_json_document();
	SF_FREE struct sf_buf text = { 0 };

	if (call->json) {
		sf_evidence_to_json(evidence, document);
		puts(sf_json_pretty(document));
		return;
	}
	sf_report_evidence(evidence, sf_call_option(call, "stacks"), &text);
	fputs(sf_buf_text(&text), stdout);
}

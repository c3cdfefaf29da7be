#include "lib/findings/json.h"

void sf_job_to_json(const struct sf_job *job, json_object *object)
{
	sf_json_add_int(object, "job_id", job->id);
	sf_json_add_text(object, "node", "%s", job->node);
	sf_json_add_int(object, "uid", job->uid);
	sf_json_add_text(object, "partition", "%s", job->partition);
	sf_json_add_int(object, "cpus", job->cpus);
	sf_json_add_text(object, "cap_mode", "%s", sf_cap_modes[job->limits.mode]);
	sf_json_add_int(object, "pids", job->holds);
	sf_json_add_int(object, "pids_max", job->cap);
	sf_json_add_int(object, "pids_peak", job->peak);
	sf_json_add_int(object, "refusals", job->refusals + job->extern_refusals);
	sf_json_add_int(object, "sessions", job->sessions);
	sf_json_add_int(object, "started", job->started);
}

void sf_finding_to_json(const struct sf_finding *finding, json_object *object)
{
	SF_JSON details = json_tokener_parse(finding->details);
	json_object_iter field;

	sf_json_add_text(object, "kind", "%s", sf_kinds[finding->kind].name);
	sf_json_add_int(object, "opened", finding->opened);
	if (finding->text.cause[0])
		sf_json_add_text(object, "cause", "%s", finding->text.cause);
	sf_json_add_text(object, "evidence", "%s", finding->text.evidence);
	sf_json_add_text(object, "advice", "%s", finding->text.advice);
	if (details)
		json_object_object_foreachC(details, field)
			sf_json_add(object, field.key, json_object_get(field.val));
}

#include "lib/incident/notify.h"

#include "lib/base/program.h"
#include "lib/fence/reason.h"
#include "lib/findings/announce.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/report.h"

#define CHECK_SECONDS 30

int sf_notify_incident(const struct sf_config *config, const char *event, const struct sf_incident *incident)
{
	SF_JSON document = sf_incident_to_json(incident);
	SF_FREE struct sf_buf screen = { 0 };
	json_object *report = sf_json_add_array(document, "report");

	sf_report_incident(incident, false, &screen);
	for (char *rest = screen.data, *line; (line = strsep(&rest, "\n")) && *line;)
		sf_json_add_text(report, NULL, "%s", line);
	return sf_notify(config, event, document);
}

void sf_notify_action(const struct sf_config *config, const struct sf_fence_action *action)
{
	SF_JSON document = sf_json_document();
	struct sf_reason_parts parts;

	sf_reason_parse(action->reason, &parts);
	sf_json_add_text(document, "node", "%s", action->node);
	sf_json_add_int(document, "time", sf_date());
	sf_json_add_text(document, "reason", "%s", action->reason);
	sf_json_add_text(document, "id", "%s", parts.report);
	sf_json_add_text(document, "cause", "%s", parts.cause);
	sf_json_add_int(document, "job_id", parts.job_count ? parts.jobs[0] : 0);
	sf_json_add_text(document, "action_text", "%s", action->text.text);
	sf_notify_or_queue(config, action->event, document);
}

int sf_resume_check(const struct sf_config *config, const struct sf_incident *incident, struct sf_err *err)
{
	SF_JSON document = sf_incident_to_json(incident);

	return sf_program_run(config->resume_check_program, document, CHECK_SECONDS, err);
}

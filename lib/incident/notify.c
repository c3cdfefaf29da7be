#include "lib/incident/notify.h"

#include "lib/base/program.h"

#define NOTIFY_SECONDS 30

int sf_notify(const struct sf_config *config, const char *event, json_object *document, struct sf_err *err)
{
	if (!config->notify_program[0])
		return 0;
	sf_json_add_text(document, "event", "%s", event);
	return sf_program_start(config->notify_program, document, NOTIFY_SECONDS, err);
}

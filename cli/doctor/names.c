/* doctor: the names in the selectors. */
#include "cli/doctor/checkup.h"

#include "cli/unknown_names.h"

static void warn(const char *text, void *data)
{
	struct sf_checkup *checkup = data;

	if (checkup->grade == SF_PASS)
		sf_grade(checkup, SF_WARN, "'stepfence config' lists every such name", "%s", text);
}

void sf_doctor_names(struct sf_checkup *checkup)
{
	struct sf_config config;

	sf_config_load(&config, &(struct sf_config_query){ .select = sf_names_note });
	sf_grade(checkup, SF_PASS, NULL, "no selector is known to name something that does not exist");
	sf_names_check(&config, warn, checkup);
}

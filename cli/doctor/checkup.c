#include "cli/doctor/checkup.h"

#include <errno.h>
#include <stdarg.h>

#define SITE_FILE_BYTES (1 << 20)

void sf_grade(struct sf_checkup *checkup, enum sf_grade grade, const char *fix, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(checkup->text, sizeof(checkup->text), format, args);
	va_end(args);
	checkup->grade = grade;
	SF_SET(checkup->fix, "%s", fix ? fix : "");
}

void sf_checkup_load(struct sf_checkup *checkup, const char *dir, const char *name, struct sf_buf *text)
{
	struct sf_err err;

	if (sf_file_load(dir, name, SITE_FILE_BYTES, text, &err) < 0 && errno != ENOENT)
		checkup->unread = err;
}

bool sf_checkup_show(const struct sf_call *call, json_object *results, const char *name,
		     const struct sf_checkup *checkup)
{
	static const char *const grades[] = { "pass", "warn", "fail" };
	json_object *result = sf_json_add_object(results, NULL);

	sf_json_add_text(result, "name", "%s", name);
	sf_json_add_text(result, "result", "%s", grades[checkup->grade]);
	sf_json_add_text(result, "text", "%s", checkup->text);
	sf_json_add_text(result, "fix", "%s", checkup->fix);
	if (!call->json && (checkup->grade != SF_PASS || !sf_call_option(call, "quiet"))) {
		sf_print_line("%s  %-12s %s", checkup->grade == SF_FAIL ? "FAIL" : grades[checkup->grade], name,
			      checkup->text);
		if (checkup->fix[0])
			sf_print_line("%19s%s", "fix: ", checkup->fix);
	}
	return checkup->grade == SF_FAIL;
}

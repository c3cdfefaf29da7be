#include "lib/causes/server.h"

#include <stdarg.h>

struct sf_target *sf_target_named(struct sf_targets *targets, const char *name, uint32_t part)
{
	static struct sf_target unlisted;
	const uint32_t id = (uint32_t)sf_hash(name, strlen(name)) + part;

	SF_EACH(target, *targets)
		if (target->id == id)
			return target;
	if (!SF_GROW(*targets))
		return &unlisted;
	SF_LAST(*targets).id = id;
	SF_SET(SF_LAST(*targets).name, "%s", name);
	return &SF_LAST(*targets);
}

void sf_target_says(struct sf_target *target, enum sf_server_answer answer, const char *format, ...)
{
	va_list args;

	target->answer = answer;
	va_start(args, format);
	vsnprintf(target->remark, sizeof(target->remark), format, args);
	va_end(args);
}

void sf_target_add_request(struct sf_target *target, int64_t id)
{
	target->work = target->waiting++ ? SF_MIN(target->work, id) : id;
}

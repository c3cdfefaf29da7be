#include "lib/fence/objection.h"

#include "lib/base/text.h"

#define MOST_NAMED 6

struct sf_objection sf_objection_quoting(enum sf_objection_kind kind, const char *detail)
{
	struct sf_objection objection = { .kind = kind };

	SF_SET(objection.detail, "%s", detail);
	sf_plain(objection.detail);
	return objection;
}

struct sf_objection sf_objection_of_jobs(enum sf_objection_kind kind, const uint32_t *jobs, size_t count)
{
	struct sf_objection objection = { .kind = kind, .number = (int64_t)count };

	for (size_t i = 0; i < SF_MIN(count, MOST_NAMED); i++) {
		size_t used = strlen(objection.detail);

		sf_format(objection.detail + used, sizeof(objection.detail) - used, "%s%u", i ? "," : "", jobs[i]);
	}
	return objection;
}

#define CLASS_OF(name, class) SF_OBJECTION_IS_##class,

enum sf_objection_class sf_objection_class(const struct sf_objection *objection)
{
	static const enum sf_objection_class classes[] = { SF_OBJECTIONS(CLASS_OF) };

	return classes[objection->kind];
}

bool sf_objections_differ(const struct sf_objection *one, const struct sf_objection *other)
{
	return one->kind != other->kind || one->number != other->number || strcmp(one->detail, other->detail) != 0;
}

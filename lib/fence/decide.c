#include "lib/fence/decide.h"

#include <inttypes.h>

#define STOCK "Kill task failed"
#define NOT_RESPONDING " : Not responding"

enum sf_choice sf_decide(const struct sf_facts *facts)
{
	if (facts->node_action == SF_NODE_ACTION_NONE)
		return SF_LEAVE;
	if (facts->node_action == SF_NODE_ACTION_DRAIN)
		return SF_BY_SETTING;
	if (facts->epilog)
		return SF_FOR_EPILOG;
	if (facts->progress != SF_PROGRESS_STUCK)
		return SF_NOT_STUCK;
	if (facts->neighbours)
		return SF_FOR_NEIGHBOURS;
	if (!facts->job_ended)
		return SF_JOB_RUNS;
	return facts->confirmed ? SF_DOWN : SF_IN_DOUBT;
}

static bool is_end(const char *rest)
{
	return !*rest || strcmp(rest, NOT_RESPONDING) == 0;
}

bool sf_reason_is_stock(const char *reason)
{
	static const char *const phrases[] = { STOCK, "Job step not running", "batch job complete failure" };

	for (size_t i = 0; i < SF_LEN(phrases); i++) {
		if (!sf_starts(reason, phrases[i]))
			continue;

		const char *rest = reason + strlen(phrases[i]);

		/* From 25.05: " (JobId=N StepId=X)". */
		if (sf_starts(rest, " (") && strchr(rest, ')') && strstr(rest, "Id="))
			rest = strchr(rest, ')') + 1;
		return is_end(rest);
	}
	return false;
}

bool sf_reason_is(const char *reason, const char *sent)
{
	return *sent && sf_starts(reason, sent) && is_end(reason + strlen(sent));
}

void sf_reason_compose(const struct sf_reason_parts *parts, char reason[256])
{
	char head[80], tail[80];

	SF_SET(head, STOCK ":%s job=%" PRId64 ".%s ", parts->tag, parts->job, parts->step);
	SF_SET(tail, " report=%s%s", parts->id, *parts->earlier ? "; was: " : "");

	int room = 255 - (int)(strlen(head) + strlen(tail));
	int earlier = (int)strnlen(parts->earlier, (size_t)room / 2);

	sf_format(reason, 256, "%s%.*s%s%s", head, room - earlier, parts->what, tail, parts->earlier);
	sf_plain(reason);
}

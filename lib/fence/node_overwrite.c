/*
 * Whenever a hook ends, slurmstepd drains the node with a reason of its own. It sends that once, and usually within a
 * second. We look for it at 4, 12 and 36 seconds, or at 9, 27 and 81.
 */
#include "lib/fence/node_rules.h"

#define FIRST_CHECK 4
/* Of several steps, the first to report may not be the last. */
#define FIRST_CHECK_OF_SEVERAL 9
#define CHECK_FACTOR 3
#define LATEST_SECONDS 30

static double since_hook(const turn *t, double time)
{
	return time - t->fence->overwrite.hook_seen_at;
}

bool sf_overwrite_has_new_hook(const turn *t)
{
	return since_hook(t, t->all.hook_at) > 0 || (t->hook_running && since_hook(t, t->now) > 0.5);
}

bool sf_overwrite_is_near(const turn *t)
{
	return t->fence->overwrite.awaited &&
	       since_hook(t, t->now) < (t->all.steps > 1 ? FIRST_CHECK_OF_SEVERAL : FIRST_CHECK);
}

bool sf_overwrite_check_is_due(const turn *t)
{
	return t->fence->overwrite.awaited && !sf_overwrite_is_near(t) &&
	       since_hook(t, t->now) > CHECK_FACTOR * since_hook(t, t->fence->seen.at);
}

bool sf_overwrite_may_come(const turn *t)
{
	return t->fence->overwrite.awaited && since_hook(t, t->now) < LATEST_SECONDS;
}

bool sf_overwrite_is_awaited_after(const turn *t, enum sf_seen reason)
{
	return sf_overwrite_is_near(t) || (reason != SF_SEEN_SLURMS && sf_overwrite_may_come(t));
}

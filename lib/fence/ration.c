#include "lib/fence/ration.h"

/* Enough for the longest series of calls, which is the one for DOWN. */
#define MOST_EARNED 3

static int earned(const struct sf_ration *ration, double now, double interval)
{
	return (int)SF_MAX(SF_MIN((now - ration->earned_at) / interval, MOST_EARNED), 0);
}

bool sf_ration_allows(const struct sf_ration *ration, int calls, int kept, double now, double interval)
{
	return earned(ration, now, interval) + SF_MAX(SF_RATION_CALLS - ration->used - kept, 0) >= calls;
}

void sf_ration_spend(struct sf_ration *ration, double now, double interval)
{
	if (earned(ration, now, interval))
		ration->earned_at = SF_MAX(ration->earned_at, now - MOST_EARNED * interval) + interval;
	else
		ration->used++;
}

#include "incident/settle.h"

#include "incident/decide.h"
#include "incident/fence.h"

#define SLURM_SECONDS 20

int sf_settle(struct sf_incident *incident, const struct sf_config *config, struct sf_err *err)
{
	SF_VISIT(visit, incident, config, sf_now() + SLURM_SECONDS);
	const struct sf_fence *fence = &incident->fence;
	const char *done = fence->downed ? "Downed" : "Drained", *action = fence->downed ? "downed" : "drained";

	if (sf_visit_begin(&visit, err) < 0)
		return -1;
	if (fence->released)
		return 0;
	if (!fence->drained && !visit.stock) {
		sf_fence_note(incident, "none", "None: the job ended before the node could be drained.");
		return 0;
	}
	if (visit.siblings.heir[0]) {
		if (!sf_reason_is(visit.node.reason, visit.siblings.heir) &&
		    sf_visit_send(&visit, SF_SLURM_REASON, visit.siblings.heir, err) < 0)
			return -1;
		sf_fence_note(incident, action, "%s. The node stays so, for another incident.", done);
		return 0;
	}
	if (fence->earlier[0]) {
		if (sf_slurm_change(&visit.slurm, SF_SLURM_REASON, fence->earlier, err) < 0)
			return -1;
		sf_fence_note(incident, "restored",
			      "%s. The node has its earlier reason back, and stays out of service.", done);
		return 0;
	}
	if (sf_visit_refresh_reason(&visit, err) < 0)
		return -1;
	sf_fence_note(incident, action, "%s. The node waits to be resumed.", done);
	return 0;
}

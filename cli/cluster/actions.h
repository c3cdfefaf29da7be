/* What has been done to the nodes under our reasons, worked out from their records. Reads nothing. */
#ifndef SF_CLUSTER_ACTIONS_H
#define SF_CLUSTER_ACTIONS_H

#include "cli/cluster/outages.h"

enum sf_cluster_action_kind { SF_DID_DRAIN, SF_DID_DOWN, SF_DID_REBOOT, SF_DID_RESUME };

struct sf_cluster_action {
	enum sf_cluster_action_kind kind;
	int64_t date;
	const char *node, *reason;
};

struct sf_cluster_actions SF_VEC(struct sf_cluster_action);

/* Appends those from that date on, oldest first. The records are sorted. Returns false without memory. */
bool sf_cluster_actions_find(const struct sf_slurm_records *records, int64_t since, struct sf_cluster_actions *actions);

#endif

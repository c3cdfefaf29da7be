/* What "stepfence cluster" prints. These use libslurm's hostlists, so they too run in its child. */
#ifndef SF_CLUSTER_VIEW_H
#define SF_CLUSTER_VIEW_H

#include "cli/cluster/outages.h"

struct sf_cluster_view {
	struct sf_outages outages;
	int64_t now;
	bool past;             /* they include slurmdbd's records */
	const char *job;       /* as the user has typed it, or NULL */
	struct sf_lines owner; /* for that job's owner */
};

/* Both return false without memory. */
bool sf_cluster_view_text(const struct sf_cluster_view *view, struct sf_buf *out);
bool sf_cluster_view_json(const struct sf_cluster_view *view, struct sf_buf *out);

#endif

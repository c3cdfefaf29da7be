/* What "stepfence cluster" finds out and prints. All of this uses libslurm, so it runs in the command's child. */
#ifndef SF_CLUSTER_VIEW_H
#define SF_CLUSTER_VIEW_H

#include "cli/cluster/actions.h"
#include "cli/cluster/hurt_jobs.h"

struct sf_cluster_question {
	const char *nodes, *job; /* as the user has typed them, or NULL */
	struct sf_slurm_job_choice choice;
	int64_t past; /* seconds, or 0 */
	bool jobs, actions, all;
};

struct sf_cluster_view {
	const struct sf_cluster_question *question;
	int64_t now;
	bool past, has_past_jobs; /* slurmdbd's records of the nodes, and of the jobs, are included */
	struct sf_err note;       /* why they are not */
	struct sf_outages outages;
	struct sf_hurt_jobs jobs;
	struct sf_cluster_actions actions;
};

/* gather.c: answers the view's question. Call it after sf_slurm_start. */
int sf_cluster_gather(struct sf_cluster_view *view, struct sf_err *err);

/* Each part is added to a JSON document, or printed. The events return false without memory. */
bool sf_cluster_events_store(const struct sf_cluster_view *view, json_object *document);
bool sf_cluster_events_print(const struct sf_cluster_view *view, struct sf_buf *out);
void sf_cluster_jobs_store(const struct sf_cluster_view *view, json_object *document);
void sf_cluster_jobs_print(const struct sf_cluster_view *view, struct sf_buf *out);
void sf_cluster_actions_store(const struct sf_cluster_view *view, json_object *document);
void sf_cluster_actions_print(const struct sf_cluster_view *view, struct sf_buf *out);
/* For --job: what happened to it, in words for its owner. */
void sf_cluster_owner_text(const struct sf_cluster_view *view, struct sf_lines *lines);

#endif

/* MetricsFile: the node's jobs and incidents as Prometheus text. */
#ifndef SF_METRICS_H
#define SF_METRICS_H

#include "watch/watch.h"

#define SF_JOB_METRICS 8

/* The samples of one metric must stand together, so each has its own text. */
struct sf_metrics {
	const struct sf_watcher *watcher;
	int64_t jobs;
	struct sf_buf samples[SF_JOB_METRICS];
};

void sf_metrics_free(struct sf_metrics *metrics);
void sf_metrics_add_job(struct sf_metrics *metrics, const struct sf_job *job, const struct sf_findings *findings);
/* Replaces the file, from a child, if its content has changed or is a minute old. */
void sf_metrics_write(const struct sf_metrics *metrics);

#endif

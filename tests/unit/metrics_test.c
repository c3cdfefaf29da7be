/* The samples of one job. The file as a whole is checked with promtool, in the lab. */
#include "tests/unit/support.h"

#include "lib/jobs/pids.h"
#include "watch/metrics.h"

static void assert_enforced(struct sf_step step, const char *sample)
{
	static struct sf_watcher watcher = { .config.metrics_file = "/metrics" };
	const struct sf_job job = { .id = 7,
				    .node = "n1",
				    .limits.mode = SF_CAP_ENFORCE,
				    .meant_mode = SF_CAP_ENFORCE,
				    .steps = { .at = &step, .n = 1 } };
	SF_AUTO(sf_metrics_free) struct sf_metrics metrics = { .watcher = &watcher };
	SF_FREE struct sf_buf text = { 0 };

	sf_metrics_add_job(&metrics, &job, &(struct sf_findings){ 0 });
	for (size_t i = 0; i < SF_JOB_METRICS; i++)
		sf_buf_printf(&text, "%s", sf_buf_text(&metrics.samples[i]));
	assert_has(sf_buf_text(&text), sample);
}

Test(metrics, a_cap_is_enforced_only_once_each_steps_limit_has_been_written)
{
	assert_enforced((struct sf_step){ .counted = true, .limit = 100 }, "cap_mode=\"enforce\"} 1\n");
	assert_enforced((struct sf_step){ .counted = true, .limit = SF_LIMIT_UNWRITTEN }, "cap_mode=\"enforce\"} 0\n");
	assert_enforced((struct sf_step){ .limit = 100 }, "cap_mode=\"enforce\"} 0\n");
}

#include "watch/checks/check.h"

void sf_check_job(const struct sf_check *check, const struct sf_job_reading *reading, struct sf_check_memory *memory,
		  struct sf_check_results *results)
{
	struct sf_check_result result = { .kind = check->kind };
	enum sf_tristate holds = check->of_job(reading, memory, &result);

	sf_results_add(results, &result, holds, &memory->hold, reading->config->finding_hold);
}

void sf_check_pid_limits(const struct sf_job *job, bool peak_is_new, const struct sf_config *config,
			 const struct sf_host *host, const struct sf_findings *findings,
			 struct sf_check_results *results)
{
	const struct sf_check *const checks[] = { &sf_check_limit, &sf_check_node, &sf_check_cap };
	const struct sf_node_reading node = { config, *host, .short_of_pids = SF_UNKNOWN };
	const struct sf_job_reading reading = { &node, job, config, findings, .peak_is_new = peak_is_new };

	for (size_t i = 0; i < SF_LEN(checks); i++)
		sf_check_job(checks[i], &reading, &(struct sf_check_memory){ 0 }, results);
	/* Closing is left to the watcher's rounds. */
	memset(results->over, 0, sizeof(results->over));
}

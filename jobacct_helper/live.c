/* stepfence-jobacct live */
#include "jobacct_helper/daemons.h"
#include "jobacct_helper/jobacct.h"

#include "lib/kernel/cgroup.h"
#include "lib/slurm/slurm.h"

#define SITE_SECONDS 5

/* A shorter time would hold a poll or not by chance. */
static int64_t site_interval(void)
{
	struct sf_config config;
	struct sf_slurm_site site;

	sf_config_load(&config, NULL);
	if (sf_slurm_site(&(struct sf_slurm){ .config = &config, .deadline = sf_now() + SITE_SECONDS }, &site, NULL) <
	    0)
		return 30;
	return site.poll_interval > 0 ? site.poll_interval : 5;
}

/* Prints the step's line, or adds the step to the JSON array if there is one. Returns whether the step still runs. */
static bool show_step(const struct sf_daemon *daemon, struct sf_stepd_usage before, double seconds, bool first,
		      json_object *steps)
{
	struct sf_stepd_usage after = before;
	struct sf_place place;
	char name[64];

	if (!before.threads || !sf_stepd_usage(daemon->pid, &after))
		return false;

	int64_t processes =
		sf_cgroup_locate(daemon->pid, &place, NULL) < 0 ? -1 : sf_cgroup_count_processes(&place, daemon->step);
	double polling = (after.polling - before.polling) / seconds * 100,
	       other = SF_MAX((after.cpu - before.cpu) / seconds * 100 - polling, 0);

	if (!steps) {
		if (first)
			printf("%-24s %10s %14s %12s %10s\n", "STEP", "PROCESSES", "STEPD THREADS", "POLLING CPU",
			       "OTHER CPU");
		SF_SET(name, "%u.%s", daemon->job, sf_step_name(daemon->step).text);
		printf("%-24s %10s %14s %11.2f%% %9.2f%%\n", name, processes >= 0 ? sf_count(processes).text : "-",
		       sf_count(after.threads).text, polling, other);
		return true;
	}

	json_object *step = sf_json_add_object(steps, NULL);

	sf_json_add_int(step, "job_id", daemon->job);
	sf_json_add_text(step, "step", "%s", sf_step_name(daemon->step).text);
	sf_json_add_int(step, "pid", daemon->pid);
	sf_json_add_known(step, "processes", processes);
	sf_json_add_int(step, "threads", after.threads);
	sf_json_add_real(step, "poll_cpu_percent", polling);
	sf_json_add_real(step, "other_cpu_percent", other);
	return true;
}

static int run(const struct sf_call *call)
{
	SF_FREE struct sf_daemons *daemons = malloc(sizeof(*daemons));
	SF_FREE struct sf_stepd_usage *before = calloc(SF_LEN(daemons->at), sizeof(*before));
	SF_JSON result = sf_json_document();
	struct sf_err err = { "no memory" };
	int64_t seconds = 0;

	if (!sf_call_number(call, "seconds", 1, 86400, &seconds))
		return SF_EXIT_USAGE;
	if (!daemons || !before || sf_daemons_find(daemons, &err) < 0)
		return sf_call_fail("%s", err.text);
	seconds = !daemons->n ? 0 : seconds ? seconds : site_interval();
	if (seconds && isatty(STDERR_FILENO))
		fprintf(stderr, "Measuring for %s.\n", sf_span((double)seconds).text);

	double start = sf_now();

	for (size_t i = 0; i < daemons->n; i++)
		sf_stepd_usage(daemons->at[i].pid, &before[i]);
	sf_sleep((double)seconds);

	double elapsed = sf_now() - start;
	json_object *steps = call->json ? sf_json_add_array(result, "steps") : NULL;
	bool any = false;

	sf_json_add_real(result, "seconds", elapsed);
	for (size_t i = 0; i < daemons->n; i++)
		any |= show_step(&daemons->at[i], before[i], elapsed, !any, steps);
	if (call->json)
		puts(sf_json_pretty(result));
	else if (!any)
		puts("No steps run on this node.");
	return SF_EXIT_OK;
}

const struct sf_command sf_jobacct_live = {
	.name = "live",
	.operands = "",
	.summary = "Show what each slurmstepd on this node costs now, as a share of one core.\n"
		   "Sends nothing to slurmstepd. OTHER CPU includes the polls that logins, logouts and sstat cause.",
	.run = run,
	.options = { { "seconds", "N", "how long to measure (default: one poll interval)" } },
};

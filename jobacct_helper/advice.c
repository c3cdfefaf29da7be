/* From the model to thresholds, and to lines for slurm.conf and stepfence.conf. */
#include "jobacct_helper/jobacct.h"

#include "lib/jobs/cap.h"

#include <math.h>

/* Advice aims this far below the budget, beyond the fit's own error, because polls vary, and rare ones find the caches
 * cold. */
#define MARGIN 1.5
#define MOST_BASE 4096

static double budget_ms(double percent, double interval)
{
	return percent / 100 * interval * 1000;
}

static int64_t largest_count(const struct sf_sweep *sweep)
{
	return sweep->at[sweep->n - 1].processes;
}

/* Keeps what the setting says of energy, network and filesystem. */
static void advise_interval(const struct sf_sweep *sweep, double margin, struct sf_analysis *analysis)
{
	double cost = sf_model_cost(&sweep->model, (double)largest_count(sweep)) * margin;
	double interval = ceil(cost / budget_ms(analysis->budget, 1));
	struct sf_sweep_slurm slurm = sweep->slurm;
	SF_FREE struct sf_buf others = { 0 };

	if (interval <= (double)slurm.interval || interval > 65533)
		return;
	for (char *rest = slurm.gather_frequency, *item; (item = strsep(&rest, ","));)
		if (strchr(item, '=') && !strcasestr(item, "task="))
			sf_buf_printf(&others, ",%s", item);

	struct sf_setting_advice *advice = &analysis->advice[analysis->advice_count++];

	advice->file = "slurm.conf";
	SF_SET(advice->lines[0].text, "JobAcctGatherFrequency=task=%.0f%s", interval, sf_buf_text(&others));
	SF_SET(advice->why.text, "A step of %s processes then stays within the budget.",
	       sf_count(largest_count(sweep)).text);
	SF_SET(advice->loses.text, "MaxRSS misses peaks shorter than %.0f s, and OverMemoryKill acts that much later.",
	       interval);
}

/* The plugin counts the cores that Slurm has given a job, and the threads that the hardware has on each. */
static int64_t cpus_of_whole_node(const struct sf_sweep_node *node)
{
	return SF_MAX(node->slurm_cores > 0 && node->cores > 0 ? node->slurm_cores * node->cpus / node->cores :
								 node->cpus,
		      1);
}

static void advise_cap(const struct sf_sweep *sweep, double margin, struct sf_analysis *analysis)
{
	double most = sf_model_count(&sweep->model, analysis->budget_ms / margin);
	int64_t cpus = cpus_of_whole_node(&sweep->node);
	int64_t per_cpu = ((int64_t)most - SF_MIN(SF_MAX((int64_t)most / 2, SF_LEAST_BASE), MOST_BASE)) / cpus;
	int64_t base = SF_MIN((int64_t)most - per_cpu * cpus, MOST_BASE);

	/* No cap that a job can live in could help, or the default one does. */
	if (most < SF_LEAST_BASE || per_cpu >= 512)
		return;

	struct sf_setting_advice *advice = &analysis->advice[analysis->advice_count++];

	advice->file = "stepfence.conf";
	SF_SET(advice->lines[0].text, "PidsBase=%lld", (long long)base);
	SF_SET(advice->lines[1].text, "PidsPerCPU=%lld", (long long)per_cpu);
	SF_SET(advice->why.text, "A job on all %s then holds at most %s%s, within the budget at today's interval.",
	       sf_counted(cpus, "CPU").text, sf_count(base + per_cpu * cpus).text,
	       most > (double)largest_count(sweep) ? " (extrapolated)" : "");
	SF_SET(advice->loses.text,
	       "The cap counts threads too, which cost little to poll. Check it with 'stepfence advise'.");
}

void sf_analyse(const struct sf_sweep *sweep, double budget, struct sf_analysis *analysis)
{
	const double interval = (double)sweep->slurm.interval, margin = MARGIN + sweep->model.worst_error;
	int64_t percent = 1;

	*analysis = (struct sf_analysis){ budget, budget_ms(budget, interval), .grows_with_age = SF_UNKNOWN };
	for (size_t i = 0; i < SF_LEN(analysis->thresholds); i++, percent *= 10) {
		double count = sf_model_count(&sweep->model, budget_ms((double)percent, interval));

		analysis->thresholds[i] = (struct sf_threshold){ percent, (int64_t)count,
								 count < 0 || count > (double)largest_count(sweep) };
	}
	if (sweep->shape == SF_CHURN && sweep->n > 1)
		analysis->grows_with_age =
			sweep->at[sweep->n - 1].min_ms > 1.3 * sweep->at[0].poll_cpu_ms ? SF_YES : SF_NO;
	if (sweep->shape != SF_PROCESSES)
		return;
	advise_interval(sweep, margin, analysis);
	advise_cap(sweep, margin, analysis);
}

/* From the model to thresholds, and to lines for slurm.conf and stepfence.conf. */
#include "jobacct_helper/model.h"

#include <math.h>

/* Advice aims this far below the budget, beyond the fit's own error, because polls vary, and rare ones find the caches
 * cold. */
#define MARGIN 1.5
#define MOST_BASE 4096

struct basis {
	json_object *sweep, *advice;
	struct sf_model model;
	double budget, interval, largest, margin;
};

static double budget_ms(double percent, double interval)
{
	return percent / 100 * interval * 1000;
}

static json_object *add_advice(const struct basis *basis, const char *file)
{
	json_object *item = sf_json_add_object(basis->advice, NULL);

	sf_json_add_text(item, "file", "%s", file);
	sf_json_add_array(item, "lines");
	return item;
}

/* Keeps what the setting says of energy, network and filesystem. */
static void advise_interval(const struct basis *basis)
{
	double cost = sf_model_cost(&basis->model, basis->largest) * basis->margin;
	double interval = ceil(cost / budget_ms(basis->budget, 1));
	SF_FREE char *copy = strdup(sf_json_text(sf_json_get(basis->sweep, "slurm"), "gather_frequency"));
	SF_FREE struct sf_buf others = { 0 };

	if (interval <= basis->interval || interval > 65533)
		return;
	for (char *rest = copy, *item; (item = strsep(&rest, ","));)
		if (strchr(item, '=') && !strcasestr(item, "task="))
			sf_buf_printf(&others, ",%s", item);

	json_object *item = add_advice(basis, "slurm.conf");

	sf_json_add_text(sf_json_get(item, "lines"), NULL, "JobAcctGatherFrequency=task=%.0f%s", interval,
			 sf_buf_text(&others));
	sf_json_add_text(item, "why", "A step of %s processes then stays within the budget.",
			 sf_count((int64_t)basis->largest).text);
	sf_json_add_text(item, "loses",
			 "MaxRSS misses peaks shorter than %.0f s, and OverMemoryKill acts that much later.", interval);
}

static void advise_cap(const struct basis *basis)
{
	double most = sf_model_count(&basis->model, budget_ms(basis->budget, basis->interval) / basis->margin);
	int64_t cpus = SF_MAX(sf_json_int(sf_json_get(basis->sweep, "node"), "cpus"), 1);
	int64_t per_cpu = ((int64_t)most - SF_MIN((int64_t)most / 2, MOST_BASE)) / cpus;
	int64_t base = SF_MIN((int64_t)most - per_cpu * cpus, MOST_BASE);

	/* No cap could help, or the default one does. */
	if (most < 2 || per_cpu >= 512)
		return;

	json_object *item = add_advice(basis, "stepfence.conf");

	sf_json_add_text(sf_json_get(item, "lines"), NULL, "PidsBase=%lld", (long long)base);
	sf_json_add_text(sf_json_get(item, "lines"), NULL, "PidsPerCPU=%lld", (long long)per_cpu);
	sf_json_add_text(item, "why", "A job on all %s then holds at most %s%s, within the budget at today's interval.",
			 sf_counted(cpus, "CPU").text, sf_count(base + per_cpu * cpus).text,
			 most > basis->largest ? " (extrapolated)" : "");
	sf_json_add_text(item, "loses",
			 "The cap counts threads too, which cost little to poll. Check it with 'stepfence advise'.");
}

static void add_thresholds(const struct basis *basis)
{
	json_object *thresholds = sf_json_add_array(basis->sweep, "thresholds");

	for (int percent = 1; percent <= 100; percent *= 10) {
		json_object *threshold = sf_json_add_object(thresholds, NULL);
		double count = sf_model_count(&basis->model, budget_ms(percent, basis->interval));

		sf_json_add_int(threshold, "core_percent", percent);
		sf_json_add_known(threshold, "processes", (int64_t)count);
		sf_json_add_bool(threshold, "extrapolated", count < 0 || count > basis->largest);
	}
}

void sf_model_annotate(json_object *sweep, double budget)
{
	json_object *points = sf_json_get(sweep, "points"), *model = sf_json_add_object(sweep, "model");
	json_object *first = sf_json_at(points, 0), *last = sf_json_at(points, sf_json_length(points) - 1);
	struct basis basis = { .sweep = sweep,
			       .model = sf_model_of(sweep),
			       .budget = budget,
			       .interval = sf_json_real(sf_json_get(sweep, "slurm"), "interval"),
			       .largest = sf_json_real(last, "processes") };

	basis.margin = MARGIN + basis.model.worst_error;
	sf_json_add_real(model, "fixed_ms", basis.model.terms[0]);
	sf_json_add_real(model, "linear_ms", basis.model.terms[1]);
	sf_json_add_real(model, "quadratic_ms", basis.model.terms[2]);
	sf_json_add_real(model, "typical_error_percent", basis.model.typical_error * 100);
	sf_json_add_real(model, "worst_error_percent", basis.model.worst_error * 100);
	sf_json_add_real(sweep, "budget_percent", budget);
	sf_json_add_real(sweep, "budget_ms", budget_ms(budget, basis.interval));
	add_thresholds(&basis);
	basis.advice = sf_json_add_array(sweep, "advice");
	if (sf_json_is(sweep, "shape", "churn") && first != last)
		sf_json_add_bool(sweep, "grows_with_age",
				 sf_json_real(last, "min_ms") > 1.3 * sf_json_real(first, "poll_cpu_ms"));
	if (!sf_json_is(sweep, "shape", "processes"))
		return;
	advise_interval(&basis);
	advise_cap(&basis);
}

/* A sweep as text, JSON, CSV or a picture. */
#include "jobacct_helper/jobacct.h"

bool sf_output_budget(const struct sf_call *call, double *budget)
{
	*budget = 10;
	if (!call->json || !sf_call_option(call, "csv"))
		return sf_call_percent(call, "budget", 100, budget);
	sf_call_misuse(call, "give only one of --json and --csv");
	return false;
}

void sf_print_setup(const char *label, const struct sf_sweep *sweep)
{
	const char *params = sweep->slurm.gather_params;
	int64_t cgroup = sweep->node.cgroup_version;

	sf_print_line("%sSlurm %s, %s%s%s every %lld s, %s, %s", label, sweep->slurm.version, sweep->slurm.gather_type,
		      *params ? " with " : "", params, (long long)sweep->slurm.interval, sweep->slurm.proctrack,
		      !cgroup     ? "no cgroups" :
		      cgroup == 1 ? "cgroup v1" :
				    "cgroup v2");
	sf_print_line("%*s%s: Linux %s, %s, %s, %s", (int)strlen(label), "", sweep->node.host, sweep->node.kernel,
		      sweep->node.cpu_model, sf_counted(sweep->node.cores, "core").text,
		      sf_counted(sweep->node.cpus, "CPU").text);
}

static struct sf_word optional(double ms, const char *absent)
{
	struct sf_word word;

	if (ms >= 0)
		SF_SET(word.text, "%.2f", ms);
	else
		SF_SET(word.text, "%s", absent);
	return word;
}

static void print_csv(const struct sf_sweep *sweep)
{
	puts("processes,poll_cpu_ms,min_ms,max_ms,polls,login_cpu_ms,sstat_ms");
	SF_EACH_POINT(point, sweep)
		printf("%lld,%.3f,%.3f,%.3f,%lld,%s,%s\n", (long long)point->processes, point->poll_cpu_ms,
		       point->min_ms, point->max_ms, (long long)point->polls, optional(point->login_cpu_ms, "").text,
		       optional(point->sstat_ms, "").text);
}

static void print_table(const struct sf_sweep *sweep)
{
	double interval = (double)sweep->slurm.interval;
	bool logins = sweep->shape == SF_SSH;
	bool sstat = sweep->timed_sstat;

	sf_print_line("%10s %12s %21s %10s %13s %9s",
		      logins                     ? "SESSIONS" :
		      sweep->shape == SF_THREADS ? "THREADS" :
						   "PROCESSES",
		      "MS PER POLL", "RANGE", "OF A CORE", logins ? "MS PER LOGIN" : "", sstat ? "SSTAT MS" : "");
	SF_EACH_POINT(point, sweep) {
		char range[64];

		SF_SET(range, "%.1f - %.1f", point->min_ms, point->max_ms);
		sf_print_line("%10s %12.1f %21s %9.2f%% %13s %9s", sf_count(point->processes).text, point->poll_cpu_ms,
			      range, point->poll_cpu_ms / interval / 10, optional(point->login_cpu_ms, "").text,
			      optional(point->sstat_ms, sstat ? "skipped" : "").text);
	}
}

static void print_model(const struct sf_sweep *sweep, const struct sf_analysis *analysis)
{
	const struct sf_model *model = &sweep->model;

	printf("Fit: %.3g + %.3g n + %.3g n^2 ms, off by %.0f%% typically and %.0f%% at worst.\n", model->terms[0],
	       model->terms[1], model->terms[2], model->typical_error * 100, model->worst_error * 100);
	if (sweep->n <= 3)
		puts("With three points or fewer, these error figures are unreliable.");
	for (const struct sf_threshold *one = analysis->thresholds;
	     one < analysis->thresholds + SF_LEN(analysis->thresholds); one++)
		printf("  %3lld%% of a core at n = %s%s\n", (long long)one->core_percent,
		       one->processes >= 0 ? sf_count(one->processes).text : "no count that a node could hold",
		       one->extrapolated ? " (extrapolated)" : "");
	if (analysis->grows_with_age != SF_UNKNOWN)
		puts(analysis->grows_with_age == SF_YES ?
			     "The cost grows with the job's age: this Slurm keeps its records of ended processes." :
			     "The cost does not grow with the job's age, over these counts.");
}

static void print_advice(const struct sf_sweep *sweep, const struct sf_analysis *analysis)
{
	static const char *const choices[] = { "no change is advised.", "this.", "either of these." };

	printf("\nFor a budget of %g%% of a core: %s\n", analysis->budget, choices[analysis->advice_count]);
	for (const struct sf_setting_advice *advice = analysis->advice;
	     advice < analysis->advice + analysis->advice_count; advice++) {
		printf("\n  # In %s. %s\n  # %s\n", advice->file, advice->why.text, advice->loses.text);
		for (size_t i = 0; i < SF_LEN(advice->lines) && advice->lines[i].text[0]; i++)
			printf("  %s\n", advice->lines[i].text);
	}
	if (sweep->slurm.gather_params[0])
		puts("\nTo learn what JobAcctGatherParams costs, sweep with and without it, and use 'compare'.");
}

int sf_output(const struct sf_call *call, json_object *document, double budget)
{
	SF_FREE struct sf_buf plot = { 0 };
	const char *svg = sf_call_option(call, "svg");
	struct sf_analysis analysis;
	struct sf_sweep sweep;

	sf_sweep_from_json(document, &sweep);
	sf_analyse(&sweep, budget, &analysis);
	if (call->json) {
		sf_analysis_to_json(&sweep, &analysis, document);
		puts(sf_json_pretty(document));
	} else if (sf_call_option(call, "csv")) {
		print_csv(&sweep);
	} else {
		sf_print_setup("", &sweep);
		putchar('\n');
		print_table(&sweep);
		sf_plot_terminal(&sweep, &analysis, &plot);
		printf("\n%s\n", sf_buf_text(&plot));
		print_model(&sweep, &analysis);
		if (sweep.shape == SF_PROCESSES)
			print_advice(&sweep, &analysis);
	}
	if (!svg)
		return SF_EXIT_OK;
	plot.length = 0;
	sf_plot_svg(&sweep, &analysis, &plot);

	FILE *file = fopen(svg, "we");
	bool written = file && fputs(sf_buf_text(&plot), file) >= 0;

	return (file && fclose(file) != 0) || !written ? sf_call_fail("cannot write %s: %m", svg) : SF_EXIT_OK;
}

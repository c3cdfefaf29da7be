/* A sweep as text, JSON, CSV or a picture. */
#include "jobacct_helper/jobacct.h"
#include "jobacct_helper/model.h"

bool sf_output_budget(const struct sf_call *call, double *budget)
{
	*budget = 10;
	if (!call->json || !sf_call_option(call, "csv"))
		return sf_call_percent(call, "budget", 100, budget);
	sf_call_misuse(call, "give only one of --json and --csv");
	return false;
}

json_object *sf_sweep_load(const char *path, struct sf_err *err)
{
	SF_JSON sweep = sf_json_load(path, NULL, err);
	json_object *points = sf_json_get(sweep, "points");
	bool sound = sf_json_length(points) >= 1 && sf_json_length(points) <= SF_MOST_POINTS &&
		     sf_json_int(sf_json_get(sweep, "slurm"), "interval") > 0;
	int64_t last = 0;

	SF_JSON_EACH(point, points) {
		sound = sound && sf_json_int(point, "processes") > last && sf_json_real(point, "poll_cpu_ms") > 0;
		last = sf_json_int(point, "processes");
	}
	if (sweep && !sound)
		sf_fail(err,
			"%s is not a sweep: a sweep has an interval, and up to %d points with rising counts and their costs",
			path, SF_MOST_POINTS);
	return sound ? json_object_get(sweep) : NULL;
}

void sf_print_setup(const char *label, json_object *sweep)
{
	json_object *slurm = sf_json_get(sweep, "slurm"), *node = sf_json_get(sweep, "node");
	const char *params = sf_json_text(slurm, "gather_params");
	int64_t cgroup = sf_json_int(node, "cgroup_version");

	sf_print_line("%sSlurm %s, %s%s%s every %lld s, %s, %s", label, sf_json_text(slurm, "version"),
		      sf_json_text(slurm, "gather_type"), *params ? " with " : "", params,
		      (long long)sf_json_int(slurm, "interval"), sf_json_text(slurm, "proctrack"),
		      !cgroup     ? "no cgroups" :
		      cgroup == 1 ? "cgroup v1" :
				    "cgroup v2");
	sf_print_line("%*s%s: Linux %s, %s, %s, %s", (int)strlen(label), "", sf_json_text(node, "host"),
		      sf_json_text(node, "kernel"), sf_json_text(node, "cpu_model"),
		      sf_counted(sf_json_int(node, "cores"), "core").text,
		      sf_counted(sf_json_int(node, "cpus"), "CPU").text);
}

static struct sf_word optional(json_object *point, const char *key, const char *absent)
{
	struct sf_word word;

	if (sf_json_get(point, key))
		SF_SET(word.text, "%.2f", sf_json_real(point, key));
	else
		SF_SET(word.text, "%s", absent);
	return word;
}

static void print_csv(json_object *sweep)
{
	puts("processes,poll_cpu_ms,min_ms,max_ms,polls,login_cpu_ms,sstat_ms");
	SF_JSON_EACH(point, sf_json_get(sweep, "points"))
		printf("%lld,%.3f,%.3f,%.3f,%lld,%s,%s\n", (long long)sf_json_int(point, "processes"),
		       sf_json_real(point, "poll_cpu_ms"), sf_json_real(point, "min_ms"), sf_json_real(point, "max_ms"),
		       (long long)sf_json_int(point, "polls"), optional(point, "login_cpu_ms", "").text,
		       optional(point, "sstat_ms", "").text);
}

static void print_table(json_object *sweep)
{
	json_object *points = sf_json_get(sweep, "points");
	double interval = sf_json_real(sf_json_get(sweep, "slurm"), "interval");
	bool logins = sf_json_is(sweep, "shape", "ssh");
	bool sstat = json_object_object_get_ex(sf_json_at(points, 0), "sstat_ms", NULL);

	sf_print_line("%10s %12s %21s %10s %13s %9s",
		      logins                                ? "SESSIONS" :
		      sf_json_is(sweep, "shape", "threads") ? "THREADS" :
							      "PROCESSES",
		      "MS PER POLL", "RANGE", "OF A CORE", logins ? "MS PER LOGIN" : "", sstat ? "SSTAT MS" : "");
	SF_JSON_EACH(point, points) {
		char range[64];

		SF_SET(range, "%.1f - %.1f", sf_json_real(point, "min_ms"), sf_json_real(point, "max_ms"));
		sf_print_line("%10s %12.1f %21s %9.2f%% %13s %9s", sf_count(sf_json_int(point, "processes")).text,
			      sf_json_real(point, "poll_cpu_ms"), range,
			      sf_json_real(point, "poll_cpu_ms") / interval / 10,
			      optional(point, "login_cpu_ms", "").text,
			      optional(point, "sstat_ms", sstat ? "skipped" : "").text);
	}
}

static void print_model(json_object *sweep)
{
	json_object *model = sf_json_get(sweep, "model");

	printf("Fit: %.3g + %.3g n + %.3g n^2 ms, off by %.0f%% typically and %.0f%% at worst.\n",
	       sf_json_real(model, "fixed_ms"), sf_json_real(model, "linear_ms"), sf_json_real(model, "quadratic_ms"),
	       sf_json_real(model, "typical_error_percent"), sf_json_real(model, "worst_error_percent"));
	if (sf_json_length(sf_json_get(sweep, "points")) <= 3)
		puts("With three points or fewer, these error figures are unreliable.");
	SF_JSON_EACH(threshold, sf_json_get(sweep, "thresholds")) {
		bool reached = sf_json_get(threshold, "processes");

		printf("  %3lld%% of a core at n = %s%s\n", (long long)sf_json_int(threshold, "core_percent"),
		       reached ? sf_count(sf_json_int(threshold, "processes")).text : "no count that a node could hold",
		       sf_json_bool(threshold, "extrapolated") ? " (extrapolated)" : "");
	}
	if (sf_json_get(sweep, "grows_with_age"))
		puts(sf_json_bool(sweep, "grows_with_age") ?
			     "The cost grows with the job's age: this Slurm keeps its records of ended processes." :
			     "The cost does not grow with the job's age, over these counts.");
}

static void print_advice(json_object *sweep)
{
	json_object *advice = sf_json_get(sweep, "advice");

	if (!sf_json_is(sweep, "shape", "processes"))
		return;
	printf("\nFor a budget of %g%% of a core: %s\n", sf_json_real(sweep, "budget_percent"),
	       sf_json_length(advice) > 1 ? "either of these." :
	       sf_json_length(advice)     ? "this." :
					    "no change is advised.");
	SF_JSON_EACH(item, advice) {
		printf("\n  # In %s. %s\n  # %s\n", sf_json_text(item, "file"), sf_json_text(item, "why"),
		       sf_json_text(item, "loses"));
		SF_JSON_EACH(line, sf_json_get(item, "lines"))
			printf("  %s\n", sf_json_text(line, NULL));
	}
	if (*sf_json_text(sf_json_get(sweep, "slurm"), "gather_params"))
		puts("\nTo learn what JobAcctGatherParams costs, sweep with and without it, and use 'compare'.");
}

int sf_output(const struct sf_call *call, json_object *sweep, double budget)
{
	SF_FREE struct sf_buf plot = { 0 };
	const char *svg = sf_call_option(call, "svg");

	sf_model_annotate(sweep, budget);
	if (call->json) {
		puts(sf_json_pretty(sweep));
	} else if (sf_call_option(call, "csv")) {
		print_csv(sweep);
	} else {
		sf_print_setup("", sweep);
		putchar('\n');
		print_table(sweep);
		sf_plot_terminal(sweep, &plot);
		printf("\n%s\n", sf_buf_text(&plot));
		print_model(sweep);
		print_advice(sweep);
	}
	if (!svg)
		return SF_EXIT_OK;
	plot.length = 0;
	sf_plot_svg(sweep, &plot);

	FILE *file = fopen(svg, "we");
	bool written = file && fputs(sf_buf_text(&plot), file) >= 0;

	return (file && fclose(file) != 0) || !written ? sf_call_fail("cannot write %s: %m", svg) : SF_EXIT_OK;
}

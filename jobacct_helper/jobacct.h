/*
 * stepfence-jobacct. "sweep" starts "probe" as a step through srun. The probe holds the processes, watches its own
 * slurmstepd, and sends a line of JSON for each point. The sweep made from those lines is all that the model,
 * the advice and the plots work from, so a saved sweep serves as well as a new one.
 */
#ifndef SF_JOBACCT_H
#define SF_JOBACCT_H

#include "jobacct_helper/model.h"
#include "lib/base/command.h"

extern const struct sf_command sf_jobacct_sweep, sf_jobacct_probe, sf_jobacct_show, sf_jobacct_compare, sf_jobacct_live;

#define SF_MOST_POINTS 32
#define SF_EACH_POINT(point, sweep) \
	for (const struct sf_point *point = (sweep)->at; point < (sweep)->at + (sweep)->n; point++)
/* What an idle process costs in page tables, kernel stack and touched pages, with room to spare. */
#define SF_PROCESS_KB 256
#define SF_THREAD_KB 48
#define SF_SESSION_KB 8192

enum sf_shape { SF_PROCESSES, SF_THREADS, SF_CHURN, SF_SSH };
extern const char *const sf_shape_names[];

struct sf_plan {
	enum sf_shape shape;
	size_t n;
	int64_t counts[SF_MOST_POINTS]; /* rising */
	int64_t polls;
	bool sstat;
};

#define SF_PLAN_OPTIONS                                                                              \
	{ "procs", "N,N,...", "the process counts to measure at (default 250,500,1000,2000,4000)" }, \
		{ "shape", "SHAPE", "processes, threads, churn or ssh (default processes)" },        \
		{ "polls", "N", "how many polls to time at each count (default 5)" },                \
	{                                                                                            \
		"sstat", NULL, "time sstat too, as far as that is safe"                              \
	}

/* Complains and returns false on wrong usage. */
bool sf_plan_read(const struct sf_call *call, struct sf_plan *plan);
/* The most memory that the plan holds at one time. */
int64_t sf_plan_megabytes(const struct sf_plan *plan);
/* Fails, naming the limit, if the plan does not fit where this process runs. */
int sf_plan_check(const struct sf_plan *plan, struct sf_err *err);

#define SF_OUTPUT_OPTIONS                                                                    \
	{ "budget", "PERCENT", "the share of one core that polling may take (default 10)" }, \
		{ "csv", NULL, "print the points as CSV" },                                  \
	{                                                                                    \
		"svg", "FILE", "write a plot as well"                                        \
	}

/* Complains and returns false on wrong usage. */
bool sf_output_budget(const struct sf_call *call, double *budget);
/* Adds model and advice to a sweep's document, and prints it as the options ask. Returns the exit status. */
int sf_output(const struct sf_call *call, json_object *document, double budget);

/* A time that was not measured is -1. */
struct sf_point {
	int64_t processes, polls;
	double poll_cpu_ms, min_ms, max_ms, login_cpu_ms, sstat_ms;
};

struct sf_sweep {
	enum sf_shape shape;
	struct sf_sweep_slurm {
		char version[SF_NAME], gather_type[SF_NAME], gather_params[SF_NAME], gather_frequency[SF_NAME],
			proctrack[SF_NAME];
		int64_t interval;
	} slurm;
	struct sf_sweep_node {
		char host[SF_NAME], kernel[SF_NAME], cpu_model[SF_NAME];
		int64_t cgroup_version, cores, cpus;
		int64_t slurm_cores; /* which slurm.conf can make differ from the hardware's; 0 if not known */
	} node;
	bool timed_sstat;
	struct sf_point at[SF_MOST_POINTS]; /* rising */
	size_t n;
	struct sf_model model;
};

/* What follows from a sweep, for a budget in percent of one core. */
struct sf_analysis {
	double budget, budget_ms;
	struct sf_threshold {
		int64_t core_percent, processes; /* processes is -1 if no node could hold so many */
		bool extrapolated;
	} thresholds[3];
	enum sf_tristate grows_with_age;
	struct sf_setting_advice {
		const char *file;
		struct sf_line lines[2], why, loses;
	} advice[2];
	size_t advice_count;
};

/* document.c */
extern const struct sf_json_field sf_sweep_slurm_fields[];
void sf_sweep_from_json(json_object *document, struct sf_sweep *sweep);
/* Returns the document, for the fields that only it has. */
json_object *sf_sweep_load(const char *path, struct sf_sweep *sweep, struct sf_err *err);
void sf_analysis_to_json(const struct sf_sweep *sweep, const struct sf_analysis *analysis, json_object *document);

void sf_analyse(const struct sf_sweep *sweep, double budget, struct sf_analysis *analysis);
/* "Slurm 24.11, jobacct_gather/linux, every 30 s, ..." */
void sf_print_setup(const char *label, const struct sf_sweep *sweep);
void sf_plot_terminal(const struct sf_sweep *sweep, const struct sf_analysis *analysis, struct sf_buf *out);
void sf_plot_svg(const struct sf_sweep *sweep, const struct sf_analysis *analysis, struct sf_buf *out);

#endif

/*
 * stepfence-jobacct. "sweep" starts "probe" as a step through srun. The probe holds the processes, watches its own
 * slurmstepd, and sends a line of JSON for each point. The document made from those lines is all that the model,
 * the advice and the plots work from, so a saved sweep serves as well as a new one.
 */
#ifndef SF_JOBACCT_H
#define SF_JOBACCT_H

#include "lib/base/command.h"

extern const struct sf_command sf_jobacct_sweep, sf_jobacct_probe, sf_jobacct_show, sf_jobacct_compare, sf_jobacct_live;

#define SF_MOST_POINTS 32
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
/* The most tasks, and the memory, that the plan holds at one time. */
int64_t sf_plan_tasks(const struct sf_plan *plan);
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
/* Adds model and advice to a sweep, and prints it as the options ask. Returns the exit status. */
int sf_output(const struct sf_call *call, json_object *sweep, double budget);
json_object *sf_sweep_load(const char *path, struct sf_err *err);
/* "Slurm 24.11, jobacct_gather/linux, every 30 s, ..." */
void sf_print_setup(const char *label, json_object *sweep);

void sf_plot_terminal(json_object *sweep, struct sf_buf *out);
void sf_plot_svg(json_object *sweep, struct sf_buf *out);

#endif

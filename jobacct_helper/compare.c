/* stepfence-jobacct compare */
#include "jobacct_helper/jobacct.h"

/* A setting is advised only if its slowest poll beats the other's fastest by this much. */
#define CLEAR_GAIN 1.1

struct comparison {
	struct row {
		int64_t processes;
		const struct sf_point *measured[2]; /* or NULL */
		double costs[2];
	} rows[2 * SF_MOST_POINTS];
	size_t n;
	struct sf_lines advice;
};

static void advise_setting(const char *key, const char *cheaper, const char *other, struct sf_lines *advice)
{
	if (strcmp(cheaper, other) != 0)
		sf_lines_add(advice, *cheaper ? "%s=%s" : "# no %s%s", key, cheaper);
}

static void advise(const struct sf_sweep sweeps[2], const struct row *row, struct sf_lines *advice)
{
	if (strcmp(sweeps[0].slurm.version, sweeps[1].slurm.version) != 0 ||
	    strcmp(sweeps[0].slurm.proctrack, sweeps[1].slurm.proctrack) != 0 ||
	    strcmp(sweeps[0].node.cpu_model, sweeps[1].node.cpu_model) != 0)
		return;
	for (int side = 0; side < 2; side++) {
		const struct sf_sweep_slurm *own = &sweeps[side].slurm, *other = &sweeps[!side].slurm;

		if (row->measured[side]->max_ms * CLEAR_GAIN >= row->measured[!side]->min_ms)
			continue;
		advise_setting("JobAcctGatherType", own->gather_type, other->gather_type, advice);
		advise_setting("JobAcctGatherParams", own->gather_params, other->gather_params, advice);
	}
}

static void compare(const struct sf_sweep sweeps[2], struct comparison *result)
{
	const struct row *largest_shared = NULL;

	for (size_t next[2] = { 0, 0 }; next[0] < sweeps[0].n || next[1] < sweeps[1].n;) {
		struct row *row = &result->rows[result->n++];

		row->processes = INT64_MAX;
		for (int side = 0; side < 2; side++)
			if (next[side] < sweeps[side].n)
				row->processes = SF_MIN(row->processes, sweeps[side].at[next[side]].processes);
		for (int side = 0; side < 2; side++) {
			if (next[side] < sweeps[side].n && sweeps[side].at[next[side]].processes == row->processes)
				row->measured[side] = &sweeps[side].at[next[side]++];
			row->costs[side] = row->measured[side] ?
						   row->measured[side]->poll_cpu_ms :
						   sf_model_cost(&sweeps[side].model, (double)row->processes);
		}
		largest_shared = row->measured[0] && row->measured[1] ? row : largest_shared;
	}
	if (largest_shared)
		advise(sweeps, largest_shared, &result->advice);
}

static void print_json(const struct sf_sweep sweeps[2], const struct comparison *result)
{
	SF_JSON document = sf_json_document();
	json_object *points = sf_json_add_array(document, "points"), *advice = sf_json_add_array(document, "advice");

	sf_json_store(sf_json_add_object(document, "a"), sf_sweep_slurm_fields, &sweeps[0].slurm);
	sf_json_store(sf_json_add_object(document, "b"), sf_sweep_slurm_fields, &sweeps[1].slurm);
	for (const struct row *row = result->rows; row < result->rows + result->n; row++) {
		json_object *point = sf_json_add_object(points, NULL);

		sf_json_add_int(point, "processes", row->processes);
		for (int side = 0; side < 2; side++) {
			sf_json_add_real(point, side ? "b_ms" : "a_ms", row->costs[side]);
			sf_json_add_bool(point, side ? "b_fitted" : "a_fitted", !row->measured[side]);
		}
		sf_json_add_real(point, "ratio", row->costs[1] / row->costs[0]);
	}
	SF_EACH(line, result->advice)
		sf_json_add_text(advice, NULL, "%s", line->text);
	puts(sf_json_pretty(document));
}

static void print_text(const struct sf_sweep sweeps[2], const struct comparison *result)
{
	bool fitted = false;

	sf_print_setup("A: ", &sweeps[0]);
	sf_print_setup("B: ", &sweeps[1]);
	printf("\n%10s %12s  %12s  %8s\n", "COUNT", "A, MS", "B, MS", "B / A");
	for (const struct row *row = result->rows; row < result->rows + result->n; row++) {
		printf("%10s %12.1f%c %12.1f%c %8.2f\n", sf_count(row->processes).text, row->costs[0],
		       row->measured[0] ? ' ' : '*', row->costs[1], row->measured[1] ? ' ' : '*',
		       row->costs[1] / row->costs[0]);
		fitted = fitted || !row->measured[0] || !row->measured[1];
	}
	if (fitted)
		puts("* from the fit, not measured");
	if (result->advice.n)
		puts("\nThese slurm.conf settings were cheaper. They also change what Slurm records:");
	SF_EACH(line, result->advice)
		sf_print_line("  %s", line->text);
}

static int run(const struct sf_call *call)
{
	struct sf_sweep sweeps[2];
	struct comparison result = { 0 };
	struct sf_err err;
	SF_JSON first = sf_sweep_load(call->operands[0], &sweeps[0], &err);
	SF_JSON second = first ? sf_sweep_load(call->operands[1], &sweeps[1], &err) : NULL;

	if (!second)
		return sf_call_fail("%s", err.text);
	if (sweeps[0].shape != sweeps[1].shape)
		return sf_call_fail("the sweeps have different shapes: %s and %s", sf_shape_names[sweeps[0].shape],
				    sf_shape_names[sweeps[1].shape]);
	compare(sweeps, &result);
	(call->json ? print_json : print_text)(sweeps, &result);
	free(result.advice.at);
	return SF_EXIT_OK;
}

const struct sf_command sf_jobacct_compare = {
	.name = "compare",
	.operands = "A.json B.json",
	.summary = "Compare two saved sweeps side by side.",
	.least = 2,
	.most = 2,
	.run = run,
};

/* stepfence-jobacct compare */
#include "jobacct_helper/jobacct.h"
#include "jobacct_helper/model.h"

/* A setting is advised only if its slowest poll beats the other's fastest by this much. */
#define CLEAR_GAIN 1.1

static json_object *point_at(json_object *sweep, int64_t count)
{
	SF_JSON_EACH(point, sf_json_get(sweep, "points"))
		if (sf_json_int(point, "processes") == count)
			return point;
	return NULL;
}

/* The smallest count of either sweep above after, or 0. */
static int64_t next_count(json_object *const sweeps[2], int64_t after)
{
	int64_t next = 0;

	for (int side = 0; side < 2; side++)
		SF_JSON_EACH(point, sf_json_get(sweeps[side], "points"))
			if (sf_json_int(point, "processes") > after &&
			    (!next || sf_json_int(point, "processes") < next))
				next = sf_json_int(point, "processes");
	return next;
}

static bool same(json_object *const sweeps[2], const char *part, const char *key)
{
	return sf_json_is(sf_json_get(sweeps[0], part), key, sf_json_text(sf_json_get(sweeps[1], part), key));
}

static void advise(json_object *const sweeps[2], int64_t count, json_object *lines)
{
	static const char *const settings[][2] = { { "gather_type", "JobAcctGatherType" },
						   { "gather_params", "JobAcctGatherParams" } };

	if (!count || !same(sweeps, "slurm", "version") || !same(sweeps, "slurm", "proctrack") ||
	    !same(sweeps, "node", "cpu_model"))
		return;
	for (int side = 0; side < 2; side++) {
		if (sf_json_real(point_at(sweeps[side], count), "max_ms") * CLEAR_GAIN >=
		    sf_json_real(point_at(sweeps[!side], count), "min_ms"))
			continue;
		for (size_t i = 0; i < SF_LEN(settings); i++) {
			const char *value = sf_json_text(sf_json_get(sweeps[side], "slurm"), settings[i][0]);

			if (!same(sweeps, "slurm", settings[i][0]))
				sf_json_add_text(lines, NULL, *value ? "%s=%s" : "# no %s%s", settings[i][1], value);
		}
	}
}

static void fill(json_object *const sweeps[2], json_object *result)
{
	json_object *points = sf_json_add_array(result, "points");
	const struct sf_model models[] = { sf_model_of(sweeps[0]), sf_model_of(sweeps[1]) };
	int64_t largest_shared = 0;

	for (int64_t count = 0; (count = next_count(sweeps, count));) {
		json_object *row = sf_json_add_object(points, NULL),
			    *measured[] = { point_at(sweeps[0], count), point_at(sweeps[1], count) };
		double costs[2];

		sf_json_add_int(row, "processes", count);
		for (int side = 0; side < 2; side++) {
			costs[side] = measured[side] ? sf_json_real(measured[side], "poll_cpu_ms") :
						       sf_model_cost(&models[side], (double)count);
			sf_json_add_real(row, side ? "b_ms" : "a_ms", costs[side]);
			sf_json_add_bool(row, side ? "b_fitted" : "a_fitted", !measured[side]);
		}
		sf_json_add_real(row, "ratio", costs[1] / costs[0]);
		largest_shared = measured[0] && measured[1] ? count : largest_shared;
	}
	advise(sweeps, largest_shared, sf_json_add_array(result, "advice"));
}

static void print(json_object *const sweeps[2], json_object *result)
{
	bool fitted = false;

	sf_print_setup("A: ", sweeps[0]);
	sf_print_setup("B: ", sweeps[1]);
	printf("\n%10s %12s  %12s  %8s\n", "COUNT", "A, MS", "B, MS", "B / A");
	SF_JSON_EACH(row, sf_json_get(result, "points")) {
		printf("%10s %12.1f%c %12.1f%c %8.2f\n", sf_count(sf_json_int(row, "processes")).text,
		       sf_json_real(row, "a_ms"), sf_json_bool(row, "a_fitted") ? '*' : ' ', sf_json_real(row, "b_ms"),
		       sf_json_bool(row, "b_fitted") ? '*' : ' ', sf_json_real(row, "ratio"));
		fitted = fitted || sf_json_bool(row, "a_fitted") || sf_json_bool(row, "b_fitted");
	}
	if (fitted)
		puts("* from the fit, not measured");
	SF_JSON_EACH(line, sf_json_get(result, "advice"))
		printf("%s  %s\n",
		       line_index ? "" :
				    "\nThese slurm.conf settings were cheaper. They also change what Slurm records:\n",
		       sf_json_text(line, NULL));
}

static int run(const struct sf_call *call)
{
	struct sf_err err;
	SF_JSON first = sf_sweep_load(call->operands[0], &err);
	SF_JSON second = first ? sf_sweep_load(call->operands[1], &err) : NULL;
	SF_JSON result = sf_json_document();
	json_object *const sweeps[] = { first, second };

	if (!second)
		return sf_call_fail("%s", err.text);
	if (!sf_json_is(first, "shape", sf_json_text(second, "shape")))
		return sf_call_fail("the sweeps have different shapes: %s and %s", sf_json_text(first, "shape"),
				    sf_json_text(second, "shape"));
	sf_json_add(result, "a", json_object_get(sf_json_get(first, "slurm")));
	sf_json_add(result, "b", json_object_get(sf_json_get(second, "slurm")));
	fill(sweeps, result);
	if (call->json)
		puts(sf_json_pretty(result));
	else
		print(sweeps, result);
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

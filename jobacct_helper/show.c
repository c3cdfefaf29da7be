/* stepfence-jobacct show */
#include "jobacct_helper/jobacct.h"

static int run(const struct sf_call *call)
{
	struct sf_err err;
	double budget;

	if (!sf_output_budget(call, &budget))
		return SF_EXIT_USAGE;

	SF_JSON sweep = sf_sweep_load(call->operands[0], &(struct sf_sweep){ 0 }, &err);

	return sweep ? sf_output(call, sweep, budget) : sf_call_fail("%s", err.text);
}

const struct sf_command sf_jobacct_show = {
	.name = "show",
	.operands = "SWEEP.json",
	.summary = "Show a saved sweep again, with another budget or as a plot.",
	.least = 1,
	.most = 1,
	.run = run,
	.options = { SF_OUTPUT_OPTIONS },
};

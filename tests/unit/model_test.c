#include "tests/unit/support.h"

#include "jobacct_helper/daemons.h"
#include "jobacct_helper/model.h"
#include "lib/slurm/slurm.h"

Test(model, recovers_the_terms_and_inverts)
{
	const double counts[] = { 250, 500, 1000, 2000, 4000 };

	for (int round = 0; round < 200; round++) {
		struct sf_model truth = { { pick(20), 0.001 * (1 + pick(100)), 1e-7 * pick(100) } };
		double costs[5];

		for (size_t i = 0; i < 5; i++)
			costs[i] = sf_model_cost(&truth, counts[i]);

		struct sf_model model = sf_model_fit(counts, costs, 5);

		cr_assert_float_eq(sf_model_cost(&model, 8000) / sf_model_cost(&truth, 8000), 1, 1e-4);
		cr_assert_float_eq(sf_model_count(&model, costs[3]), 2000, 0.5);
	}
}

Test(model, a_flat_cost_never_reaches_the_budget)
{
	struct sf_model model = sf_model_fit((double[]){ 100, 200, 400 }, (double[]){ 2.2, 2.1, 2 }, 3);

	cr_assert(model.terms[1] == 0 && model.terms[2] == 0);
	cr_assert_eq(sf_model_count(&model, 300), -1);
	cr_assert_eq(sf_model_count(&model, 1), 0);
}

Test(model, reads_slurms_titles_and_intervals)
{
	struct sf_daemon daemon;

	cr_assert(sf_daemon_parse_title("slurmstepd: [812.extern stepmgr]", &daemon) && daemon.step == 4294967292U);
	cr_assert(sf_daemon_parse_title("slurmstepd: [812.3+1]", &daemon) && daemon.job == 812 && daemon.step == 3);
	cr_assert_not(sf_daemon_parse_title("/usr/sbin/slurmstepd infinity", &daemon));
	cr_assert_eq(sf_slurm_poll_interval("energy=5,Task=15"), 15);
	cr_assert_eq(sf_slurm_poll_interval("energy=5"), 30);
	cr_assert_eq(sf_slurm_poll_interval("0"), 0);
}

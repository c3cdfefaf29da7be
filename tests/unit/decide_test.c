#include "tests/unit/support.h"

#include "incident/decide.h"

Test(decide, down_needs_every_condition)
{
	const struct sf_facts alone = { .progress = SF_STILL, .job_ended = true, .confirmed = true };
	struct sf_facts facts;

#define WITH(change, choice) \
	facts = alone;       \
	facts.change;        \
	cr_assert_eq(sf_decide(&facts), choice)

	cr_assert_eq(sf_decide(&alone), SF_DOWN);
	WITH(neighbours = true, SF_FOR_NEIGHBOURS);
	WITH(job_ended = false, SF_JOB_RUNS);
	WITH(confirmed = false, SF_IN_DOUBT);
	WITH(progress = SF_MOVING, SF_NOT_STUCK);
	WITH(progress = SF_GONE, SF_NOT_STUCK);
	WITH(progress = SF_UNMEASURED, SF_NOT_STUCK);
	WITH(epilog = true, SF_FOR_EPILOG);
	WITH(node_action = SF_NODE_DRAIN, SF_BY_SETTING);
	WITH(node_action = SF_NODE_NONE, SF_LEAVE);
}

Test(reason, only_slurms_own_words_are_stock)
{
	cr_assert(sf_reason_is_stock("Kill task failed"));
	cr_assert(sf_reason_is_stock("Kill task failed (JobId=812 StepId=batch)"));
	cr_assert(sf_reason_is_stock("Kill task failed : Not responding"));
	cr_assert(sf_reason_is_stock("Job step not running"));
	cr_assert_not(sf_reason_is_stock("Kill task failed, see ticket 7"));
	cr_assert_not(sf_reason_is_stock("Kill task failed (mine now)"));
	cr_assert_not(sf_reason_is_stock("Kill task failed:NFS job=1.0"));
	cr_assert_not(sf_reason_is_stock(""));
}

Test(reason, an_edited_reason_is_no_longer_ours)
{
	cr_assert(sf_reason_is("ours", "ours"));
	cr_assert(sf_reason_is("ours : Not responding", "ours"));
	cr_assert_not(sf_reason_is("ours, do not resume", "ours"));
	cr_assert_not(sf_reason_is("", ""));
}

Test(reason, is_one_ascii_line_that_always_names_the_report)
{
	char what[600], earlier[600], reason[256];
	struct sf_reason_parts parts = { "NFS", "batch", "284 tasks in x on /home", "20261225T031407-812", "", 812 };

	sf_reason_compose(&parts, reason);
	cr_assert_str_eq(reason,
			 "Kill task failed:NFS job=812.batch 284 tasks in x on /home report=20261225T031407-812");
	parts.what = what;
	parts.earlier = earlier;
	for (int round = 0; round < 500; round++) {
		memset(what, 'w', sizeof(what));
		memset(earlier, 'e', sizeof(earlier));
		what[pick(600)] = earlier[1 + pick(599)] = '\0';
		what[599] = earlier[599] = '\0';
		earlier[0] = (char)(1 + pick(255));
		mangle(what);
		sf_reason_compose(&parts, reason);
		assert_has(reason, " report=20261225T031407-812; was: ");
		for (const char *at = reason; *at; at++)
			cr_assert(*at >= ' ' && *at <= '~');
	}
}

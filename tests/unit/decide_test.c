#include "tests/unit/support.h"

#include "lib/fence/decide.h"
#include "lib/incident/spell.h"

Test(decide, down_needs_every_condition)
{
	const struct sf_facts alone = { .progress = SF_PROGRESS_STUCK, .job_ended = true, .confirmed = true };
	struct sf_facts facts;

#define WITH(change, choice) \
	facts = alone;       \
	facts.change;        \
	cr_assert_eq(sf_decide(&facts), choice)

	cr_assert_eq(sf_decide(&alone), SF_DOWN);
	WITH(neighbours = true, SF_FOR_NEIGHBOURS);
	WITH(job_ended = false, SF_JOB_RUNS);
	WITH(confirmed = false, SF_IN_DOUBT);
	WITH(progress = SF_PROGRESS_SLOW, SF_NOT_STUCK);
	WITH(progress = SF_PROGRESS_GONE, SF_NOT_STUCK);
	WITH(progress = SF_PROGRESS_UNMEASURED, SF_NOT_STUCK);
	WITH(epilog = true, SF_FOR_EPILOG);
	WITH(node_action = SF_NODE_ACTION_DRAIN, SF_BY_SETTING);
	WITH(node_action = SF_NODE_ACTION_NONE, SF_LEAVE);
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

static struct sf_spell spell;

static enum sf_standing sees(const char *id, struct sf_fence *fence, bool drain, const char *reason, double now)
{
	struct sf_slurm_node node = { .drain = drain };

	SF_SET(node.reason, "%s", reason);
	return sf_spell_observe(&spell, id, fence, &node, now);
}

static void drains(struct sf_fence *fence, const char *reason)
{
	fence->drained = true;
	SF_SET(fence->reason, "%s", reason);
	SF_SET(spell.reason, "%s", reason);
}

Test(spell, a_later_incident_cannot_hide_the_administrators_reason)
{
	struct sf_fence first = { 0 }, second = { 0 };

	cr_assert_eq(sees("A", &first, false, "stale text", 1), SF_OURS);
	cr_assert(first.earlier_known && !first.earlier[0]);
	drains(&first, "reason of A");
	cr_assert_eq(sees("B", &second, true, "bad DIMM", 2), SF_OURS);
	cr_assert_str_eq(second.earlier, "bad DIMM");
	drains(&second, "reason of B");
	cr_assert_eq(sees("A", &first, true, "reason of B", 3), SF_OVERTAKEN);
	cr_assert_eq(sees("B", &second, true, "Kill task failed", 4), SF_OURS);
	cr_assert_eq(sees("B", &second, false, "reason of B", 5), SF_RESUMED);
}

Test(spell, incidents_share_the_earlier_reason_unless_slurm_may_have_wiped_one_out)
{
	struct sf_fence first = { 0 }, second = { 0 }, third = { 0 };

	sees("A", &first, true, "maintenance", 1);
	drains(&first, "reason of A");
	sees("B", &second, true, "Kill task failed", 10);
	cr_assert(second.earlier_known && strcmp(second.earlier, "maintenance") == 0);
	sees("C", &third, true, "Kill task failed", 500);
	cr_assert_not(third.earlier_known);
}

Test(spell, a_drain_whose_answer_was_missed_counts)
{
	struct sf_fence fence = { 0 };

	sees("A", &fence, false, "", 1);
	drains(&fence, "reason of A");
	fence.drained = false;
	cr_assert_eq(sees("A", &fence, true, "reason of A", 9), SF_OURS);
	cr_assert(fence.drained);
}

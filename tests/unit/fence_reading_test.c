/* What the node's machine makes of one reading of the node. */
#include "tests/unit/fence_support.h"

#define NO_TAKEOVER SF_ENDING_UNDRAINED

TestSuite(node_reading, .init = begin_drained);

/* Without a reason, the node keeps ours. */
static void read_node(const char *reason)
{
	if (reason)
		SF_SET(reading.reason, "%s", reason);
	answer_with_reading();
}

Test(node_reading, whose_the_node_is)
{
	static const struct {
		const char *name, *reason;
		enum sf_seen before;
		enum sf_ending ending;
		bool drain, down, drained, from_copy;
	} cases[] = {
		{ "a first reading", "repair", SF_SEEN_NOTHING, NO_TAKEOVER, .drain = true },
		{ "the earlier reason, still there", "repair", SF_SEEN_OTHERS, NO_TAKEOVER, .drain = true },
		{ "another in its place", "DIMM", SF_SEEN_OTHERS, SF_ENDING_ADMIN_RELABELLED, .drain = true },
		{ "the earlier reason after ours", "repair", SF_SEEN_OURS, SF_ENDING_ADMIN_RELABELLED, .drain = true },
		{ "found silent by slurmctld", "Not responding", SF_SEEN_IN_SERVICE, NO_TAKEOVER, .down = true },
		{ "drained with those words", "Not responding", SF_SEEN_IN_SERVICE, SF_ENDING_ADMIN_RELABELLED,
		  .drain = true },
		{ "downed by someone", "DIMM", SF_SEEN_IN_SERVICE, SF_ENDING_ADMIN_RELABELLED, .down = true },
		{ "in service after our drain", "", SF_SEEN_OUTDATED, SF_ENDING_ADMIN_RESUMED, .drained = true },
		{ "a copy whose drain has arrived since", NULL, SF_SEEN_NOTHING, NO_TAKEOVER, .drain = true,
		  .from_copy = true },
		{ "the same, after a reboot has timed out", NULL, SF_SEEN_NOTHING, NO_TAKEOVER, .down = true,
		  .from_copy = true },
		{ "a copy that has no trace on the node", "repair", SF_SEEN_NOTHING, SF_ENDING_REASON_LOST,
		  .drain = true, .from_copy = true },
	};

	for (size_t i = 0; i < SF_LEN(cases); i++) {
		enum sf_ending ending = NO_TAKEOVER;

		begin_drained();
		SF_SET(fence.drain.earlier, "repair");
		fence.seen.reason = cases[i].before;
		fence.seen.drain = false;
		fence.drain.drained = cases[i].drained;
		fence.from_copy = cases[i].from_copy;
		reading.drain = cases[i].drain;
		reading.down = cases[i].down;
		read_node(cases[i].reason);
		cr_assert_eq(sf_reading_shows_takeover(&t, &ending), cases[i].ending != NO_TAKEOVER, "%s",
			     cases[i].name);
		cr_assert_eq(ending, cases[i].ending, "%s", cases[i].name);
	}
}

Test(node_reading, our_reason_without_the_drain_flag_has_to_be_sent_again)
{
	reading.drain = false;
	reading.down = true;
	read_node(NULL);
	cr_assert_eq(sf_reading_whose_reason(&t), SF_SEEN_OUTDATED);
}

Test(node_reading, an_administrators_down_is_not_taken_for_ours_and_leaves_no_reason_to_pass_for_ours)
{
	fence.calls.unanswered = SF_CHANGE_DOWN;
	reading.down = true;
	read_node("DIMM");
	assert_node_step(TAKEN_OVER);
	cr_assert(!fence.drain.reason[0] && !fence.calls.unanswered);
}

Test(node_reading, the_earlier_reason_of_a_copy_that_does_not_fit_is_not_handed_to_the_next_drain)
{
	fence.from_copy = true;
	SF_SET(fence.drain.earlier, "a repair that may be over");
	read_node("Kill task failed");
	assert_node_step(TAKEN_OVER);
	cr_assert(!fence.drain.earlier[0] && !fence.drain.earlier_known);
}

Test(node_reading, an_earlier_reason_counts_as_known_only_if_it_was_read_whole)
{
	read_node("repair");
	sf_reading_take(&t);
	cr_assert(fence.drain.earlier_known);
	reading.reason_cut = true;
	sf_reading_take(&t);
	cr_assert_not(fence.drain.earlier_known);
	reading.reason_cut = false;
	read_node("");
	sf_reading_take(&t);
	cr_assert_not(fence.drain.earlier_known);
}

Test(node_reading, a_reason_of_slurms_that_is_dated_before_our_own_is_not_trusted)
{
	reading.reason_date = DATE - 500;
	read_node("Kill task failed");
	sf_reading_take(&t);
	cr_assert_not(fence.drain.earlier_known);
}

Test(node_reading, a_free_nodes_old_reason_outlasts_only_an_overwrite_that_came_soon_after_its_reading)
{
	fence.drain.phase = SF_NODE_FREE;
	SF_SET(fence.drain.earlier, "repair");
	reading.reason_date = DATE;
	read_node("Kill task failed");
	sf_reading_take(&t);
	cr_assert_str_eq(fence.drain.earlier, "repair");
	reading.reason_date = DATE + 100;
	sf_reading_take(&t);
	cr_assert_str_empty(fence.drain.earlier);
}

Test(node_reading, a_node_in_service_dates_the_search_of_slurmds_log_and_has_no_down_pending)
{
	fence.down.sent_at = NOW - 5;
	reading.drain = false;
	read_node("");
	sf_reading_take(&t);
	cr_assert(fence.drain.in_service_date == DATE && fence.down.sent_at == 0);
}

Test(node_reading, a_node_that_has_jobs_has_had_no_down)
{
	fence.down.sent_at = NOW - 5;
	reading.empty = false;
	read_node(NULL);
	sf_reading_take(&t);
	cr_assert_eq(fence.down.sent_at, 0);
}

Test(node_reading, failures_are_forgotten_with_the_second_good_reading)
{
	fence.calls.failures = 3;
	fence.calls.retry_at = NOW - 1;
	read_node(NULL);
	sf_reading_take(&t);
	cr_assert_eq(fence.calls.failures, 3);
	sf_reading_take(&t);
	cr_assert_eq(fence.calls.failures, 0);
}

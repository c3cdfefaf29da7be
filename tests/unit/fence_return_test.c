/* Single steps of the node's machine at the end of a drain. */
#include "tests/unit/fence_support.h"

static struct sf_leftovers leftovers;

/* AutoResume is on, the job has long gone, and the node has just been read. */
static void begin(void)
{
	begin_drained();
	config.auto_resume = true;
	clear_incident(incidents, NOW - 60);
	fence.drain.phase = SF_NODE_RETURNING;
	fence.resume.quiet_since = NOW - 60;
	leftovers = (struct sf_leftovers){ 0 };
	t.answers.leftovers = &leftovers;
	t.answers.node = &reading;
	t.answers.slurmd_log = SF_OUTCOME_GOOD;
}

TestSuite(node_return, .init = begin);

static void assert_drain_is_over(enum sf_seen reason)
{
	cr_assert(fence.drain.phase == SF_NODE_FREE && fence.seen.reason == reason);
	cr_assert_str_empty(fence.drain.reason);
}

Test(node_return, a_resume_ends_the_drain)
{
	assert_node_step(RESUME_DUE);
	t.result = SF_CALL_NODE_CHANGED;
	assert_node_step(RESUME_ARRIVED);
	assert_drain_is_over(SF_SEEN_IN_SERVICE);
	cr_assert_not(fence.seen.drain, "the next reading would look like an administrator's resume");
}

Test(node_return, a_resume_counts_although_its_incident_cannot_be_read_afterwards)
{
	fence.drain.found_in_service = true;
	assert_node_step(RESUME_DUE);
	t.incident_count = 0;
	t.steps_waiting = true;
	t.result = SF_CALL_NODE_CHANGED;
	assert_node_step(RESUME_ARRIVED);
	cr_assert_eq(fence.resumed_at[SF_MOST_RESUMES - 1], NOW);
}

Test(node_return, the_earlier_reason_ends_the_drain_even_while_the_node_is_completing)
{
	SF_SET(fence.drain.earlier, "repair");
	reading.completing = true;
	assert_node_step(RESTORE_DUE);
	t.result = SF_CALL_NODE_CHANGED;
	assert_node_step(EARLIER_ARRIVED);
	assert_drain_is_over(SF_SEEN_OTHERS);
}

Test(node_return, a_node_that_never_got_our_reason_is_read_and_left_as_it_is)
{
	fence.seen.reason = SF_SEEN_NOTHING;
	t.answers.node = NULL;
	leave_calls(1);
	assert_node_step(READING_DUE);
	fence.seen.reason = SF_SEEN_OTHERS;
	t.answers.node = &reading;
	assert_node_step(NEVER_DRAINED);
	assert_drain_is_over(SF_SEEN_OTHERS);
}

Test(node_return, the_tag_ok_brings_back_a_timer_that_was_set_on_our_own_drain)
{
	config.auto_resume = false;
	fence.drain.resume_date = fence.seen.date + 600;
	assert_node_step(OK_DUE);
	cr_assert(sf_node_update(&fence).change == SF_SLURM_DRAIN && sf_node_update(&fence).resume_after == 600);
}

Test(node_return, the_tag_ok_brings_back_the_drain_flag_that_a_reboots_time_out_has_taken_off)
{
	config.auto_resume = fence.seen.drain = false;
	assert_node_step(OK_DUE);
	cr_assert_eq(sf_node_update(&fence).change, SF_SLURM_DRAIN);
}

Test(node_return, a_node_that_was_left_with_the_tag_ok_is_not_resumed_by_the_end_of_a_later_hang)
{
	config.auto_resume = false;
	fence.drain.found_in_service = true;
	assert_node_step(OK_DUE);
	t.result = SF_CALL_NODE_CHANGED;
	assert_node_step(OK_ARRIVED);
	cr_assert_not(fence.drain.found_in_service);
}

Test(node_return, an_objection_to_down_is_not_carried_into_the_return_nor_out_of_it)
{
	fence.drain.phase = SF_NODE_DRAINED;
	fence.drain.objection = SF_OBJECTION(JOB_RUNS);
	fence.down.ask_at = NOW;
	assert_node_step(ALL_CLEARED);
	t.result = SF_CALL_FAILED;
	assert_node_step(CALL_FAILED);
	cr_assert_eq(fence.drain.objection.kind, SF_OBJECTION_NONE);

	fence.drain.phase = SF_NODE_WAITING;
	fence.drain.objection = SF_OBJECTION(CHECK_FAILED);
	fence.resume.try_at = NOW + 100;
	add_incident();
	assert_node_step(OPENED_AGAIN);
	cr_assert_eq(fence.drain.objection.kind, SF_OBJECTION_NONE);
}

Test(node_return, a_step_that_has_no_incident_yet_holds_the_return_back)
{
	t.steps_waiting = true;
	assert_node_step(NOTHING);
}

Test(node_return, other_steps_hold_the_resume_back_if_anyones_down_may_have_ended_their_job)
{
	for (int ours = 0; ours < 2; ours++) {
		begin();
		leftovers.other_steps = true;
		fence.down.sent_at = ours ? NOW - 100 : 0;
		fence.seen.down = !ours;
		fence.drain.objection = SF_OBJECTION(JOB_ENDING);
		assert_node_step(JOB_STILL_ENDS);
		cr_assert_eq(fence.resume.quiet_since, 0);
	}
}

Test(node_return, the_leftovers_are_looked_for_once_between_two_calls)
{
	fence.resume.quiet_since = 0;
	assert_node_step(JOB_IS_QUIET);
	assert_node_step(NOTHING);
}

Test(node_return, a_node_that_slurmctld_has_refused_is_not_resumed)
{
	reading.invalid = true;
	assert_node_step(OK_DUE);
	cr_assert_eq(fence.drain.objection.kind, SF_OBJECTION_INVALID);
}

Test(node_return, an_objection_that_stands_ends_the_drain_although_the_reason_is_already_right)
{
	sf_reason_compose(incidents, &fence.drain, &config, true, fence.drain.reason);
	t.answers.slurmd_log = SF_OUTCOME_BAD;
	assert_node_step(OK_DUE);
}

Test(node_return, a_hung_mounts_drain_ends_however_often_the_node_was_resumed)
{
	incidents->hung = fence.drain.found_in_service = true;
	incidents->steps = 0;
	fence.resumed_at[0] = NOW - 100;
	assert_node_step(RESUME_DUE);
}

Test(node_return, neither_the_check_nor_the_resume_goes_ahead_without_its_calls)
{
	leave_calls(0);
	assert_node_step(NOTHING);
	SF_SET(config.resume_check_program, "/check");
	assert_node_step(NOTHING);
}

Test(node_return, each_try_runs_the_check_afresh)
{
	SF_SET(config.resume_check_program, "/check");
	t.answers.checked_through = NOW;
	fence.drain.phase = SF_NODE_WAITING;
	assert_node_step(RETRY_DUE);
	assert_node_step(CHECK_DUE);
}

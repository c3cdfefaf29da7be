/* Single steps of the node's machine: the beginning of a drain, hooks, DOWN, and the copies that outlast a boot. */
#include "tests/unit/fence_support.h"

static struct sf_slurm_site site;

TestSuite(node_machine, .init = begin_drained);

/* Only the reading and the DOWN are left. */
static void have_job_table(void)
{
	fence.down.ask_at = NOW;
	t.answers.neighbours = &neighbours;
	t.answers.site = &site;
	t.answers.jobs = &jobs;
}

static void add_job(struct sf_slurm_job job)
{
	jobs.at[jobs.n++] = job;
}

static void assert_forbidden(enum sf_objection_kind kind)
{
	assert_node_step(SLURM_FORBIDS_DOWN);
	cr_assert_eq(fence.drain.objection.kind, kind);
}

Test(node_machine, a_new_drain_trusts_nothing_that_the_last_one_read)
{
	struct sf_node_drain *drain = &fence.drain;

	drain->phase = SF_NODE_FREE;
	drain->reboot = SF_REBOOT_DONE;
	drain->objection = drain->reboot_objection = SF_OBJECTION(FLAPPING);
	drain->found_in_service = true;
	drain->resume_date = DATE + 60;
	SF_SET(drain->earlier, "repair");
	incidents->opened_at = NOW;
	t.answers.node = &reading;
	assert_node_step(INCIDENT_OPENED);
	cr_assert_geq(drain->revision, DATE);
	cr_assert(drain->reboot == SF_REBOOT_NONE && !drain->objection.kind && !drain->reboot_objection.kind);
	cr_assert(!drain->earlier[0] && !drain->earlier_known && !drain->found_in_service && !drain->resume_date);
	cr_assert(fence.seen.reason == SF_SEEN_NOTHING && !t.answers.node);
}

Test(node_machine, only_a_reason_of_someone_elses_that_was_read_around_the_hook_is_given_back)
{
	t.incident_count = 0;
	fence.drain.phase = SF_NODE_FREE;
	fence.overwrite.awaited = true;
	fence.overwrite.hook_seen_at = NOW;
	fence.seen.reason = SF_SEEN_OTHERS;
	assert_node_step(NOTHING);
	SF_SET(fence.drain.earlier, "repair");
	fence.seen.reason = SF_SEEN_OURS;
	assert_node_step(NOTHING);
	fence.seen.reason = SF_SEEN_OTHERS;
	fence.seen.at = NOW - 60;
	assert_node_step(NOTHING);
	fence.seen.at = NOW - 1;
	assert_node_step(OTHERS_REASON_AT_RISK);

	/* Another hook's overwrite is about to come. */
	fence.seen.reason = SF_SEEN_SLURMS;
	assert_node_step(NOTHING);
	t.incident_count = 1;
	incidents->opened_at = NOW;
	fence.calls.unanswered = SF_CHANGE_EARLIER;
	assert_node_step(READING_DUE);
	fence.calls.unanswered = SF_CHANGE_NONE;
	assert_node_step(INCIDENT_FOLLOWS);
}

Test(node_machine, nothing_is_given_back_once_the_node_has_been_seen_in_service)
{
	t.incident_count = 0;
	fence.drain.phase = SF_NODE_GIVING_BACK;
	fence.seen.reason = SF_SEEN_SLURMS;
	assert_node_step(OTHERS_REASON_SAFE);
}

Test(node_machine, a_drain_begins_before_a_hooks_last_reading_so_that_the_reading_can_show_a_takeover)
{
	fence.drain.phase = SF_NODE_FREE;
	fence.seen.at = NOW - 30;
	t.hook_is_ending = true;
	assert_node_step(INCIDENT_FOLLOWS);
}

Test(node_machine, a_hook_that_is_ending_only_reads_and_the_watcher_reads_for_it_only_after_its_pause)
{
	t.hook_is_ending = t.in_hook = true;
	assert_node_step(NOTHING);
	t.in_hook = false;
	assert_node_step(NEIGHBOURS_UNKNOWN);

	begin_downed();
	t.hook_is_ending = true;
	fence.seen.at = NOW - 5;
	fence.calls.retry_at = NOW + 5;
	assert_node_step(NOTHING);
}

Test(node_machine, a_drain_without_incidents_is_dropped_unless_one_is_on_its_way)
{
	t.incident_count = 0;
	t.steps_waiting = true;
	fence.calls.unanswered = SF_CHANGE_REASON;
	assert_node_step(NOTHING);
	t.steps_waiting = false;
	assert_node_step(NO_WORK);
	cr_assert(!fence.drain.reason[0] && !fence.calls.unanswered);
}

Test(node_machine, the_reason_is_renewed_at_once_if_no_overwrite_is_awaited)
{
	begin_downed();
	fence.overwrite.hook_seen_at = NOW - 1;
	fence.seen.reason = SF_SEEN_SLURMS;
	assert_node_step(READING_DUE);
}

Test(node_machine, the_reason_that_is_on_the_node_stays_ours_while_its_successors_get_lost)
{
	begin_downed();
	SF_SET(fence.drain.previous, "%s", reading.reason);
	SF_SET(fence.drain.reason, "Kill task failed:FS never arrived");
	reading.drain_lapsed = true;
	t.answers.node = &reading;
	assert_node_step(REASON_DUE);
	cr_assert_str_eq(fence.drain.previous, reading.reason);

	/* After a reboot's time-out, the node has the current reason without DRAIN. */
	begin_downed();
	reading.drain = fence.seen.drain = false;
	reading.drain_lapsed = true;
	fence.seen.reason = SF_SEEN_OUTDATED;
	t.answers.node = &reading;
	assert_node_step(REASON_DUE);
	cr_assert_str_eq(fence.drain.previous, reading.reason);
	t.result = SF_CALL_NODE_CHANGED;
	assert_node_step(REASON_ARRIVED);
	cr_assert(fence.seen.drain);
}

Test(node_machine, a_down_that_waits_for_its_sample_is_not_robbed_of_its_calls_by_a_recheck)
{
	fence.down.ask_at = fence.calls.recheck_at = fence.sample_wanted_at = NOW;
	fence.calls.ration.earned_at = NOW - 300;
	incidents->sampled_at = NOW - 60;
	t.answers.neighbours = &neighbours;
	assert_node_step(NOTHING);
}

Test(node_machine, a_sample_may_age_while_slurmctld_is_asked_but_not_for_a_minute)
{
	have_job_table();
	t.answers.jobs = NULL;
	incidents->sampled_at = NOW - 20;
	assert_node_step(JOBS_UNKNOWN);
	t.answers.jobs = &jobs;
	incidents->sampled_at = NOW - 60;
	assert_node_step(SAMPLE_STALE);
}

Test(node_machine, a_job_with_only_a_hung_mounts_or_a_cleared_incident_is_a_neighbour)
{
	for (int hung = 0; hung < 2; hung++) {
		begin_drained();
		have_job_table();
		add_incident()->hung = hung;
		if (!hung)
			clear_incident(&incidents[1], NOW);
		add_job((struct sf_slurm_job){ .id = 2, .listed = true, .completing = true });
		assert_forbidden(SF_OBJECTION_SLURM_JOBS);
	}
}

Test(node_machine, a_component_that_has_failed_elsewhere_forbids_down_while_its_own_job_runs)
{
	have_job_table();
	add_job((struct sf_slurm_job){ .id = 11, .het_id = 10, .node_failed = true });
	add_job((struct sf_slurm_job){ .id = 20, .het_id = 20, .active = true });
	assert_node_step(READING_DUE);
	add_job((struct sf_slurm_job){ .id = 10, .het_id = 10, .active = true });
	assert_forbidden(SF_OBJECTION_HET_JOB);
	cr_assert(!t.answers.jobs && !t.answers.site, "the next try would rest on this table");
}

Test(node_machine, a_reboot_that_has_been_issued_forbids_down_and_the_rechecks_go_on)
{
	have_job_table();
	reading.reboot_issued = true;
	answer_with_reading();
	assert_node_step(WAS_READ);
	assert_forbidden(SF_OBJECTION_REBOOT_PENDING);
	cr_assert_eq(fence.calls.recheck_at, NOW + 300);

	/* The first reading that allows DOWN has the table read again, whatever it was made for. */
	reading.reboot_issued = false;
	answer_with_reading();
	assert_node_step(WAS_READ);
	assert_node_step(SITE_UNKNOWN);
}

Test(node_machine, down_leaves_two_calls_for_the_return)
{
	have_job_table();
	leave_calls(3);
	assert_node_step(NOTHING);
	t.answers.node = &reading;
	leave_calls(2);
	assert_node_step(NOTHING);
	leave_calls(3);
	assert_node_step(DOWN_DUE);
}

Test(node_machine, the_table_is_read_again_after_a_failure_and_after_a_local_objection)
{
	have_job_table();
	t.result = SF_CALL_FAILED;
	assert_node_step(CALL_FAILED);
	cr_assert(!t.answers.jobs && !t.answers.site);

	have_job_table();
	fence.drain.objection = SF_OBJECTION(NOT_STUCK);
	assert_node_step(HOST_ALLOWS_DOWN);
	cr_assert(!t.answers.jobs && !t.answers.site);
}

Test(node_machine, down_notes_the_end_of_the_stuck_job_only_while_that_job_is_completing)
{
	have_job_table();
	t.answers.node = &reading;
	fence.drain.objection = SF_OBJECTION(NO_ANSWER);
	add_job((struct sf_slurm_job){ .id = 1, .end_date = DATE + 3600 });
	add_job((struct sf_slurm_job){ .id = 7, .completing = true, .end_date = DATE });
	assert_node_step(DOWN_DUE);
	cr_assert_eq(fence.drain.ended_job, 0);
	t.result = SF_CALL_NODE_CHANGED;
	assert_node_step(DOWN_ARRIVED);
	cr_assert_eq(fence.drain.objection.kind, SF_OBJECTION_NONE);
}

Test(node_machine, a_new_incident_asks_for_another_down_only_if_it_is_stuck_and_slurm_has_lifted_the_first)
{
	begin_downed();
	incidents->opened_at = NOW - 5;
	assert_node_step(NOTHING);
	reading.down = false;
	incidents->progress = SF_PROGRESS_SLOW;
	answer_with_reading();
	assert_node_step(WAS_READ);
	assert_node_step(NOTHING);
	incidents->progress = SF_PROGRESS_STUCK;
	assert_node_step(DOWN_WAS_LIFTED);
	t.answers.neighbours = &neighbours;
	assert_node_step(HOST_ALLOWS_DOWN);
}

Test(node_machine, a_list_of_neighbours_has_each_job_once_and_does_not_overflow)
{
	for (uint32_t job = 0; job < 600; job++)
		sf_neighbours_add(&neighbours, job / 2);
	cr_assert(neighbours.n == SF_LEN(neighbours.jobs) && neighbours.jobs[255] == 255);
}

Test(node_machine, down_rests_on_the_newest_sample)
{
	add_incident()->sampled_at = NOW - 60;
	sf_turn_sum_up(&t);
	cr_assert_eq(t.all.stuck, &incidents[0]);
}

Test(node_machine, the_last_incident_to_go_is_the_one_in_the_reason_if_all_went_at_once)
{
	add_incident();
	add_incident();
	sf_turn_sum_up(&t);
	cr_assert_null(t.all.last_gone);
	for (int i = 0; i < 3; i++)
		clear_incident(&incidents[i], NOW - 10);
	sf_reason_compose(&incidents[1], &fence.drain, &config, false, fence.drain.reason);
	sf_turn_sum_up(&t);
	cr_assert_eq(t.all.last_gone, &incidents[1]);
	incidents[2].gone_at = NOW;
	sf_turn_sum_up(&t);
	cr_assert_eq(t.all.last_gone, &incidents[2]);
}

Test(node_machine, no_change_rests_on_a_reading_that_is_over_ten_seconds_old)
{
	fence.drain.phase = SF_NODE_DRAINING;
	t.answers.node = &reading;
	t.now += 10;
	assert_node_step(READING_DUE);
}

static const struct sf_node_fence *rebuilt_from(struct sf_node_drain copy)
{
	fence = (struct sf_node_fence){ .drain.revision = 5 };
	sf_node_take_copy(&fence, incidents, &copy);
	return fence.from_copy ? &fence : NULL;
}

Test(node_machine, a_lost_record_is_rebuilt_only_from_a_current_copy_of_a_drain_that_goes_on)
{
	const struct sf_node_drain drained = { 5, SF_NODE_DRAINED, SF_REBOOT_ACCEPTED, .drained = true };

	cr_assert(rebuilt_from(drained));
	cr_assert(fence.drain.phase == SF_NODE_DRAINED && fence.drain.reboot == SF_REBOOT_ACCEPTED);
	cr_assert(fence.seen.at == incidents->opened_at && fence.seen.drain && fence.seen.reason == SF_SEEN_OURS);
	cr_assert_eq(fence.drain.objection.kind, SF_OBJECTION_COLLECTING, "DOWN would never be considered");

	cr_assert_not(rebuilt_from((struct sf_node_drain){ 4, SF_NODE_DRAINED }));
	cr_assert_not(rebuilt_from((struct sf_node_drain){ 5, SF_NODE_FREE }));
	incidents->admin_took_over = true;
	cr_assert_not(rebuilt_from(drained));
	incidents->admin_took_over = false;
	incidents->phase = SF_INCIDENT_CLOSED;
	cr_assert_not(rebuilt_from(drained));
}

Test(node_machine, a_rebuilt_record_neither_downs_again_nor_gives_up_a_reboot_at_once)
{
	rebuilt_from((struct sf_node_drain){ 5, SF_NODE_DRAINED, .drained = true, .downed = true });
	sf_turn_sum_up(&t);
	cr_assert(fence.seen.down && fence.reboot.since == NOW);
	fence.seen.down = false;
	cr_assert_eq(sf_down_decide(&t), SF_NODE_NOTHING);
	rebuilt_from((struct sf_node_drain){ 5, SF_NODE_DRAINED, .drained = true });
	cr_assert_eq(fence.down.sent_at, 0);
}

Test(node_machine, a_rebuilt_record_drains_again_unless_the_copy_was_drained_and_at_rest)
{
	cr_assert_eq(rebuilt_from((struct sf_node_drain){ 5, SF_NODE_RETURNING, .drained = true })->drain.phase,
		     SF_NODE_DRAINING);
	cr_assert_eq(rebuilt_from((struct sf_node_drain){ 5, SF_NODE_DRAINING })->seen.reason, SF_SEEN_NOTHING);
	cr_assert_eq(rebuilt_from((struct sf_node_drain){ 5, SF_NODE_DRAINED })->drain.phase, SF_NODE_DRAINING);
	/* After a boot, even an incident that has no drain yet must not be taken for a new one. */
	incidents->opened_at = 0;
	cr_assert_eq(rebuilt_from((struct sf_node_drain){ 5, SF_NODE_DRAINED, .drained = true })->reboot.since, 0,
		     "a time from the boot before");
	cr_assert_eq(rebuilt_from((struct sf_node_drain){ 5, SF_NODE_FREE })->drain.phase, SF_NODE_DRAINING);
}

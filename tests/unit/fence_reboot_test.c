/* Single steps of the reboot's machine. */
#include "tests/unit/fence_support.h"

static struct sf_cluster_count cluster = { 100, 0 };

/* No brake holds. */
static void begin_in(enum sf_reboot_phase phase)
{
	begin_downed();
	sf_config_set(&config, "RebootCauses", "localfs", SF_FROM_FILE, NULL);
	fence.drain.reboot = phase;
	fence.reboot.since = NOW - 5;
	t.answers.neighbours = &neighbours;
}

static void assert_ends(enum sf_reboot_event event, enum sf_objection_kind kind)
{
	sf_turn_sum_up(&t);
	cr_assert_eq(sf_reboot_step(&t).event, (int)event);
	cr_assert_eq(fence.drain.reboot_objection.kind, kind);
}

Test(reboot_machine, a_brake_ends_a_plan_even_if_the_report_has_named_it_before)
{
	begin_in(SF_REBOOT_PLANNED);
	incidents->servers = SF_SERVER_UNKNOWN;
	fence.drain.reboot_objection = SF_OBJECTION(SERVER_UNKNOWN);
	assert_ends(SF_REBOOT_BRAKE_HOLDS, SF_OBJECTION_SERVER_UNKNOWN);
}

Test(reboot_machine, only_a_client_that_is_at_fault_is_rebooted)
{
	static const enum sf_server_answer others[] = { SF_SERVER_RECOVERING, SF_SERVER_ANSWERING, SF_SERVER_WORKING };

	for (size_t i = 0; i < SF_LEN(others); i++) {
		begin_in(SF_REBOOT_SCHEDULED);
		incidents->servers = others[i];
		assert_ends(SF_REBOOT_BRAKE_HOLDS, SF_OBJECTION_SERVER_BEHIND);
	}
}

Test(reboot_machine, any_open_incident_can_be_a_brake_and_a_cleared_one_cannot)
{
	begin_in(SF_REBOOT_NONE);
	add_incident()->users_place = true;
	assert_ends(SF_REBOOT_BRAKE_HOLDS, SF_OBJECTION_USERS_MOUNT);
	incidents[1].users_place = false;
	incidents[1].progress = SF_PROGRESS_SLOW;
	assert_ends(SF_REBOOT_BRAKE_HOLDS, SF_OBJECTION_NOT_STUCK);
	clear_incident(&incidents[1], NOW);
	assert_ends(SF_REBOOT_BRAKES_RELEASED, SF_OBJECTION_LIMITS_UNCHECKED);
}

Test(reboot_machine, a_hung_mount_needs_no_place_in_reboot_causes_and_is_no_reason_for_a_reboot_by_itself)
{
	begin_in(SF_REBOOT_NONE);
	add_incident()->hung = true;
	incidents[1].cause = sf_cause_named("block");
	assert_reboot_step(BRAKES_RELEASED);
	clear_incident(incidents, NOW);
	assert_ends(SF_REBOOT_BRAKE_HOLDS, SF_OBJECTION_NOT_DOWNED);
}

Test(reboot_machine, node_action_drain_stops_the_reboot_of_a_node_that_was_downed_before)
{
	begin_in(SF_REBOOT_SCHEDULED);
	config.node_action = SF_NODE_ACTION_DRAIN;
	assert_ends(SF_REBOOT_BRAKE_HOLDS, SF_OBJECTION_NOT_DOWNED);
}

Test(reboot_machine, a_node_that_is_about_to_be_downed_gets_no_word_about_a_reboot)
{
	begin_in(SF_REBOOT_NONE);
	fence.drain.downed = false;
	assert_reboot_step(NOTHING);
}

Test(reboot_machine, it_stands_still_while_the_nodes_machine_is_busy_and_after_its_one_reboot)
{
	begin_in(SF_REBOOT_SCHEDULED);
	fence.drain.phase = SF_NODE_DRAINING;
	assert_reboot_step(NOTHING);
	begin_in(SF_REBOOT_SCHEDULED);
	fence.calls.unanswered = SF_CHANGE_REASON;
	assert_reboot_step(NOTHING);
	begin_in(SF_REBOOT_CHECKING);
	t.steps_waiting = true;
	assert_reboot_step(NOTHING);
	begin_in(SF_REBOOT_FAILED);
	assert_reboot_step(NOTHING);
}

Test(reboot_machine, a_try_needs_the_watcher_our_reason_and_its_calls)
{
	begin_in(SF_REBOOT_SCHEDULED);
	t.in_hook = true;
	assert_reboot_step(NOTHING);
	begin_in(SF_REBOOT_CHECKING);
	fence.seen.reason = SF_SEEN_SLURMS;
	assert_reboot_step(NOTHING);

	begin_in(SF_REBOOT_CHECKING);
	t.answers.host = SF_OUTCOME_GOOD;
	leave_calls(4);
	assert_reboot_step(NOTHING);
	t.answers.cluster = &cluster;
	assert_reboot_step(CHECKS_PASSED);
	leave_calls(3);
	assert_reboot_step(NOTHING);
}

Test(reboot_machine, a_try_waits_for_no_sample_of_a_hung_mount_or_a_cleared_job)
{
	begin_in(SF_REBOOT_CHECKING);
	add_incident()->hung = true;
	clear_incident(add_incident(), NOW);
	incidents[1].sampled_at = incidents[2].sampled_at = NOW - 100;
	assert_reboot_step(HOST_UNCHECKED);
}

Test(reboot_machine, an_old_sample_or_a_neighbour_ends_the_try)
{
	begin_in(SF_REBOOT_CHECKING);
	t.now += 61;
	assert_ends(SF_REBOOT_TRY_ENDED, SF_OBJECTION_TRY_EXPIRED);
	begin_in(SF_REBOOT_CHECKING);
	sf_neighbours_add(&neighbours, 7);
	assert_ends(SF_REBOOT_TRY_ENDED, SF_OBJECTION_LOCAL_JOBS);
	begin_in(SF_REBOOT_CHECKING);
	neighbours.unknown = true;
	assert_ends(SF_REBOOT_TRY_ENDED, SF_OBJECTION_LOCAL_JOBS);
}

Test(reboot_machine, a_hook_or_a_new_incident_ends_the_plan)
{
	begin_in(SF_REBOOT_PLANNED);
	t.hook_running = true;
	assert_ends(SF_REBOOT_TRY_ENDED, SF_OBJECTION_INCIDENTS_CHANGED);
	begin_in(SF_REBOOT_PLANNED);
	config.reboot_after = 0;
	add_incident()->opened_at = NOW - 1;
	assert_ends(SF_REBOOT_TRY_ENDED, SF_OBJECTION_INCIDENTS_CHANGED);
}

Test(reboot_machine, the_request_waits_for_its_record_but_for_no_cleared_incidents_copy)
{
	begin_in(SF_REBOOT_PLANNED);
	clear_incident(add_incident(), NOW);
	incidents[1].drain_revision = -1;
	t.answers.node = &reading;
	assert_reboot_step(RECORD_DUE);
	t.answers.record = SF_OUTCOME_BAD;
	assert_ends(SF_REBOOT_TRY_ENDED, SF_OBJECTION_HOST_UNFIT);
}

Test(reboot_machine, the_last_reading_can_still_end_the_plan)
{
	for (int powering_down = 0; powering_down < 2; powering_down++) {
		begin_in(SF_REBOOT_PLANNED);
		t.answers.record = SF_OUTCOME_GOOD;
		t.answers.node = &reading;
		reading.powering_down = powering_down;
		fence.seen.reason = powering_down ? SF_SEEN_OURS : SF_SEEN_SLURMS;
		assert_ends(SF_REBOOT_TRY_ENDED,
			    powering_down ? SF_OBJECTION_POWER_DOWN_PENDING : SF_OBJECTION_INCIDENTS_CHANGED);
	}
}

Test(reboot_machine, a_request_that_is_only_queued_has_arrived_and_one_that_vanishes_was_cancelled)
{
	begin_in(SF_REBOOT_SENT);
	t.answers.node = &reading;
	reading.reboot_requested = true;
	assert_reboot_step(REQUEST_ARRIVED);
	reading.reboot_requested = false;
	assert_ends(SF_REBOOT_HAS_NOT_COME, SF_OBJECTION_REBOOT_CANCELLED);
}

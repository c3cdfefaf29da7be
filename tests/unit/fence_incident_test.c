/* Single steps of the incident's machine. */
#include "tests/unit/fence_support.h"

static struct sf_incident_state *const incident = incidents;
static struct sf_node_drain copy;
static struct sf_incident_turn step;

static void begin(void)
{
	begin_drained();
	copy = fence.drain;
	step = (struct sf_incident_turn){ incident,       &copy, &fence, &config, NOW, DATE, .time_to_collect = true,
					  .counted = true };
}

TestSuite(incident_machine, .init = begin);

#define assert_step(name) cr_assert_eq(sf_incident_step(&step, SF_INCIDENT_NOTHING).event, SF_INCIDENT_##name)

Test(incident_machine, a_takeover_outlasts_the_nodes_record_and_spares_an_incident_that_was_done)
{
	incident->admin_took_over = true;
	cr_assert(sf_incident_is_taken_over(incident, &fence));

	incident->admin_took_over = false;
	fence.takeover.through = NOW;
	clear_incident(incident, NOW - 50);
	fence.closing.through = NOW - 40;
	cr_assert_not(sf_incident_is_taken_over(incident, &fence));
}

Test(incident_machine, an_incident_that_was_taken_over_does_not_claim_the_end_of_a_later_drain)
{
	incident->admin_took_over = true;
	clear_incident(incident, NOW - 50);
	fence.closing.through = NOW;
	assert_step(ENDED_ALONE);
}

Test(incident_machine, a_drain_that_is_over_is_not_copied)
{
	fence.drain.phase = SF_NODE_FREE;
	fence.drain.revision++;
	assert_step(NOTHING);
}

Test(incident_machine, the_next_drain_is_not_copied_into_an_incident_of_the_last)
{
	clear_incident(incident, NOW - 50);
	fence.closing.through = NOW - 40;
	SF_SET(fence.drain.earlier, "the next drain's");
	assert_step(DRAIN_ENDED);
	cr_assert_str_empty(copy.earlier);
}

Test(incident_machine, a_collection_waits_for_time_and_for_its_pause)
{
	sf_incident_step(&step, SF_INCIDENT_STEP_STUCK);
	cr_assert(incident->phase == SF_INCIDENT_OPENED && incident->unpublished);
	incident->unpublished = step.time_to_collect = false;
	assert_step(NOTHING);
	step.time_to_collect = true;
	assert_step(COLLECTION_DUE);
	/* Its result was not saved. */
	assert_step(NOTHING);
	step.now += 2;
	assert_step(COLLECTION_DUE);
}

Test(incident_machine, a_retake_is_numbered_as_a_capture_of_its_own)
{
	incident->retakes = 1;
	step.now += 3;
	assert_step(RETAKE_DUE);
	cr_assert_eq(incident->captures, 2);
}

Test(incident_machine, a_hook_leaves_counting_and_sampling_to_the_watcher)
{
	step.in_hook = true;
	step.counted = false;
	step.now += 400;
	incident->retakes = 1;
	assert_step(NOTHING);
}

Test(incident_machine, the_watcher_leaves_the_first_message_to_a_hook_that_runs)
{
	incident->told_opened = false;
	step.hook_running = true;
	assert_step(NOTHING);
	step.in_hook = true;
	assert_step(MESSAGE_DUE);
}

Test(incident_machine, an_incident_that_clears_untold_is_logged_first)
{
	incident->told_opened = incident->logged = false;
	sf_incident_step(&step, SF_INCIDENT_NO_TASK_LEFT);
	cr_assert_eq(incident->progress, SF_PROGRESS_GONE);
	step.phase_is_new = false;
	assert_step(LOG_DUE);
}

Test(incident_machine, a_closed_incident_does_not_wait_for_the_return_of_the_next_drain)
{
	clear_incident(incident, NOW);
	incident->phase = SF_INCIDENT_CLOSED;
	fence.drain.phase = SF_NODE_RETURNING;
	assert_step(MESSAGE_DUE);
}

Test(incident_machine, the_message_of_a_failed_reboot_does_not_delay_the_next)
{
	copy.reboot = SF_REBOOT_FAILED;
	assert_step(REBOOT_FAILURE_UNTOLD);
	sf_incident_step(&step, SF_INCIDENT_REBOOT_FAILURE_TOLD);
	clear_incident(incident, NOW);
	assert_step(MESSAGE_DUE);
}

Test(incident_machine, leaving_the_node_to_slurm_is_decided_once_and_published)
{
	config.node_action = SF_NODE_ACTION_NONE;
	incident->action = SF_ACTION_PENDING;
	assert_step(LEFT_TO_SLURM);
	assert_step(PUBLICATION_DUE);
}

static const char *reason_after_change(void)
{
	fence.drain.revision++;
	assert_step(DRAIN_CHANGED);
	return incident->reason;
}

Test(incident_machine, each_report_has_a_reason_about_its_own_job)
{
	add_incident();
	set_our_reason();
	cr_assert(strstr(reason_after_change(), ":FS job=1.0 "));
	clear_incident(incident, NOW);
	cr_assert(strstr(reason_after_change(), ":OK job=1.0 "));
}

Test(incident_machine, a_cleared_report_has_the_very_reason_that_the_node_got)
{
	clear_incident(incident, NOW);
	sf_reason_compose(incident, &fence.drain, &config, true, fence.drain.reason);
	cr_assert_str_eq(reason_after_change(), fence.drain.reason);
}

Test(incident_machine, new_evidence_rewrites_the_reason_unless_the_node_has_none_of_ours)
{
	SF_SET(incident->brief, "2 tasks in io_schedule");
	sf_incident_step(&step, SF_INCIDENT_COLLECTED);
	cr_assert(strstr(incident->reason, " 2 tasks "));

	SF_SET(incident->brief, "3 tasks in io_schedule");
	incident->admin_took_over = true;
	sf_incident_step(&step, SF_INCIDENT_COLLECTED);
	incident->admin_took_over = false;
	copy.reason[0] = '\0';
	sf_incident_step(&step, SF_INCIDENT_COLLECTED);
	cr_assert(strstr(incident->reason, " 2 tasks "));
}

Test(incident_machine, the_time_of_the_kill_is_set_once)
{
	incident->killed = incident->opened - 90;
	fence.drain.ended_job = 1;
	fence.drain.ended_date = incident->opened - 30;
	reason_after_change();
	cr_assert_eq(incident->killed, incident->opened - 90);
}

Test(incident_machine, a_hung_mount_is_sampled_every_20_seconds_whatever_its_threads_do)
{
	static const enum sf_progress results[] = { SF_PROGRESS_STUCK, SF_PROGRESS_UNMEASURED };

	incident->hung = true;
	for (size_t i = 0; i < SF_LEN(results); i++) {
		step.progress = results[i];
		sf_incident_step(&step, SF_INCIDENT_SAMPLED);
		cr_assert_eq(incident->sample_at, NOW + 20);
	}
}

Test(incident_machine, a_job_whose_server_may_only_be_slow_is_sampled_again_in_20_seconds)
{
	incident->awaits_server = true;
	step.progress = SF_PROGRESS_UNMEASURED;
	sf_incident_step(&step, SF_INCIDENT_SAMPLED);
	cr_assert_eq(incident->sample_at, NOW + 20);
}

Test(incident_machine, an_event_in_the_wrong_phase_changes_nothing)
{
	incident->phase = SF_INCIDENT_OPENED;
	cr_assert_eq(sf_incident_step(&step, SF_INCIDENT_NO_TASK_LEFT).event, 0);
	cr_assert_eq(incident->phase, SF_INCIDENT_OPENED);
}

Test(incident_machine, an_incident_is_removed_without_a_write_so_that_a_full_run_folder_can_empty)
{
	incident->phase = SF_INCIDENT_CLOSED;
	incident->told_cleared = true;

	struct sf_transition done = sf_incident_step(&step, SF_INCIDENT_NOTHING);

	cr_assert(done.effect == SF_INCIDENT_REMOVE && !done.changed);
}

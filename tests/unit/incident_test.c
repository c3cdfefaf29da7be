#include "tests/unit/support.h"

#include "lib/evidence/progress.h"
#include "lib/incident/action_text.h"
#include "lib/incident/archive.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/store.h"

TestSuite(incident, .init = scratch_begin, .fini = scratch_end);

static struct sf_stuck_step stuck_step(const char *node, uint32_t job, pid_t stepd)
{
	struct sf_stuck_step step = { .job = job, .process = stepd, .found = sf_date(), .found_at = sf_now() };

	SF_SET(step.node, "%s", node);
	return step;
}

static void open_incident(struct sf_incident *incident, const char *node, uint32_t job, pid_t stepd)
{
	struct sf_stuck_step step = stuck_step(node, job, stepd);

	sf_incident_begin(incident, &step, step.found);
	sf_incident_add_step(incident, &step);
	incident->state.partial = true;
	cr_assert_eq(sf_store_save_incident(incident), 0);
}

Test(incident, a_step_is_covered_in_the_queue_and_in_its_incident)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_stuck_step queued = stuck_step("n1", 812, 101);

	open_incident(&incident, "n1", 812, 100);
	cr_assert_not(sf_store_covers("n1", 812, 101));
	cr_assert_eq(sf_store_queue_step(&queued), 0);
	cr_assert(sf_store_covers("n1", 812, 100) && sf_store_covers("n1", 812, 101));
	cr_assert_not(sf_store_covers("n1", 81, 0));
	cr_assert_not(sf_store_covers("n2", 812, 0));
}

Test(incident, does_not_begin_with_what_stood_against_down_before_it_opened)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	const struct sf_config config = { 0 };

	open_incident(&incident, "n1", 812, 100);
	incident.drain.phase = SF_NODE_DRAINED;
	incident.drain.drained = true;
	incident.drain.objection = SF_OBJECTION(ONLY_HUNG_MOUNT);
	sf_describe_drain(&incident, &config);
	cr_assert_str_eq(incident.action_text, "Drained, not downed: stepfence is still taking the evidence.");
}

Test(incident, an_earlier_reason_is_kept_byte_for_byte)
{
	SF_AUTO(sf_incident_free) struct sf_incident stored = { 0 };
	SF_AUTO(sf_incident_free) struct sf_incident loaded = { 0 };
	const char *odd = "DIMM \xff\xc3\xa9; was: \"x\"\n";

	open_incident(&stored, "n1", 812, 100);
	SF_SET(stored.drain.earlier, "%s", odd);
	cr_assert_eq(sf_store_save_incident(&stored), 0);
	cr_assert_eq(sf_incident_load(sf_store_incident_dir(&stored).text, &loaded, NULL), 0);
	cr_assert_str_eq(loaded.drain.earlier, odd);

	SF_JSON document = sf_incident_to_json(&loaded);

	cr_assert_null(strchr(sf_json_line(document), '\xff'));
}

Test(incident, two_nodes_share_a_report_dir_and_unfinished_work_is_marked)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_config config;
	char name[SF_PATH];

	sf_config_defaults(&config);
	SF_SET(config.report_dir, "%s", scratch("reports"));
	open_incident(&incident, "n1", 812, 100);
	cr_assert_eq(sf_archive_publish(&incident, &config, 60), 0);
	SF_SET(incident.node, "n2");
	cr_assert_eq(sf_archive_publish(&incident, &config, 60), 0);

	SF_SET(name, "reports/%s/report.txt", incident.state.id);
	assert_has(content(name), "n1  job 812.0");
	assert_has(content(name), "PARTIAL");
	SF_SET(name, "reports/%s.n2/report.txt", incident.state.id);
	assert_has(content(name), "n2  job 812.0");
}

static struct sf_blocked_place waited_for;
static const struct sf_blocked_places one_place = { &waited_for, 1, 1 };
static struct sf_progress_context context = { &(struct sf_blocked_places){ 0 }, -1, 0 };
static int64_t unwritten;

static enum sf_progress judge(struct sf_thread before, struct sf_thread after, size_t left)
{
	struct sf_sample first = { .threads = { &before, 1, 1 } }, second = { .threads = { &after, left, 1 } };
	const char *sign;

	first.memory.unwritten = second.memory.unwritten = unwritten;
	return sf_progress_between(&first, &second, SF_ROLE_SUBJECT, &context, &sign);
}

Test(incident, a_job_is_slow_while_its_own_data_moves_however_long_one_wait_lasts)
{
	struct sf_thread held = { .task = { .tid = 9, .state = 'D' },
				  .read = SF_STACK_READ,
				  .stack = "folio_wait_bit+0x1/0x2" };
	struct sf_thread woken = held;

	context.places = &one_place;
	waited_for =
		(struct sf_blocked_place){ { sf_cause_named("nfs") }, .server = { SF_SERVER_WORKING, .waiting = 1 } };
	cr_assert_eq(judge(held, held, 1), SF_PROGRESS_SLOW);
	unwritten = context.unwritten_before = 9 << 20;
	context.unwritten_seconds = 60;
	cr_assert_eq(judge(held, held, 1), SF_PROGRESS_STUCK, "the server works only for others");
	unwritten = 8 << 20;
	cr_assert_eq(judge(held, held, 1), SF_PROGRESS_SLOW);

	context.unwritten_before = unwritten;
	woken.task.switches = 5;
	waited_for.server = (struct sf_server){ SF_SERVER_SILENT, .certain = true, .undecided = true };
	cr_assert_eq(judge(held, woken, 1), SF_PROGRESS_UNMEASURED);
	waited_for.server.undecided = false;
	cr_assert_eq(judge(held, woken, 1), SF_PROGRESS_STUCK);
}

static const struct sf_thread running = { .task = { .tid = 9, .state = 'R', .dying = true },
					  .read = SF_STACK_READ,
					  .stack = "" };

Test(incident, a_thread_that_has_just_woken_is_judged_by_the_wait_in_its_other_sample)
{
	struct sf_thread asleep = { .task = { .tid = 9, .state = 'D', .dying = true },
				    .read = SF_STACK_READ,
				    .stack = "folio_wait_bit+0x1/0x2" };
	struct sf_thread later = running;

	later.task.switches = 5;
	cr_assert_eq(judge(asleep, later, 1), SF_PROGRESS_SLOW);
	cr_assert_eq(judge(asleep, running, 1), SF_PROGRESS_STUCK, "it spins");
	cr_assert_eq(judge(running, later, 1), SF_PROGRESS_STUCK, "no sample shows what it waits for");
	asleep.stack = "msleep+0x1/0x2";
	cr_assert_eq(judge(asleep, later, 1), SF_PROGRESS_STUCK);
}

Test(incident, a_wait_that_began_after_the_first_sample_is_not_yet_stuck)
{
	struct sf_thread asleep = { .task = { .tid = 9, .state = 'D', .dying = true, .switches = 1 },
				    .read = SF_STACK_READ,
				    .stack = "folio_wait_bit+0x1/0x2" };

	cr_assert_eq(judge(running, asleep, 1), SF_PROGRESS_UNMEASURED);
	cr_assert_eq(judge(asleep, asleep, 1), SF_PROGRESS_STUCK);
}

Test(incident, evidence_has_missed_the_wait_if_it_has_no_mount_for_a_killed_thread_that_ran)
{
	struct sf_group lead = { .role = SF_ROLE_SUBJECT, .state = 'R', .dying = true };
	struct sf_evidence evidence = { .taken = true,
					.diagnosis = { sf_cause_named("nfs") },
					.groups = { &lead, 1, 1 } };

	cr_assert(sf_evidence_missed_the_wait(&evidence));
	lead.state = 'D';
	cr_assert(!sf_evidence_missed_the_wait(&evidence));
	evidence.progress.result = SF_PROGRESS_SLOW;
	cr_assert(sf_evidence_missed_the_wait(&evidence));
	SF_SET(evidence.where.mount, "/home");
	cr_assert(!sf_evidence_missed_the_wait(&evidence));

	lead = (struct sf_group){ .role = SF_ROLE_DAEMON, .state = 'R' };
	evidence.where.mount[0] = '\0';
	cr_assert(!sf_evidence_missed_the_wait(&evidence));
	cr_assert(!sf_evidence_missed_the_wait(&(struct sf_evidence){ 0 }));
}

Test(incident, writeback_counts_if_the_stack_showed_no_cause)
{
	context.places = &one_place;
	context.unwritten_before = 9 << 20;
	waited_for = (struct sf_blocked_place){ { &sf_cause_other } };
	cr_assert_eq(judge(running, running, 1), SF_PROGRESS_SLOW);
	unwritten = context.unwritten_before;
	cr_assert_eq(judge(running, running, 1), SF_PROGRESS_STUCK);
}

Test(incident, a_thread_that_never_sleeps_is_not_being_served)
{
	struct sf_thread later = running;

	context.places = &one_place;
	waited_for =
		(struct sf_blocked_place){ { sf_cause_named("nfs") }, .server = { SF_SERVER_WORKING, .waiting = 1 } };
	cr_assert_eq(judge(running, later, 1), SF_PROGRESS_STUCK);
	later.task.switches = 1;
	cr_assert_eq(judge(running, later, 1), SF_PROGRESS_SLOW);
}

Test(incident, waking_on_a_timer_is_not_progress)
{
	struct sf_thread held = { .task = { .tid = 9, .state = 'D' },
				  .read = SF_STACK_READ,
				  .stack = "folio_wait_bit+0x1/0x2\nll_fsync+0x1/0x2 [lustre]" };
	struct sf_thread later = held;

	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_STUCK);
	cr_assert_eq(judge(held, later, 0), SF_PROGRESS_GONE);
	later.task.switches = 5;
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_SLOW);
	later.stack = "msleep+0x1/0x2";
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_STUCK);
	later.stack = "__switch_to+0x1/0x2\nmsleep+0x1/0x2";
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_STUCK);
	later.stack = "0xc000000012345678\n__switch_to+0x1/0x2\nos_delay+0x1/0x2 [nvidia]";
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_STUCK);
	later.stack = "wait_woken+0x1/0x2\nptlrpc_set_wait+0x1/0x2 [ptlrpc]";
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_STUCK);
	later.io_bytes = 4096;
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_SLOW);
}

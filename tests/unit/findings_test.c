/* Findings from their opening to their announcement, with the faults that can come between. */
#include "tests/unit/rounds.h"

#include "lib/base/lock.h"
#include "lib/evidence/hung_mount.h"

#include <sys/stat.h>
#include <sys/wait.h>

#define CAP_LINE "job 7 (uid 1007) on lab: cap: "

TestSuite(findings, .init = rounds_begin, .fini = scratch_end);

static struct sf_job job = { .id = 7, .node = "lab", .started = 1 };

static void answer(struct sf_findings *findings, enum sf_finding_kind kind, enum sf_tristate holds,
		   struct sf_hold *hold)
{
	SF_AUTO(sf_results_free) struct sf_check_results results = { 0 };

	sf_results_add(&results, &(struct sf_check_result){ kind, .text = { .evidence = "e", .message = "m" } }, holds,
		       hold, 120);
	sf_findings_take(findings, &job, &results);
}

Test(findings, open_after_their_hold_and_forgive_one_miss)
{
	SF_FREE struct sf_findings findings = { 0 };
	struct sf_hold hold = { 0 };

	answer(&findings, SF_FINDING_FANOUT, SF_YES, &hold);
	answer(&findings, SF_FINDING_FANOUT, SF_NO, &hold);
	cr_assert(!findings.n && hold.since > 0);
	cr_assert(sf_hold_has_lasted(&hold, 0) && !sf_hold_has_lasted(&hold, 120));

	SF_AUTO(sf_results_free) struct sf_check_results lasted = { 0 };

	sf_results_add(&lasted, &(struct sf_check_result){ SF_FINDING_FANOUT }, SF_YES, &hold, 0);
	sf_findings_take(&findings, &job, &lasted);
	answer(&findings, SF_FINDING_FANOUT, SF_NO, &hold);
	cr_assert(findings.at->open);
	answer(&findings, SF_FINDING_FANOUT, SF_NO, &hold);
	answer(&findings, SF_FINDING_FANOUT, SF_YES, &hold);
	cr_assert_not(findings.at->open);
}

Test(findings, each_kind_reopens_and_tells_the_owner_as_its_row_says)
{
	static const struct {
		enum sf_finding_kind kind;
		enum sf_message while_open, once_closed;
		bool reopens;
	} rows[] = { { SF_FINDING_CAP, SF_MESSAGE_DUE, SF_MESSAGE_DUE, true },
		     { SF_FINDING_LIMIT, SF_MESSAGE_DUE, SF_MESSAGE_DUE, false },
		     { SF_FINDING_IDLE, SF_MESSAGE_DUE, SF_MESSAGE_NONE, true },
		     { SF_FINDING_HUNG, SF_MESSAGE_NONE, SF_MESSAGE_DUE, true } };

	for (size_t i = 0; i < SF_LEN(rows); i++) {
		SF_FREE struct sf_findings findings = { 0 };

		answer(&findings, rows[i].kind, SF_YES, NULL);
		cr_assert(findings.at->open && findings.at->message == rows[i].while_open, "row %zu", i);
		answer(&findings, rows[i].kind, SF_NO, NULL);
		cr_assert(!findings.at->open && findings.at->message == rows[i].once_closed, "row %zu", i);
		answer(&findings, rows[i].kind, SF_YES, NULL);
		cr_assert(findings.n == 1 && findings.at->open == rows[i].reopens, "row %zu", i);
	}
}

static void use_notify_program(void)
{
	put("notify", "#!/bin/sh\ncat >>%s\n", scratch("events"));
	cr_assert_eq(chmod(scratch("notify"), 0755), 0);
	SF_SET(watcher.config.notify_program, "%s", scratch("notify"));
}

static int events_with(const char *text)
{
	int count = 0;

	while (wait(NULL) > 0)
		;
	for (const char *at = content("events"); (at = strstr(at, text)); at++)
		count++;
	return count;
}

static void end_steps(struct sf_job *changed)
{
	changed->steps.n = 0;
}

Test(findings, an_event_waits_for_a_free_slot_even_past_the_jobs_end)
{
	int slots[8];

	if (geteuid() != 0)
		cr_skip_test("NotifyProgram must belong to root");
	use_notify_program();
	for (uint32_t i = 0; i < SF_LEN(slots); i++)
		slots[i] = sf_lock(SF_LOCK_SLOT, SF_POOL_SITE * 256 + i, 0, NULL);
	put_job(7, 3001);
	run_rounds(3, 3100);
	change_job(7, end_steps);
	run_rounds(1, 100);
	cr_assert(!sf_job_is_listed("7.lab") && events_with("cap") == 0);
	sf_unlock(&slots[0]);
	run_rounds(3, 100);
	cr_assert_eq(events_with("\"kind\":\"cap\""), 1);
	cr_assert_eq(logged(CAP_LINE), 1);
}

Test(findings, one_that_cannot_be_stored_is_announced_once_and_stored_later)
{
	put_job(7, 3001);
	put("run/findings", "a file, where the folder should be");
	run_rounds(5, 3100);
	cr_assert_eq(logged(CAP_LINE), 1);
	unlink(scratch("run/findings"));
	run_rounds(2, 3100);
	cr_assert(logged(CAP_LINE) == 1 && sf_file_exists(scratch("run/findings"), "7.lab"));
}

static void put_workers(void)
{
	SF_FREE struct sf_buf tids = { 0 };
	char name[32];

	for (int tid = 100; tid < 1700; tid++) {
		SF_SET(name, "proc/%d/status", tid);
		put(name, "Name:\tsecret\nState:\tR\nTgid:\t%d\nPid:\t%d\nThreads:\t1\n", tid, tid);
		sf_buf_printf(&tids, "%d\n", tid);
	}
	put("job_7/step_0/user/cgroup.threads", "%s", tids.data);
	put_job(7, 3001);
	SF_SET(watcher.config.metrics_file, "%s", scratch("metrics"));
}

Test(findings, a_private_site_gets_no_name_in_syslog_or_the_metrics)
{
	put_workers();
	watcher.audience.names_are_private = SF_UNKNOWN;
	run_rounds(2, 3100);
	cr_assert_eq(logged(CAP_LINE), 0);
	watcher.audience.names_are_private = SF_YES;
	run_rounds(2, 3100);
	events_with("finding");
	cr_assert(logged(CAP_LINE) == 1 && logged("secret") == 0);
	assert_has(stored_finding(7, SF_FINDING_CAP).text.evidence, "1,600 secret");
	cr_assert(strstr(content("metrics"), "kind=\"cap\"") && !strstr(content("metrics"), "secret"));
}

static void put_hung_server(bool hangs)
{
	struct sf_hung_job jobs[] = { { 7, "lab", "NFS on /home/alice (s:/alice)" },
				      { 8, "lab", "NFS on /home/bob (s:/bob)" } };
	struct sf_hung_mount mount = { .blocked = { .diagnosis.cause = sf_cause_named("nfs"),
						    .where = { "/home/bob", .server = "s", .public = true } },
				       .number = 5,
				       .jobs = { jobs, 2, 2 } };

	cr_assert_eq(sf_hung_mounts_save(&(struct sf_hung_mounts){ &mount, hangs, 1 }, NULL), 0);
}

Test(findings, each_job_on_a_hung_server_learns_only_of_its_own_mount)
{
	put_job(7, 1);
	put_job(8, 1);
	put_hung_server(true);
	run_rounds(3, 100);
	cr_assert_str_eq(stored_finding(7, SF_FINDING_HUNG).text.evidence,
			 "the job hangs in NFS on /home/alice (s:/alice)");
	cr_assert_null(strstr(stored_finding(7, SF_FINDING_HUNG).text.message, "bob"));
	cr_assert(logged("hung: ") == 1 && logged("node lab: hung: jobs 7, 8 hung in NFS") == 1);
}

Test(findings, a_hung_finding_that_misses_its_lock_closes_in_the_next_round)
{
	SF_FREE struct sf_findings findings = { 0 };

	put_job(7, 1);
	put_hung_server(true);
	run_rounds(1, 100);
	cr_assert_not(sf_findings_may_tell(&(struct sf_job){ .id = 9 }, &findings, "S"),
		      "a mount of the site's silences every job");
	put_hung_server(false);

	int lock = sf_lock(SF_LOCK_FINDINGS, 7, 1, NULL);

	run_rounds(1, 100);
	cr_assert(stored_finding(7, SF_FINDING_HUNG).open);
	sf_unlock(&lock);
	run_rounds(1, 100);
	sf_findings_load(&job, &findings);
	cr_assert(!findings.at->open && sf_findings_may_tell(&job, &findings, "S"));
	cr_assert_eq(logged("node lab: hung has ended: the wait in NFS"), 1);
}

Test(findings, those_of_a_requeued_jobs_earlier_run_do_not_count)
{
	SF_FREE struct sf_findings findings = { 0 };

	put_job(7, 3001);
	run_rounds(1, 3100);
	cr_assert(stored_finding(7, SF_FINDING_CAP).open);
	job.started = 2;
	sf_findings_load(&job, &findings);
	cr_assert_eq(findings.n, 0);
}

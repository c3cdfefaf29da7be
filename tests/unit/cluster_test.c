/* From the records of nodes and jobs to what "stepfence cluster" prints. */
#include "tests/unit/support.h"

#include "cli/cluster/view.h"

#define T 1798168447 /* 2026-12-25T03:14:07Z */
#define NFS "Kill task failed:NFS job=8.0 1 task in a on /home server=nfs3 report=20261225T031407-8"
#define HOME "stepfence: hung cause=nfs mount=/home server=nfs3 node=n1 since=2026-12-25T03:14:07Z"

static struct sf_cluster_question question;
static struct sf_cluster_view view = { &question, T + 7200, true };
static struct sf_slurm_records records;
static struct sf_slurm_runs runs;
static struct sf_mentions mentions;

static void add_record(struct sf_slurm_record record)
{
	if (!SF_GROW(records))
		abort();
	SF_LAST(records) = record;
}

#define RECORD(...) add_record((struct sf_slurm_record){ __VA_ARGS__ })

static void hang(const char *node, int64_t since, int64_t seconds)
{
	const struct sf_notice notice = { .cause = "nfs",
					  .place = { "/home", "nfs3" },
					  .since = since,
					  .seconds = seconds,
					  .recovered = seconds == SF_NOTICE_LASTS ? 0 : since + seconds };

	cr_assert(sf_outages_add_hang(&view.outages, node, &notice, notice.recovered ? 0 : view.now));
}

/* The events as JSON. Only their lists of nodes need libslurm, which stays out of this. */
static struct sf_events events_of(bool other_reasons)
{
	static struct sf_entries entries;
	static struct sf_events events;

	cr_assert(sf_outages_find(&records, (struct sf_outage_period){ T, view.now, other_reasons }, &view.outages));
	sf_outages_fold(&view.outages);
	SF_EACH(outage, view.outages)
		sf_outage_to_entry(outage, SF_PUSH(entries));
	sf_events_find(&entries, &events);
	return events;
}

Test(cluster, a_hung_node_and_a_drained_one_are_one_event_from_the_time_of_the_hang)
{
	hang("n1", T - 900, SF_NOTICE_LASTS);
	hang("n2", T - 880, SF_NOTICE_LASTS);
	RECORD("n2", NFS, .began = T);

	const struct sf_events events = events_of(false);

	cr_assert(events.n == 1 && events.at->end - events.at->first == 2 && events.at->first->opened == T - 900);
	cr_assert(view.outages.at[0].in_service && !view.outages.at[1].in_service);
}

Test(cluster, two_outages_of_one_server_stay_two_however_close_and_a_long_one_stays_one)
{
	hang("n1", T, 4000);
	hang("n2", T + 3900, 110);
	hang("n1", T + 4200, 600);
	hang("n2", T + 4210, SF_NOTICE_LASTS);

	const struct sf_events events = events_of(false);

	cr_assert_eq(events.n, 2);
	cr_assert(sf_event_open(&events.at[0]) == 0 && events.at[1].first->opened == T + 4200);
}

Test(cluster, other_reasons_are_one_event_if_they_are_alike_and_began_together)
{
	RECORD("n1", "NHC: disk 91% full", .began = T);
	RECORD("n2", "nhc: disk 97% full", .began = T + 60);
	RECORD("n3", "NHC: disk 91% full", .began = T + 3000);
	RECORD("n4", "bad DIMM", .began = T + 10);

	const struct sf_events events = events_of(true);

	cr_assert(events.n == 3 && events.at->end - events.at->first == 2);
}

static const char *actions(void)
{
	static char kinds[16];

	sf_records_sort(&records);
	cr_assert(sf_cluster_actions_find(&records, T - 100, &view.actions));
	SF_EACH(action, view.actions)
		kinds[action - view.actions.at] = "dDbr"[action->kind];
	return kinds;
}

Test(actions, a_drain_a_down_a_reboot_and_a_resume_come_once_each)
{
	RECORD("n1", NFS, .began = T + 5, .ended = T + 9);
	RECORD("n1", "Kill task failed", .began = T + 9, .ended = T + 12);
	RECORD("n1", NFS, .down = true, .began = T + 12, .ended = T + 600);
	RECORD("n1", NFS " : reboot issued", .down = true, .reboot_issued = true, .began = T + 600, .ended = T + 700);
	RECORD("n1", NFS " : reboot issued", .began = T + 700, .ended = T + 720);
	cr_assert_str_eq(actions(), "dDbr");
	cr_assert(view.actions.at[0].date == T && view.actions.at[3].date == T + 720);
}

Test(actions, what_slurmctld_or_an_administrator_does_under_another_reason_is_not_ours)
{
	RECORD("n1", NFS, .began = T, .ended = T + 9);
	RECORD("n1", NFS " : Not responding", .down = true, .unreachable = true, .began = T + 9, .ended = T + 50);
	RECORD("n1", "bad DIMM", .down = true, .reboot_issued = true, .began = T + 50, .ended = T + 90);
	RECORD("n2", "Kill task failed", .began = T, .ended = T + 9);
	cr_assert_str_eq(actions(), "d");
}

static void run(uint32_t id, int64_t began, int64_t ended, const char *state, const char *verdict)
{
	cr_assert(SF_GROW(runs));
	SF_LAST(runs) = (struct sf_slurm_run){ .id = id,
					       .nodes = "n1",
					       .state = state,
					       .system_comment = verdict,
					       .began = began,
					       .ended = ended,
					       .limit = 14400 };
}

static void mention(uint32_t job, const char *node, bool unkillable, int64_t since, int64_t seconds)
{
	cr_assert(SF_GROW(mentions));
	SF_LAST(mentions) = (struct sf_mention){ job,
						 SF_MENTION_IN_REASON,
						 { unkillable, "localfs", .place = { "/tmp" }, .since = since,
						   .seconds = seconds } };
	SF_SET(SF_LAST(mentions).notice.node, "%s", node);
}

static const char *jobs(void)
{
	static struct sf_buf out;

	sf_runs_merge(&runs);
	cr_assert(sf_hurt_jobs_find(&runs, &mentions, view.now, &view.jobs));
	sf_cluster_jobs_print(&view, &out);
	return out.data;
}

Test(jobs, each_gets_the_time_that_it_lost_and_the_command_that_helps)
{
	run(812, T - 7740, T + 6660, "TIMEOUT", HOME);
	run(813, T - 100, T + 900, "COMPLETED", "");
	run(820, T - 6000, 0, "RUNNING", HOME " seconds=6660");
	cr_assert_str_eq(
		jobs(),
		"JOB  USER  CAUSE  WHERE  HUNG  ENDED    NEXT\n"
		"812  root  nfs    nfs3   111m  TIMEOUT  It lost 111m of its 4h00m. Submit it again.\n"
		"820  root  nfs    nfs3   111m  RUNNING  It has 20m left. scontrol update job 820 TimeLimit+=111\n");
}

Test(jobs, none_is_blamed_on_a_hang_after_its_end_and_two_hangs_at_once_count_once)
{
	run(1, T - 900, T - 10, "COMPLETED", "");
	mention(1, "n1", false, T, 600);
	run(2, T - 900, 0, "RUNNING",
	    HOME " seconds=600; stepfence: hung cause=lustre mount=/s node=n2 since=2026-12-25T03:19:07Z seconds=600");
	jobs();
	cr_assert(view.jobs.n == 1 && view.jobs.at->run.id == 2 && view.jobs.at->hung_seconds == 900);
}

Test(jobs, the_verdict_counts_before_what_a_node_says)
{
	run(1, T - 900, T + 3000, "COMPLETED", HOME " seconds=600");
	run(2, T - 900, 0, "RUNNING", HOME " seconds=180");
	mention(1, "n1", false, T - 500, 2000);
	mention(2, "n1", false, T - 500, SF_NOTICE_LASTS);
	jobs();
	cr_assert(view.jobs.n == 2 && view.jobs.at->hung_seconds == 600);
	cr_assert(view.jobs.at[1].hung_seconds == 180 && !view.jobs.at[1].hangs_now);
}

Test(jobs, one_that_keeps_draining_nodes_is_named_with_the_command_that_holds_it)
{
	run(5, T, T + 100, "REQUEUED", "");
	run(5, T + 900, T + 1000, "REQUEUED", "");
	mention(5, "n1", true, T + 100, 60);
	mention(5, "n2", true, T + 1000, 60);
	run(6, T, T + 100, "CANCELLED", "");
	mention(6, "n3", true, T + 100, 60);
	mention(6, "n4", true, T + 105, 60);

	const char *printed = jobs();

	assert_has(printed, "It has drained a node 2 times. scontrol hold 5");
	cr_assert_not(strstr(printed, "hold 6"), "%s", printed);
}

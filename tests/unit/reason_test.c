#include "tests/unit/support.h"

#include "lib/fence/reason.h"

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
	cr_assert(sf_reason_is("ours : Not responding : reboot issued : reboot timed out", "ours"));
	cr_assert_not(sf_reason_is("ours : reboot issued by Ann", "ours"));
	cr_assert_not(sf_reason_is("ours, do not resume", "ours"));
	cr_assert_not(sf_reason_is("", ""));
}

static struct sf_node_drain drain = { .earlier_known = true };
static struct sf_config config;

static struct sf_incident_state stuck_in_nfs(void)
{
	return (struct sf_incident_state){ .id = "20261225T031407-812",
					   .step = "batch",
					   .job = 812,
					   .cause = sf_cause_named("nfs"),
					   .brief = "284 tasks in x on /home" };
}

Test(reason, is_one_ascii_line_that_always_names_the_report)
{
	struct sf_incident_state incident = stuck_in_nfs();
	char reason[SF_REASON_SIZE];

	sf_reason_compose(&incident, &drain, &config, false, reason);
	cr_assert_str_eq(reason,
			 "Kill task failed:NFS job=812.batch 284 tasks in x on /home report=20261225T031407-812");
	for (int round = 0; round < 500; round++) {
		memset(incident.brief, 'w', sizeof(incident.brief) - 1);
		memset(drain.earlier, 'e', 600);
		incident.brief[pick(sizeof(incident.brief))] = drain.earlier[1 + pick(599)] = '\0';
		drain.earlier[0] = (char)(1 + pick(255));
		mangle(incident.brief);
		sf_reason_compose(&incident, &drain, &config, false, reason);
		assert_has(reason, " report=20261225T031407-812; was: ");
		for (const char *at = reason; *at; at++)
			cr_assert(*at >= ' ' && *at <= '~');
	}
}

Test(reason, says_how_long_a_cleared_incident_lasted)
{
	struct sf_incident_state incident = stuck_in_nfs();
	char reason[SF_REASON_SIZE];

	incident.phase = SF_INCIDENT_TASKS_GONE;
	incident.lasted = 360;
	sf_reason_compose(&incident, &drain, &config, false, reason);
	cr_assert_str_eq(
		reason, "Kill task failed:OK job=812.batch cleared after 6m; cause was nfs report=20261225T031407-812");
}

Test(reason, it_names_only_its_own_incident)
{
	cr_assert(sf_reason_names("Kill task failed:OK job=1.0 report=20270101T000000-1; was: x", "20270101T000000-1"));
	cr_assert_not(sf_reason_names("Kill task failed:OK job=12.0 report=20270101T000000-12", "20270101T000000-1"));
	cr_assert_not(sf_reason_names("", "20270101T000000-1"));
}

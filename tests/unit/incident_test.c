#include "tests/unit/support.h"

#include "lib/evidence/progress.h"
#include "lib/incident/archive.h"

TestSuite(incident, .init = scratch_begin, .fini = scratch_end);

static void open_incident(struct sf_incident *incident, const char *node, uint32_t job, pid_t stepd)
{
	sf_incident_open(&(struct sf_trigger){ .kind = "hook", .node = node, .job = job, .process = stepd }, incident);
}

Test(incident, one_job_on_one_node_makes_one)
{
	SF_AUTO(sf_incident_free) struct sf_incident first = { 0 };
	SF_AUTO(sf_incident_free) struct sf_incident second = { 0 };
	SF_FREE struct sf_names names = { 0 };

	open_incident(&first, "n1", 812, 100);
	open_incident(&second, "n1", 812, 101);
	cr_assert_str_eq(first.id, second.id);
	cr_assert(sf_incident_take_steps(&first));
	cr_assert(sf_incident_covers("n1", 812, 100) && sf_incident_covers("n1", 812, 101));
	open_incident(&second, "n1", 81, 102);
	sf_incident_list(&names);
	cr_assert_eq(names.n, 2);
	cr_assert_not(sf_incident_covers("n2", 812, 0));
}

Test(incident, an_earlier_reason_is_kept_byte_for_byte)
{
	SF_AUTO(sf_incident_free) struct sf_incident stored = { 0 };
	SF_AUTO(sf_incident_free) struct sf_incident loaded = { 0 };
	const char *odd = "DIMM \xff\xc3\xa9; was: \"x\"\n";

	open_incident(&stored, "n1", 812, 100);
	SF_SET(stored.fence.earlier, "%s", odd);
	sf_incident_save(&stored);
	cr_assert_eq(sf_incident_load(strrchr(sf_incident_dir(&stored).text, '/') + 1, &loaded, NULL), 0);
	cr_assert_str_eq(loaded.fence.earlier, odd);
	cr_assert_null(strchr(sf_json_line(loaded.document), '\xff'));
}

Test(incident, two_nodes_share_a_report_dir_and_unfinished_work_is_marked)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_config config;
	char name[SF_PATH];

	sf_config_defaults(&config);
	SF_SET(config.report_dir, "%s", scratch("reports"));
	open_incident(&incident, "n1", 812, 100);
	cr_assert_eq(sf_archive_publish(&incident, &config, 60, NULL), 0);
	SF_SET(incident.node, "n2");
	cr_assert_eq(sf_archive_publish(&incident, &config, 60, NULL), 0);

	SF_SET(name, "reports/%s/report.txt", incident.id);
	assert_has(content(name), "n1  job 812.0");
	assert_has(content(name), "PARTIAL");
	SF_SET(name, "reports/%s.n2/report.txt", incident.id);
	assert_has(content(name), "n2  job 812.0");
}

static enum sf_progress judge(struct sf_thread before, struct sf_thread after, size_t left)
{
	struct sf_sample first = { .threads = { &before, 1, 1 } }, second = { .threads = { &after, left, 1 } };
	const char *sign;

	return sf_progress_between(&first, &second, SF_ROLE_SUBJECT, &sign);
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
	later.io_bytes = 4096;
	cr_assert_eq(judge(held, later, 1), SF_PROGRESS_SLOW);
}

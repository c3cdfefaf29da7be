/* What earlier releases left in a lab guest, with an open incident and a running job. */
#include "tests/unit/support.h"

#include "lib/base/file.h"
#include "lib/fence/node_machine.h"
#include "lib/incident/archive.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/store.h"

#define ID "20261226T065821-6"

static void restore(const char *fixture, const char *name)
{
	SF_FREE struct sf_buf bytes = { 0 };

	cr_assert_eq(sf_file_load(FIXTURES "/0.2.0", fixture, 1 << 20, &bytes, NULL), 0, "%s", fixture);
	put(name, "%s", "");

	FILE *file = fopen(scratch(name), "w");

	cr_assert_eq(fwrite(bytes.data, 1, bytes.length, file), bytes.length);
	fclose(file);
}

static void restore_run_folder(void)
{
	scratch_begin();
	restore("run/jobs/5.lab", "run/jobs/5.lab");
	restore("reports/" ID "/incident.json", "run/incidents/" ID ".lab/incident.json");
}

TestSuite(released, .init = restore_run_folder, .fini = scratch_end);

static const struct sf_node_fence *fence_from(const char *report)
{
	static struct sf_node_fence fence;
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_buf bytes = { 0 };

	cr_assert_eq(sf_file_load(report, "incident.json", 1 << 20, &bytes, NULL), 0);

	SF_JSON document = json_tokener_parse(sf_buf_text(&bytes));

	sf_incident_from_json(document, &incident);
	sf_node_take_copy(&fence, &incident.state, &incident.drain);
	cr_assert(fence.drain.phase == SF_NODE_DRAINED && fence.drain.drained && fence.drain.earlier_known);
	cr_assert(fence.seen.drain && fence.seen.reason == SF_SEEN_OURS);
	assert_has(fence.drain.reason, incident.state.id);
	return &fence;
}

Test(released, a_drain_of_0_2_0_goes_on_from_its_incident)
{
	cr_assert_str_eq(fence_from(FIXTURES "/0.2.0/reports/" ID)->drain.earlier, "DIMM B2 d\xc3\xa9"
										   "faut");
}

Test(released, a_node_that_0_3_0_has_downed_stays_downed)
{
	const struct sf_node_fence *fence = fence_from(FIXTURES "/0.3.0/reports/20261229T205825-3");

	cr_assert(fence->drain.downed && fence->seen.down);
	cr_assert_str_eq(fence->drain.earlier, "repair");
}

Test(released, the_incident_is_open_and_keeps_its_step_and_its_survivor)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };

	cr_assert_eq(sf_store_load_incident(&(struct sf_store_entry){ .name = ID ".lab" }, &incident), SF_YES);
	cr_assert(incident.state.phase == SF_INCIDENT_CAPTURED && incident.state.told_opened);
	cr_assert(sf_incident_has_process(&incident, 1214));
	cr_assert(incident.survivors[SF_SURVIVOR_TASK].n == 1 && incident.survivors[SF_SURVIVOR_TASK].at[0] == 1230);
	cr_assert_str_eq(incident.state.cause->name, "nfs");
}

Test(released, the_running_job_keeps_its_cap_and_its_steps)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };

	cr_assert_eq(sf_job_read("5.lab", &job, NULL), 0);
	cr_assert(job.id == 5 && job.cap == 4096 && job.steps.n == 2);
	cr_assert_str_eq(job.place.job, "/sys/fs/cgroup/system.slice/lab_slurmstepd.scope/job_5");
}

Test(released, the_folder_in_which_the_old_watcher_carried_on_is_taken_back)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_config config;

	sf_config_defaults(&config);
	SF_SET(config.report_dir, "%s", scratch("reports"));
	cr_assert_eq(sf_store_load_incident(&(struct sf_store_entry){ .name = ID ".lab" }, &incident), SF_YES);
	gethostname(incident.host, sizeof(incident.host) - 1);
	cr_assert_eq(sf_archive_publish(&incident, &config, 60), 0);
	sf_dir_remove(scratch("run/incidents/" ID ".lab"));
	incident.state.cleared = incident.state.opened + 9;
	incident.state.phase = SF_INCIDENT_CLOSED;

	SF_JSON closed = sf_incident_to_json(&incident);

	put("reports/" ID ".lab/incident.json", "%s", sf_json_line(closed));
	sf_archive_recover(&config, 60);
	cr_assert_not(sf_store_has_incident(&incident));
	cr_assert_not(sf_file_exists(scratch("reports/" ID ".lab"), NULL));
	assert_has(content("reports/" ID "/incident.json"), "\"state\":\"cleared\"");

	/* An open copy never replaces the closed one. */
	restore("reports/" ID "/incident.json", "reports/" ID ".lab/incident.json");
	sf_archive_recover(&config, 60);
	cr_assert_not(sf_file_exists(scratch("reports/" ID ".lab"), NULL));
	assert_has(content("reports/" ID "/incident.json"), "\"state\":\"cleared\"");
}

Test(released, another_nodes_link_is_left_for_its_own_upgrade)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_config config;
	char owner[8];

	sf_config_defaults(&config);
	SF_SET(config.report_dir, "%s", scratch("reports"));
	restore("reports/" ID "/incident.json", "reports/" ID "/incident.json");
	cr_assert_eq(symlink("lab", scratch("reports/" ID "/node")), 0);
	cr_assert_eq(sf_store_load_incident(&(struct sf_store_entry){ .name = ID ".lab" }, &incident), SF_YES);
	SF_SET(incident.node, "n2");
	cr_assert_eq(sf_archive_publish(&incident, &config, 60), 0);
	cr_assert(sf_file_exists(scratch("reports/" ID ".n2"), "incident.json"));
	cr_assert_eq(readlink(scratch("reports/" ID "/node"), owner, sizeof(owner)), 3);
}

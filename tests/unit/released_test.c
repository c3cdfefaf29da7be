/* What earlier releases left in a lab guest with an open incident. */
#include "tests/unit/support.h"

#include "lib/base/file.h"
#include "lib/fence/node_machine.h"
#include "lib/evidence/evidence_json.h"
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

/* That release named the folder's node in a symbolic link. */
Test(released, an_incident_goes_on_in_its_folder_of_0_2_0)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	struct sf_config config;

	sf_config_defaults(&config);
	SF_SET(config.report_dir, "%s", scratch("reports"));
	restore("reports/" ID "/incident.json", "reports/" ID "/incident.json");
	cr_assert_eq(symlink("lab", scratch("reports/" ID "/node")), 0);
	cr_assert_eq(sf_store_load_incident(&(struct sf_store_entry){ .name = ID ".lab" }, &incident), SF_YES);
	SF_SET(incident.node, "n2");
	cr_assert_eq(sf_archive_publish(&incident, &config, 60), 0);
	cr_assert(sf_file_exists(scratch("reports/" ID ".n2"), "incident.json"), "another node keeps out");
	cr_assert_not(sf_file_exists(scratch("reports/" ID), "report.txt"));

	SF_SET(incident.node, "lab");
	cr_assert_eq(sf_archive_publish(&incident, &config, 60), 0);
	cr_assert(sf_file_exists(scratch("reports/" ID), "report.txt"));
	cr_assert(sf_file_exists(scratch("reports/" ID), "node"), "the link has become a file");
	cr_assert_not(sf_file_exists(scratch("reports/" ID ".lab"), NULL));
}

Test(released, a_servers_state_from_0_3_0_is_kept)
{
	static const char *const states[] = { "unknown", "answers", "silent" };

	for (size_t i = 0; i < SF_LEN(states); i++) {
		SF_JSON old =
			json_tokener_parse("{\"cause\": \"nfs\", \"server\": {\"name\": \"nfs3\", \"waiting\": 3}}");
		SF_JSON again = json_object_new_object();
		struct sf_blocked_place place = { 0 };

		sf_json_add_text(sf_json_get(old, "server"), "state", "%s", states[i]);
		sf_blocked_place_from_json(old, &place);
		cr_assert_neq(place.server.answer, SF_SERVER_CLIENT_AT_FAULT);
		sf_blocked_place_to_json(&place, again);
		cr_assert_str_eq(sf_json_text(sf_json_get(again, "server"), "state"), states[i]);
		cr_assert_eq(sf_json_int(sf_json_get(again, "server"), "waiting"), 3);
	}
}

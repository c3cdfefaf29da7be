/* The run folder as 0.2.0 left it in a lab guest, with an open incident and a running job. */
#include "tests/unit/support.h"

#include "lib/base/file.h"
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
	restore("run/spell.lab", "run/spell.lab");
	restore("run/resumes.lab", "run/resumes.lab");
	restore("run/jobs/5.lab", "run/jobs/5.lab");
	restore("reports/" ID "/incident.json", "run/incidents/" ID ".lab/incident.json");
}

TestSuite(released, .init = restore_run_folder, .fini = scratch_end);

static void assert_drain_goes_on(struct sf_node_fence *fence)
{
	cr_assert_eq(sf_store_load_node("lab", fence), SF_YES);
	cr_assert(fence->drain.phase == SF_NODE_DRAINED && fence->drain.drained && fence->drain.earlier_known);
	cr_assert_str_eq(fence->drain.id, ID);
	cr_assert_str_eq(fence->drain.earlier, "DIMM B2 d\xc3\xa9"
					       "faut");
	assert_has(fence->drain.reason, "report=" ID);
	cr_assert(fence->seen.drain && fence->seen.reason == SF_SEEN_OURS);
	cr_assert(fence->resumed_at[2] > 0 && fence->resumed_at[1] == 0);
}

Test(released, the_drain_and_the_count_of_resumes_go_on)
{
	static struct sf_node_fence fence;

	assert_drain_goes_on(&fence);
	cr_assert_eq(sf_store_save_node("lab", &fence), 0);
	assert_drain_goes_on(&fence);
}

Test(released, a_drain_that_has_ended_leaves_no_earlier_reason_to_trust)
{
	static struct sf_node_fence fence;

	sf_dir_remove(scratch("run/incidents/" ID ".lab"));
	cr_assert_eq(sf_store_load_node("lab", &fence), SF_NO);
	cr_assert(fence.drain.phase == SF_NODE_IN_SERVICE && !fence.drain.earlier_known);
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

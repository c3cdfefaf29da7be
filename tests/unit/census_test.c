#include "tests/unit/support.h"

#include "watch/checks/wording.h"

static struct sf_tasks threads;

static pid_t add(pid_t parent, const char *name, int count, char state)
{
	static pid_t next = 100;
	pid_t pid = next;

	for (int i = 0; i < count; i++) {
		struct sf_task *thread = SF_PUSH(threads);

		cr_assert(thread);
		*thread = (struct sf_task){ .tid = next++, .pid = pid, .parent = parent, .state = state };
		SF_SET(thread->name, "%s", i ? "helper" : name);
	}
	return pid;
}

Test(census, sees_the_shape_of_a_loader_and_counts_its_whole_pool)
{
	struct sf_census census;

	for (int rank = 0; rank < 8; rank++) {
		pid_t parent = add(1, "python3", 1, 'S');

		for (int worker = 0; worker < 124; worker++)
			add(parent, "pt_data_worker", 1, worker < 35 ? 'D' : 'S');
	}
	sf_census_count(&threads, &census);
	cr_assert_str_eq(sf_workers_shape(&census.busiest).text, "8 python3 x 124 pt_data_worker");
	cr_assert(census.processes == 1000 && census.blocked == 280 && census.workers == 992);
	assert_has(sf_workers_advice(&census.busiest, 248, 8).text, "124 is half the host's CPU count");
}

Test(census, the_cap_message_is_the_documented_one)
{
	struct sf_job job = { .id = 812, .node = "gpu042", .cpus = 8, .cap = 8192, .refusals = 1 };
	struct sf_node_reading node = { .host.cpus = 128 };
	struct sf_job_reading reading = { &node, &job, .findings = &(struct sf_findings){ 0 }, .counted = SF_YES };
	struct sf_check_result result = { 0 };
	pid_t parent = add(1, "python3", 1, 'S');

	for (int worker = 0; worker < 128; worker++)
		add(parent, "python3", 64, 'S');
	sf_census_count(&threads, &reading.census);
	cr_assert_eq(sf_check_cap.of_job(&reading, NULL, &result), SF_YES);
	cr_assert_str_eq(
		result.text.message,
		"job 812 reached its limit of 8,192 processes and threads on gpu042 (8 CPUs).\n"
		"New ones are refused (\"Resource temporarily unavailable\"); nothing was killed, and more memory will not help.\n"
		"Most are 128 python3 workers with 64 threads each. 128 is the host's CPU count: size pools from the job's 8.");
}

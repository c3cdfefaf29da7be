/* Who else is on a fenced node, and what is left of a stuck step, from a made-up /proc and cgroup tree. */
#include "tests/unit/support.h"

#include "lib/incident/neighbours.h"
#include "lib/incident/store.h"
#include "lib/incident/survivors.h"

#include <sys/stat.h>

#define STEPD 100
#define TASK 101

static struct sf_incident incident;

static void process(pid_t pid, const char *name, uid_t uid, char state, double started)
{
	char path[64];

	SF_SET(path, "proc/%d/status", pid);
	put(path, "Name:\t%s\nState:\t%c\nTgid:\t%d\nPid:\t%d\nPPid:\t1\nUid:\t%u\nVmRSS:\t8 kB\nThreads:\t1\n", name,
	    state, pid, pid, uid);
	SF_SET(path, "proc/%d/stat", pid);
	put(path, "%d (%s) %c 1 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 %.0f 0\n", pid, name, state,
	    started * (double)sysconf(_SC_CLK_TCK));
}

static void ends(pid_t pid)
{
	char path[64];

	SF_SET(path, "proc/%d", pid);
	sf_dir_remove(scratch(path));
}

static void open_incident(struct sf_incident *one, int64_t version, const char *cgroup)
{
	struct sf_stuck_step step = {
		.node = "n1", .job = 7, .process = STEPD, .place.version = version, .found = sf_date(), .found_at = 50
	};

	SF_SET(step.place.job, "%s", scratch(cgroup));
	sf_incident_begin(one, &step, step.found);
	sf_incident_add_step(one, &step);
	cr_assert_eq(sf_store_save_incident(one), 0);
}

/* Step 7.0 began at 10 s and has been stuck since 50 s. */
static void stick(void)
{
	scratch_begin();
	process(STEPD, "slurmstepd", 0, 'S', 10);
	process(TASK, "touch", 1000, 'D', 11);
	put("v2/job_7/step_0/slurm/cgroup.procs", "%d\n", STEPD);
	put("v2/job_7/step_0/user/cgroup.threads", "%d\n", TASK);
	open_incident(&incident, 2, "v2/job_7");
}

static void clean_up(void)
{
	sf_incident_free(&incident);
	scratch_end();
}

TestSuite(neighbours, .init = stick, .fini = clean_up);
TestSuite(survivors, .init = stick, .fini = clean_up);

static struct sf_neighbours neighbours(void)
{
	struct sf_neighbours found;

	sf_neighbours_find("n1", &found);
	return found;
}

static struct sf_leftovers leftovers(void)
{
	struct sf_leftovers found;

	sf_leftovers_find("n1", &found);
	return found;
}

Test(neighbours, a_job_counts_once_and_only_while_it_has_a_real_slurmstepd)
{
	put("v2/job_8/step_0/slurm/cgroup.procs", "200\n");
	put("v2/job_8/step_1/slurm/cgroup.procs", "201\n");
	cr_assert(!neighbours().n && !neighbours().unknown && !neighbours().own_steps);
	process(200, "slurmstepd", 1000, 'S', 20);
	cr_assert_eq(neighbours().n, 0);
	process(200, "slurmstepd", 0, 'S', 20);
	process(201, "slurmstepd", 0, 'S', 20);
	cr_assert(neighbours().n == 1 && neighbours().jobs[0] == 8);
}

Test(neighbours, another_step_of_the_stuck_job_is_no_neighbour_until_the_incident_has_cleared)
{
	process(102, "slurmstepd", 0, 'S', 9);
	put("v2/job_7/step_batch/slurm/cgroup.procs", "102\n");
	cr_assert(!neighbours().n && neighbours().own_steps);

	SF_AUTO(sf_incident_free) struct sf_incident other = { 0 };
	struct sf_stuck_step step = {
		.node = "n1", .job = 9, .process = 300, .place = incident.place, .found = sf_date()
	};

	sf_incident_begin(&other, &step, step.found);
	cr_assert_eq(sf_store_save_incident(&other), 0);
	incident.state.cleared = sf_date();
	cr_assert_eq(sf_store_save_incident(&incident), 0);
	cr_assert(neighbours().n == 1 && neighbours().jobs[0] == 7);
}

Test(neighbours, on_cgroup_v1_every_users_folder_is_searched)
{
	sf_incident_free(&incident);
	sf_dir_remove(scratch("run/incidents"));
	put("v1/uid_1000/job_7/step_0/cgroup.procs", "%d\n", TASK);
	put("v1/uid_1001/job_8/cgroup.procs", "200\n");
	process(200, "slurmstepd", 0, 'S', 20);
	open_incident(&incident, 1, "v1/uid_1000/job_7");
	cr_assert(neighbours().n == 1 && neighbours().jobs[0] == 8);
}

Test(neighbours, what_cannot_be_read_is_unknown_and_not_none)
{
	process(200, "slurmstepd", 0, 'S', 20);
	put("v2/sA1B2C3/step_0/slurm/cgroup.procs", "200\n");
	cr_assert(neighbours().unknown);
	cr_assert_eq(rename(scratch("v2"), scratch("moved")), 0);
	cr_assert(neighbours().unknown);
}

Test(neighbours, a_stuck_steps_daemon_is_left_over_even_outside_its_cgroup)
{
	put("v2/job_7/step_0/slurm/cgroup.procs", "%s", "");
	cr_assert(leftovers().ending && !leftovers().other_steps);
	ends(STEPD);
	cr_assert(!leftovers().ending && !leftovers().other_steps);
	process(102, "slurmstepd", 0, 'S', 9);
	put("v2/job_7/step_extern/slurm/cgroup.procs", "102\n");
	cr_assert(!leftovers().ending && leftovers().other_steps);
}

Test(survivors, remain_while_one_is_listed_or_the_cgroup_holds_a_task)
{
	cr_assert_eq(sf_survivors_remain(&incident), SF_YES);
	sf_pids_add(&incident.survivors[SF_SURVIVOR_TASK], TASK);
	put("v2/job_7/step_0/user/cgroup.threads", "%s", "");
	cr_assert_eq(sf_survivors_remain(&incident), SF_YES);
	process(TASK, "touch", 1000, 'Z', 11);
	cr_assert_eq(sf_survivors_remain(&incident), SF_NO);
	sf_dir_remove(scratch("v2/job_7/step_0/user"));
	cr_assert_eq(sf_survivors_remain(&incident), SF_NO);
}

Test(survivors, a_cgroup_that_cannot_be_read_is_not_empty)
{
	cr_assert_eq(unlink(scratch("v2/job_7/step_0/user/cgroup.threads")), 0);
	cr_assert_eq(mkdir(scratch("v2/job_7/step_0/user/cgroup.threads"), 0755), 0);
	cr_assert_eq(sf_survivors_remain(&incident), SF_UNKNOWN);
}

Test(survivors, a_later_run_in_the_same_cgroups_counts_only_if_the_list_is_incomplete)
{
	ends(STEPD);
	process(300, "slurmstepd", 0, 'S', 90);
	put("v2/job_7/step_0/slurm/cgroup.procs", "300\n");
	cr_assert_eq(sf_survivors_remain(&incident), SF_YES);
	incident.survivors_complete = true;
	cr_assert_eq(sf_survivors_remain(&incident), SF_NO);
}

Test(survivors, a_step_that_began_after_the_incident_is_of_the_same_run_only_while_an_older_step_lives)
{
	struct sf_stuck_step step = { .job = 7, .process = 300, .place = incident.place };

	process(300, "slurmstepd", 0, 'S', 40);
	cr_assert_eq(sf_step_age(&incident, &step), SF_STEP_OLDER);
	process(300, "slurmstepd", 0, 'S', 90);
	cr_assert_eq(sf_step_age(&incident, &step), SF_STEP_OF_LATER_RUN);
	process(102, "slurmstepd", 0, 'S', 9);
	put("v2/job_7/step_batch/slurm/cgroup.procs", "102\n");
	cr_assert_eq(sf_step_age(&incident, &step), SF_STEP_NEWER);
}

Test(survivors, each_process_is_noted_once_and_one_whose_stack_timed_out_is_set_apart)
{
	struct sf_thread threads[] = {
		{ .task.pid = 5, .role = SF_ROLE_SUBJECT },
		{ .task.pid = 5, .role = SF_ROLE_SUBJECT },
		{ .task.pid = 6, .role = SF_ROLE_SUBJECT, .read = SF_STACK_TIMED_OUT },
		{ .task.pid = 7, .role = SF_ROLE_BYSTANDER },
	};
	struct sf_sample sample = { .threads = { threads, SF_LEN(threads), 0 } };

	sf_survivors_note(&incident, &sample, SF_ROLE_SUBJECT);
	cr_assert(incident.survivors[SF_SURVIVOR_TASK].n == 1 && incident.survivors[SF_SURVIVOR_UNREADABLE].n == 1);
	cr_assert(incident.survivors_complete);
	sample.cut_short = true;
	sf_survivors_note(&incident, &sample, SF_ROLE_SUBJECT);
	cr_assert_not(incident.survivors_complete);
}

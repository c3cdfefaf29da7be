#include "tests/unit/support.h"

#include "lib/jobs/cap.h"
#include "lib/jobs/identity.h"
#include "lib/jobs/pids.h"

static const struct sf_limits site = { .base = 4096, .per_cpu = 512, .user_max = SF_UNSET, .extern_max = SF_UNSET };

Test(cap, follows_cpus_the_option_and_the_ceiling)
{
	struct sf_limits generous = site;

	generous.user_max = 20000;
	cr_assert_eq(sf_cap_for(&site, 8, 0, 1000000), 8192);
	cr_assert_eq(sf_cap_for(&site, 8, 100, 1000000), 100);
	cr_assert_eq(sf_cap_for(&site, 8, 99999, 1000000), 8192);
	cr_assert_eq(sf_cap_for(&generous, 8, 99999, 1000000), 20000);
	cr_assert_eq(sf_cap_for(&generous, 8, 0, 1000000), 8192);
	cr_assert_eq(sf_cap_for(&generous, 224, 0, 16384), 16384);
}

Test(cap, shares_keep_their_promises)
{
	for (int round = 0; round < 5000; round++) {
		struct sf_share steps[12];
		size_t n = 1 + pick(12);
		int64_t cap = 1 + pick(1000), total = 0, limits = 0;

		for (size_t i = 0; i < n; i++) {
			steps[i] = (struct sf_share){ .holds = pick(150), .own_max = SF_UNSET };
			total += steps[i].holds;
		}
		sf_cap_share(cap, steps, n);
		for (size_t i = 0; i < n; i++) {
			int64_t gain = steps[i].limit - steps[i].holds;

			limits += steps[i].limit;
			cr_assert_leq(gain, SF_MAX(cap - total, 0), "one step alone passes the cap");
			if (total <= cap)
				cr_assert_eq(gain, cap - total, "a job under its cap is refused");
		}
		cr_assert(total <= cap || limits <= cap, "a job over its cap can grow");
	}
}

Test(cap, jobs_that_grow_in_turn_leave_the_daemons_their_part_and_small_jobs_some_room)
{
	for (int round = 0; round < 300; round++) {
		struct sf_host host = { .most = 6000 + pick(60000), .in_use = 100, .jobs = 2 + pick(7) };
		int64_t holds[8] = { 0 };

		for (int turn = 0; turn < 200; turn++) {
			int64_t *job = &holds[1 + pick((unsigned)host.jobs - 1)],
				allowed = sf_node_allowance(&host, *job);

			cr_assert_geq(allowed, *job);
			host.in_use += allowed - *job;
			*job = allowed;
		}
		cr_assert_leq(host.in_use, host.most * 9 / 10);
		cr_assert_geq(sf_node_allowance(&host, 0), 64);
		cr_assert_lt(sf_node_room(&host), host.most / 50, "jobs were refused on a node with room");
	}
}

Test(cap, many_growing_jobs_do_not_hold_back_a_burst_on_an_empty_node)
{
	cr_assert_gt(sf_node_allowance(
			     &(struct sf_host){ .most = 32768, .in_use = 2500, .jobs = 64, .growing_jobs = 64 }, 10),
		     15000);
}

static struct sf_job job_of_two_steps(struct sf_step *steps, int batch, int other)
{
	struct sf_job job = { .id = 7, .cores = 1, .place.version = 2, .limits = site, .steps = { steps, 2, 2 } };

	job.limits.base = 150;
	job.limits.per_cpu = 0;
	SF_SET(job.place.job, "%s", scratch("job_7"));
	steps[0] = (struct sf_step){ .id = SF_STEP_BATCH, .counted = true, .limit = -2 };
	steps[1] = (struct sf_step){ .id = 0, .counted = true, .limit = -2 };
	put("job_7/step_batch/user/pids.current", "%d\n", batch);
	put("job_7/step_0/user/pids.current", "%d\n", other);
	put("job_7/step_batch/user/pids.max", "max\n");
	put("job_7/step_0/user/pids.max", "max\n");
	return job;
}

Test(cap, a_refusal_just_after_another_step_freed_pids_is_no_finding, .init = scratch_begin, .fini = scratch_end)
{
	struct sf_host host = { 8, 1, 100000 };
	struct sf_step steps[2];
	struct sf_job job = job_of_two_steps(steps, 10, 100);

	cr_assert_eq(sf_pids_balance(&job, &host, NULL), 0);
	cr_assert_str_eq(content("job_7/step_batch/user/pids.max"), "50");

	put("job_7/step_0/user/pids.current", "1\n");
	put("job_7/step_batch/user/pids.current", "50\n");
	put("job_7/step_batch/user/pids.events", "max 3\n");
	sf_pids_balance(&job, &host, NULL);
	cr_assert_eq(job.refusals, 0);
	cr_assert_str_eq(content("job_7/step_batch/user/pids.max"), "149");

	put("job_7/step_batch/user/pids.events", "max 5\n");
	sf_pids_balance(&job, &host, NULL);
	cr_assert_eq(job.refusals, 2);
}

Test(cap, an_outdated_topology_does_not_lower_a_jobs_cap, .init = scratch_begin, .fini = scratch_end)
{
	struct sf_step steps[2];
	struct sf_job job = job_of_two_steps(steps, 10, 10);

	job.limits.per_cpu = 30;
	job.cores = 2;
	sf_pids_balance(&job, &(struct sf_host){ 16, 2, 100000 }, NULL);
	cr_assert_eq(job.cap, job.limits.base + 4 * job.limits.per_cpu);
	sf_pids_balance(&job, &(struct sf_host){ 8, 1, 100000 }, NULL);
	cr_assert_eq(job.cap, job.limits.base + 4 * job.limits.per_cpu);
}

Test(cap, a_thousand_nodes_send_a_few_messages)
{
	int speakers = 0;

	for (uint32_t index = 0; index < 1000; index++)
		speakers += sf_job_speaks(&(struct sf_job){ .node_index = index, .node_count = 1000 });
	cr_assert_eq(speakers, 4);
}

Test(cap, jobs_that_were_refused_just_before_the_reserve_make_the_node_short)
{
	struct sf_host host = { .most = 6000, .in_use = 4354 };

	cr_assert(sf_node_is_short(&host, true));
	cr_assert_not(sf_node_is_short(&host, false));
	host.in_use = 3000;
	cr_assert_not(sf_node_is_short(&host, true));
}

static struct sf_config settings_of(const char *text)
{
	struct sf_config config;

	sf_config_defaults(&config);
	sf_config_parse(&config, text, strlen(text), "test", SF_FROM_FILE, NULL);
	sf_config_soften(&config);
	return config;
}

static void edit(struct sf_job *job, const char *text)
{
	const struct sf_config config = settings_of(text);

	(job->id ? sf_job_follow_settings : sf_job_take_settings)(job, &config);
	job->id = 1;
}

Test(cap, a_running_job_follows_an_edit_only_where_that_loosens_its_cap)
{
	struct sf_job job = { .cpus = 4 };

	edit(&job, "PidsBase=100 PidsPerCPU=10");
	edit(&job, "PidsBase=130 PidsPerCPU=0 TellUsers=no");
	cr_assert(sf_cap_for(&job.limits, 4, 0, 9999) == 140 && job.quiet);
	edit(&job, "PidsBase=0 PidsPerCPU=50");
	cr_assert_eq(sf_cap_for(&job.limits, 4, 0, 9999), 200);
	edit(&job, "PidsBase=9000 PidsPerCPU=");
	cr_assert(sf_cap_for(&job.limits, 4, 0, 9999) == 200 && job.limits.mode == SF_CAP_ENFORCE);
	edit(&job, "CapMode=observe");
	edit(&job, "CapMode=enforce");
	cr_assert(job.limits.mode == SF_CAP_OBSERVE && job.meant_mode == SF_CAP_OBSERVE);
}

Test(cap, a_job_that_was_found_running_is_not_capped_once_its_lines_are_known)
{
	struct sf_job job = { .id = 1, .cpus = 4 };
	struct sf_config config = settings_of("PidsBase=100");

	config.undecided = SF_SELECTS(USER);
	sf_job_assume_settings(&job, &config);
	edit(&job, "PidsBase=100");
	cr_assert(!job.undecided && job.limits.mode == SF_CAP_OBSERVE);
}

Test(cap, a_job_that_was_found_with_a_cap_is_due_for_an_earlier_change_to_observe)
{
	struct sf_job job = { .id = 1, .cpus = 4 };
	const struct sf_config config = settings_of("CapMode=observe");

	sf_job_assume_settings(&job, &config);
	cr_assert_neq(job.fingerprint, config.fingerprint);
}

Test(cap, a_job_that_started_under_a_mistake_is_never_capped_and_shows_that_it_should_be)
{
	struct sf_job job = { .cpus = 4 };

	edit(&job, "PidsBase=1k");
	edit(&job, "PidsBase=1000");
	cr_assert(job.limits.mode == SF_CAP_OBSERVE && job.meant_mode == SF_CAP_ENFORCE);
}

Test(cap, no_series_of_edits_tightens_a_running_job)
{
	for (int round = 0; round < 300; round++) {
		struct sf_job job = { .cpus = 1 + pick(64) };

		for (int edits = 0; edits < 8; edits++) {
			const struct sf_job before = job;
			char text[200];

			SF_SET(text,
			       "CapMode=%s PidsBase=%u PidsPerCPU=%u AdoptSessionsMax=%u ExternPidsMax=%u PidsUserMax=%u",
			       sf_cap_modes[pick(8) ? 0 : pick(3)], pick(5000), pick(600), 1 + pick(400), 1 + pick(900),
			       1 + pick(90000));
			text[pick(sizeof(text))] = '\0';
			edit(&job, text);
			if (!before.id)
				continue;
			for (int64_t asked = 0; asked <= 50000; asked += 50000)
				cr_assert_geq(sf_cap_for(&job.limits, job.cpus, asked, 1 << 20),
					      sf_cap_for(&before.limits, job.cpus, asked, 1 << 20));
			cr_assert(job.limits.mode != SF_CAP_ENFORCE || before.limits.mode == SF_CAP_ENFORCE);
			cr_assert_geq((uint64_t)job.limits.extern_max, (uint64_t)before.limits.extern_max);
			cr_assert_geq(sf_cap_sessions(&job.limits, job.cpus),
				      sf_cap_sessions(&before.limits, job.cpus));
		}
	}
}

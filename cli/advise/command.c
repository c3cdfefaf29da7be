/* stepfence advise */
#include "cli/cli.h"

#include "cli/advise/cap_advice.h"

#define LEAST_EXITS 100
#define MOST_SHOWN 10

/* A quarter more than the slowest, in whole minutes, which never race with proctrack's wait. -1 for too few exits. */
static int64_t advise_timeout(const struct sf_history *history)
{
	return history->exits < LEAST_EXITS ? -1 : ((int64_t)(history->slowest_exit * 1.25 / 60) + 1) * 60;
}

static void store_pair(struct sf_pair pair, json_object *object)
{
	sf_json_add_int(object, "PidsBase", pair.base);
	sf_json_add_int(object, "PidsPerCPU", pair.per_cpu);
}

static void store_cap(const struct sf_cap_advice *advice, json_object *cap)
{
	json_object *hits = sf_json_add_array(cap, "jobs_hit"), *partitions = sf_json_add_array(cap, "partitions");

	store_pair(advice->general, cap);
	sf_json_add_int(cap, "hit", advice->hit_count);
	for (const struct sf_hit *hit = advice->hits; hit < advice->hits + SF_MIN(advice->hit_count, SF_MOST_HITS);
	     hit++) {
		json_object *job = sf_json_add_object(hits, NULL);

		sf_json_add_int(job, "job_id", hit->job.id);
		sf_json_add_int(job, "uid", hit->job.uid);
		sf_json_add_int(job, "cpus", hit->job.cpus);
		sf_json_add_int(job, "pids_peak", hit->job.peak);
		sf_json_add_bool(job, "capped", hit->job.capped);
	}
	for (size_t i = 0; i < advice->partition_count; i++) {
		json_object *line = sf_json_add_object(partitions, NULL);

		sf_json_add_text(line, "PartitionName", "%s", advice->partitions[i].name);
		store_pair(advice->partitions[i].pair, line);
		sf_json_add_int(line, "jobs", advice->partitions[i].jobs);
	}

	json_object *users = sf_json_add_array(cap, "users");

	for (const struct sf_user_cap *user = advice->users; user < advice->users + advice->user_count; user++) {
		json_object *line = sf_json_add_object(users, NULL);

		sf_json_add_int(line, "User", user->uid);
		store_pair(user->pair, line);
		sf_json_add_int(line, "jobs", user->jobs);
	}
}

static void print_json(const struct sf_history *history, double percent, const struct sf_cap_advice *advice,
		       json_object *document)
{
	sf_json_add_real(document, "share_percent", percent);
	sf_json_add_int(document, "damaged_records", history->damaged);
	sf_json_add_int(document, "sampled_records", history->sampled);
	sf_json_add_int(document, "jobs", advice->jobs);
	sf_json_add(document, "cap", NULL);
	if (advice->refusal.text[0])
		sf_json_add_text(document, "cap_note", "%s", advice->refusal.text);
	else
		store_cap(advice, sf_json_add_object(document, "cap"));
	sf_json_add_int(document, "exits", history->exits);
	sf_json_add_real(document, "slowest_exit_seconds", history->slowest_exit);
	sf_json_add_known(document, "UnkillableStepTimeout", advise_timeout(history));
	puts(sf_json_pretty(document));
}

static void print_cap(const struct sf_history *history, double percent, const struct sf_cap_advice *advice)
{
	const int64_t hits = advice->hit_count;

	printf("The lowest cap that would have refused at most %g%% of them, for stepfence.conf:\n  PidsBase=%lld\n  PidsPerCPU=%lld\n",
	       percent, (long long)advice->general.base, (long long)advice->general.per_cpu);
	for (const struct sf_partition_cap *line = advice->partitions;
	     line < advice->partitions + advice->partition_count; line++)
		printf("  PartitionName=%s PidsBase=%lld PidsPerCPU=%lld  # from %s\n", line->name,
		       (long long)line->pair.base, (long long)line->pair.per_cpu, sf_counted(line->jobs, "job").text);
	for (const struct sf_user_cap *line = advice->users; line < advice->users + advice->user_count; line++)
		printf("  User=%u PidsBase=%lld PidsPerCPU=%lld  # from %s\n", line->uid, (long long)line->pair.base,
		       (long long)line->pair.per_cpu, sf_counted(line->jobs, "job").text);
	printf("This cap leaves no headroom, and would have hit %s%s\n", sf_counted(hits, "job").text,
	       hits ? ":" : ".");
	for (const struct sf_hit *hit = advice->hits; hit < advice->hits + SF_MIN(hits, MOST_SHOWN); hit++)
		printf("  job %u, uid %u: %s on %s%s\n", hit->job.id, hit->job.uid, sf_count(hit->job.peak).text,
		       sf_counted(hit->job.cpus, "CPU").text, hit->job.capped ? ", where it was capped" : "");
	if (hits > MOST_SHOWN)
		printf("  and %s more\n", sf_count(hits - MOST_SHOWN).text);
	if (history->sampled)
		printf("\nThis cap may be too low. %s came from a kernel without pids.peak, where stepfence counts a job's\n"
		       "processes once a second and misses shorter bursts. Add more headroom.\n",
		       sf_counted(history->sampled, "record").text);
}

static void print_text(const struct sf_history *history, double percent, const struct sf_cap_advice *advice)
{
	printf("From the records of %s.\n\n", sf_counted(advice->jobs, "job").text);
	if (advice->refusal.text[0])
		printf("No cap is advised. %s\n", advice->refusal.text);
	else
		print_cap(history, percent, advice);
	if (advise_timeout(history) >= 0)
		printf("\nThe slowest of %s took %s. To cover it, in slurm.conf:\n  UnkillableStepTimeout=%lld\n"
		       "Take 5 x MessageTimeout instead, if that is more.\n",
		       sf_counted(history->exits, "exit").text, sf_span(history->slowest_exit).text,
		       (long long)advise_timeout(history));
	else
		printf("\nNo timeout is advised. Too little data: that takes at least %d exits.\n", LEAST_EXITS);
}

static int run(const struct sf_call *call)
{
	static struct sf_cap_advice advice;
	SF_JSON document = sf_json_document();
	SF_AUTO(sf_history_free) struct sf_history history = { .skipped = sf_json_add_array(document, "skipped") };
	struct sf_config config;
	struct sf_err err;
	double percent = 0.1;

	if (!sf_call_percent(call, "share", 50, &percent))
		return SF_EXIT_USAGE;
	sf_config_load(&config, NULL);

	char *const own[] = { config.report_dir };

	if (sf_history_read(call->count ? call->operands : own, call->count ? call->count : sf_file_exists(*own, NULL),
			    &history, &err) < 0)
		return sf_call_fail("%s", err.text);
	if (history.damaged)
		sf_call_fail("skipped %s", sf_counted(history.damaged, "damaged record").text);
	if (sf_advise_cap(&history, percent, &advice, &err) < 0)
		return sf_call_fail("%s", err.text);
	if (call->json)
		print_json(&history, percent, &advice, document);
	else
		print_text(&history, percent, &advice);
	return SF_EXIT_OK;
}

const struct sf_command sf_command_advise = {
	.name = "advise",
	.operands = "[DIR...]",
	.summary =
		"Advise a cap and an UnkillableStepTimeout from the site's own records.\n"
		"Reads the job records and incidents in each DIR, or in this node's ReportDir. A file of records will do too.",
	.most = -1,
	.run = run,
	.options = { { "share", "PERCENT", "the share of jobs that the cap may refuse (default 0.1)" } },
};

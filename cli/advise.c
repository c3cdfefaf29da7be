/* stepfence advise */
#include "cli/cli.h"

#include "cli/cap_advice.h"

#define LEAST_EXITS 100
#define MOST_SHOWN 10

/* A quarter more than the slowest, in whole minutes, which never race with proctrack's wait. */
static void advise_timeout(const struct sf_history *history, json_object *advice)
{
	int64_t minutes = (int64_t)(history->slowest_exit * 1.25 / 60) + 1;

	sf_json_add_int(advice, "exits", history->exits);
	sf_json_add_real(advice, "slowest_exit_seconds", history->slowest_exit);
	sf_json_add_known(advice, "UnkillableStepTimeout", history->exits < LEAST_EXITS ? -1 : minutes * 60);
}

static void print_cap(json_object *advice)
{
	json_object *cap = sf_json_get(advice, "cap");
	int64_t hit = sf_json_int(cap, "hit");

	if (!cap) {
		printf("No cap is advised. %s\n", sf_json_text(advice, "cap_note"));
		return;
	}
	printf("The lowest cap that would have refused at most %g%% of them, for stepfence.conf:\n  PidsBase=%lld\n  PidsPerCPU=%lld\n",
	       sf_json_real(advice, "share_percent"), (long long)sf_json_int(cap, "PidsBase"),
	       (long long)sf_json_int(cap, "PidsPerCPU"));
	SF_JSON_EACH(line, sf_json_get(cap, "partitions"))
		printf("  PartitionName=%s PidsBase=%lld PidsPerCPU=%lld  # from %s\n",
		       sf_json_text(line, "PartitionName"), (long long)sf_json_int(line, "PidsBase"),
		       (long long)sf_json_int(line, "PidsPerCPU"), sf_counted(sf_json_int(line, "jobs"), "job").text);
	printf("This cap leaves no headroom, and would have hit %s%s\n", sf_counted(hit, "job").text, hit ? ":" : ".");
	SF_JSON_EACH(job, sf_json_get(cap, "jobs_hit"))
		if (job_index < MOST_SHOWN)
			printf("  job %lld, uid %lld: %s on %s%s\n", (long long)sf_json_int(job, "job_id"),
			       (long long)sf_json_int(job, "uid"), sf_count(sf_json_int(job, "pids_peak")).text,
			       sf_counted(sf_json_int(job, "cpus"), "CPU").text,
			       sf_json_bool(job, "capped") ? ", where it was capped" : "");
	if (hit > MOST_SHOWN)
		printf("  and %s more\n", sf_count(hit - MOST_SHOWN).text);
	if (sf_json_int(advice, "sampled_records"))
		printf("\nThis cap may be too low. %s came from a kernel without pids.peak, where stepfence counts a job's\n"
		       "processes once a second and misses shorter bursts. Add more headroom.\n",
		       sf_counted(sf_json_int(advice, "sampled_records"), "record").text);
}

static void print(json_object *advice)
{
	printf("From the records of %s.\n\n", sf_counted(sf_json_int(advice, "jobs"), "job").text);
	print_cap(advice);
	if (sf_json_get(advice, "UnkillableStepTimeout"))
		printf("\nThe slowest of %s took %s. To cover it, in slurm.conf:\n  UnkillableStepTimeout=%lld\n"
		       "Take 5 x MessageTimeout instead, if that is more.\n",
		       sf_counted(sf_json_int(advice, "exits"), "exit").text,
		       sf_span(sf_json_real(advice, "slowest_exit_seconds")).text,
		       (long long)sf_json_int(advice, "UnkillableStepTimeout"));
	else
		printf("\nNo timeout is advised. Too little data: that takes at least %d exits.\n", LEAST_EXITS);
}

static int run(const struct sf_call *call)
{
	SF_JSON advice = sf_json_document();
	SF_AUTO(sf_history_free) struct sf_history history = { .skipped = sf_json_add_array(advice, "skipped") };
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
	sf_json_add_real(advice, "share_percent", percent);
	sf_json_add_int(advice, "damaged_records", history.damaged);
	sf_json_add_int(advice, "sampled_records", history.sampled);
	if (sf_advise_cap(&history, percent, advice, &err) < 0)
		return sf_call_fail("%s", err.text);
	advise_timeout(&history, advice);
	if (call->json)
		puts(sf_json_pretty(advice));
	else
		print(advice);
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

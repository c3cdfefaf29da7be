/* stepfence cluster */
#include "cli/cli.h"

#include "cli/cluster/view.h"
#include "lib/base/child.h"
#include "lib/base/lock.h"

#include <errno.h>

#define PRESENT_SECONDS 60
#define PAST_SECONDS 600
#define OUTPUT_BYTES (128 << 20)
#define LONGEST_PAST (3650 * 86400L)
/* Where Slurm does not say when a job ran. */
#define JOB_PAST (30 * 86400L)
/* An incident opens some minutes after its job's end. */
#define AFTER_JOB_SECONDS 900
#define MOST_TOLD 10

struct question {
	const struct sf_config *config;
	const char *nodes, *job;
	int64_t job_id, task, past; /* task is -1, and past 0, unless given */
	bool json;
	char *output; /* shared with the child */
	/* From the child: */
	struct sf_err note;
};

struct gathering {
	struct sf_slurm_records records;
	struct sf_names wanted; /* sorted; empty for all nodes */
	int64_t now;
	bool past, failed;
};

static int name_order(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void take_record(const struct sf_slurm_record *record, void *data)
{
	struct gathering *gathering = data;

	if (!record->reason[0] || (gathering->wanted.n && !SF_FIND(gathering->wanted, record->node, name_order)))
		return;
	if (SF_GROW(gathering->records))
		SF_LAST(gathering->records) = *record;
	else
		gathering->failed = true;
}

/* Beside slurmdbd's records, the present one comes last and adds no time: the node may still run jobs. */
static void take_present(const struct sf_slurm_record *record, void *data)
{
	const struct gathering *gathering = data;
	struct sf_slurm_record present = *record;

	present.began = gathering->past ? gathering->now + 1 : record->began;
	take_record(&present, data);
}

static bool ran_there(const struct sf_slurm_run *run, const struct sf_names *nodes, const struct sf_outage *outage)
{
	return SF_FIND(*nodes, outage->node, name_order) && outage->until >= run->began &&
	       (!run->ended || outage->opened <= run->ended + AFTER_JOB_SECONDS);
}

static void tell_owner(const struct sf_outage *outage, bool named, struct sf_cluster_view *view)
{
	const struct sf_reason_parts *parts = &outage->parts;
	const struct sf_cause *cause = sf_cause_named(parts->cause);
	const char *blame =
		sf_cause_blame(cause != &sf_cause_other ? cause : sf_cause_tagged(parts->cause), parts->mount[0]);
	struct sf_word date = sf_utc(outage->opened, SF_DATE);

	if (view->owner.n >= MOST_TOLD)
		return;
	if (!named)
		sf_lines_add(
			&view->owner,
			"Job %s ran on %s, which was taken out of service at %s. The node's reason names other jobs, so yours may not have suffered. If it did: %s",
			view->job, outage->node, date.text, blame);
	else if (parts->kind == SF_REASON_KIND_HUNG)
		sf_lines_add(&view->owner, "Job %s hung on %s, which was found at %s. %s", view->job, outage->node,
			     date.text, blame);
	else
		sf_lines_add(&view->owner, "Job %s could not be ended on %s at %s. %s", view->job, outage->node,
			     date.text, blame);
}

/* A reason names only the newest of a node's stuck jobs, so the job's nodes and times count too. */
static void keep_job(const struct question *question, const struct sf_slurm_runs *runs, struct sf_cluster_view *view)
{
	enum { UNRELATED, SAME_NODE, NAMED };
	SF_FREE char *relation = calloc(view->outages.n + 1, 1);
	size_t kept = 0;

	SF_EACH(run, *runs) {
		SF_FREE struct sf_names nodes = { 0 };

		sf_hostlist_expand(run->nodes, &nodes);
		SF_SORT(nodes, name_order);
		for (size_t i = 0; relation && i < view->outages.n; i++) {
			if (sf_outage_names_job(&view->outages.at[i], run->id))
				relation[i] = NAMED;
			else if (!relation[i] && ran_there(run, &nodes, &view->outages.at[i]))
				relation[i] = SAME_NODE;
		}
	}
	for (size_t i = 0; relation && i < view->outages.n; i++) {
		bool named =
			relation[i] == NAMED ||
			(question->task < 0 && sf_outage_names_job(&view->outages.at[i], (uint32_t)question->job_id));

		if (!named && !relation[i])
			continue;
		tell_owner(&view->outages.at[i], named, view);
		view->outages.at[kept++] = view->outages.at[i];
	}
	view->outages.n = kept;
	if (!kept)
		sf_lines_add(
			&view->owner,
			"Slurm has no record of a node that was out of service for job %s. A hang that the job survived leaves none: look for a line from stepfence in the job's output.",
			view->job);
}

static int64_t first_date(const struct question *question, const struct sf_slurm_runs *runs, int64_t now)
{
	int64_t first = runs->n ? now : now - JOB_PAST;

	SF_EACH(run, *runs)
		first = run->began > 0 ? SF_MIN(first, run->began) : first;
	return question->past ? now - question->past : first;
}

static int answer(void *data, struct sf_err *err)
{
	struct question *question = data;
	struct gathering gathering = { .now = sf_date() };
	struct sf_cluster_view view = { .now = gathering.now, .job = question->job };
	struct sf_slurm_runs runs = { 0 };
	SF_FREE struct sf_buf out = { 0 };

	if (sf_slurm_start(question->config, err) < 0)
		return -1;
	if (question->nodes && (!sf_hostlist_expand(question->nodes, &gathering.wanted) || !gathering.wanted.n))
		return sf_fail(err, "--node takes a list such as gpu[001-200],cpu7, not \"%.40s\"", question->nodes);
	SF_SORT(gathering.wanted, name_order);
	if (question->job)
		sf_slurm_find_runs((uint32_t)question->job_id, question->task, &runs);

	int64_t since = first_date(question, &runs, view.now);

	view.past = gathering.past = (question->past || question->job) &&
				     sf_slurm_visit_past(since, take_record, &gathering, &question->note) == 0;
	if (sf_slurm_visit_nodes(take_present, &gathering, err) < 0)
		return -1;
	if (gathering.failed || !sf_outages_find(&gathering.records, since, view.now, &view.outages))
		return sf_fail(err, "no memory for the nodes' records; ask for a shorter time or fewer nodes");
	if (question->job)
		keep_job(question, &runs, &view);
	if (!(question->json ? sf_cluster_view_json : sf_cluster_view_text)(&view, &out) || out.failed ||
	    out.length >= OUTPUT_BYTES)
		return sf_fail(err, "no room for the answer; ask for a shorter time or fewer nodes");
	memcpy(question->output, sf_buf_text(&out), out.length);
	return 0;
}

/* 812, or 800_12 for a task of an array. */
static bool parse_job(struct question *question)
{
	char text[32], *task = text;

	return SF_SET(text, "%s", question->job) &&
	       sf_parse_count(strsep(&task, "_"), UINT32_MAX - 2, &question->job_id) && question->job_id > 0 &&
	       (!task || sf_parse_count(task, UINT32_MAX - 2, &question->task));
}

static int run(const struct sf_call *call)
{
	struct sf_config config = { 0 };
	struct question question = { &config, sf_call_option(call, "node"), sf_call_option(call, "job"), .task = -1,
				     .json = call->json };
	const char *since = sf_call_option(call, "since");
	struct sf_err err;

	if (since && (!sf_parse_duration(since, LONGEST_PAST, &question.past) || !question.past))
		return sf_call_misuse(call, "--since takes a duration such as 30m, 12h or 7d, not \"%.40s\"", since);
	if (question.job && !parse_job(&question))
		return sf_call_misuse(call, "--job takes an id such as 812 or 800_12, not \"%.40s\"", question.job);
	sf_lock_create_nothing();
	/* An ordinary user may not be able to read the file, and only SlurmConf matters here. */
	sf_config_load(&config, NULL);
	question.output = sf_shared_new(OUTPUT_BYTES);
	if (!question.output)
		return sf_call_fail("no memory for the answer");
	if (sf_child_run(SF_POOL_DOCTOR, since || question.job ? PAST_SECONDS : PRESENT_SECONDS, answer, &question,
			 sizeof(question), &err) < 0)
		return sf_call_fail(
			"%s%s", err.text,
			errno == ECHILD ? "; libslurm cannot start, so check that sinfo works on this host" : "");
	fputs(question.output, stdout);
	if (question.note.text[0])
		sf_call_fail("%s; only the nodes' present reasons are shown", question.note.text);
	return question.note.text[0] && since ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_command_cluster = {
	.name = "cluster",
	.operands = "",
	.summary = "Show which nodes are out of service because jobs hang, grouped into events.\n"
		   "Any user can run this on any host where sinfo works. Times are in UTC.",
	.run = run,
	.options = { { "since", "DURATION", "add the events of that time from slurmdbd, with the node-hours lost" },
		     { "job", "ID", "say what happened to that job, and whose fault it was" },
		     { "node", "LIST", "show only those nodes, such as gpu[001-200]" } },
};

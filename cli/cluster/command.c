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
#define ACTIONS_PAST (7 * 86400L)

struct errand {
	const struct sf_config *config;
	struct sf_cluster_question question;
	bool json;
	char *output; /* shared with the child */
	/* From the child: */
	struct sf_err note;
};

static bool write_json(const struct sf_cluster_view *view, const struct sf_lines *owner, struct sf_buf *out)
{
	SF_JSON document = sf_json_document();

	if (!sf_cluster_events_store(view, document))
		return false;
	if (view->question->jobs || view->question->job)
		sf_cluster_jobs_store(view, document);
	if (view->question->actions)
		sf_cluster_actions_store(view, document);

	json_object *lines = view->question->job ? sf_json_add_array(document, "owner_text") : NULL;

	SF_EACH(line, *owner)
		sf_json_add_text(lines, NULL, "%s", line->text);
	sf_buf_printf(out, "%s\n", sf_json_pretty(document));
	return true;
}

static void part_from_above(struct sf_buf *out)
{
	if (out->length)
		sf_buf_printf(out, "\n");
}

static bool write_text(const struct sf_cluster_view *view, const struct sf_lines *owner, struct sf_buf *out)
{
	const struct sf_cluster_question *question = view->question;

	if ((question->all || (!question->jobs && !question->actions)) && !sf_cluster_events_print(view, out))
		return false;
	if (question->jobs) {
		part_from_above(out);
		sf_cluster_jobs_print(view, out);
	} else if (owner->n) {
		part_from_above(out);
		SF_EACH(line, *owner)
			sf_buf_printf(out, "%s\n", sf_plain(line->text));
	}
	if (question->actions) {
		part_from_above(out);
		sf_cluster_actions_print(view, out);
	}
	return true;
}

static int answer(void *data, struct sf_err *err)
{
	static struct sf_cluster_view view;
	struct errand *errand = data;
	SF_FREE struct sf_lines owner = { 0 };
	SF_FREE struct sf_buf out = { 0 };

	view = (struct sf_cluster_view){ .question = &errand->question, .now = sf_date() };
	if (sf_slurm_start(errand->config, err) < 0 || sf_cluster_gather(&view, err) < 0)
		return -1;
	errand->note = view.note;
	if (errand->question.job)
		sf_cluster_owner_text(&view, &owner);
	if (!(errand->json ? write_json : write_text)(&view, &owner, &out) || out.failed || out.length >= OUTPUT_BYTES)
		return sf_fail(err, "no room for the answer; ask for a shorter time or fewer nodes");
	memcpy(errand->output, sf_buf_text(&out), out.length);
	return 0;
}

/* 812, or 800_12 for a task of an array. */
static bool parse_job(const char *typed, struct sf_slurm_job_choice *choice)
{
	char text[32], *task = text;
	int64_t id = 0;
	bool valid = SF_SET(text, "%s", typed) && sf_parse_count(strsep(&task, "_"), UINT32_MAX - 2, &id) && id > 0 &&
		     (!task || sf_parse_count(task, UINT32_MAX - 2, &choice->task));

	choice->id = (uint32_t)id;
	return valid;
}

static int run(const struct sf_call *call)
{
	struct sf_config config = { 0 };
	struct errand errand = { &config,
				 { sf_call_option(call, "node"), sf_call_option(call, "job"), .choice.task = -1,
				   .jobs = sf_call_option(call, "jobs"), .actions = sf_call_option(call, "actions"),
				   .all = sf_call_option(call, "all") },
				 .json = call->json };
	struct sf_cluster_question *question = &errand.question;
	const char *since = sf_call_option(call, "since");
	struct sf_err err;

	if (since && (!sf_parse_duration(since, LONGEST_PAST, &question->past) || !question->past))
		return sf_call_misuse(call, "--since takes a duration such as 30m, 12h or 7d, not \"%.40s\"", since);
	if (question->job && !parse_job(question->job, &question->choice))
		return sf_call_misuse(call, "--job takes an id such as 812 or 800_12, not \"%.40s\"", question->job);
	if (question->job && (question->actions || question->all))
		return sf_call_misuse(call, "--actions and --all are about nodes, so they do not go with --job");
	question->past = question->actions && !since ? ACTIONS_PAST : question->past;
	sf_lock_create_nothing();
	/* An ordinary user may not be able to read the file, and only SlurmConf matters here. */
	sf_config_load(&config, NULL);
	errand.output = sf_shared_new(OUTPUT_BYTES);
	if (!errand.output)
		return sf_call_fail("no memory for the answer");
	if (sf_child_run(SF_POOL_DOCTOR,
			 question->past || question->job || question->jobs ? PAST_SECONDS : PRESENT_SECONDS, answer,
			 &errand, sizeof(errand), &err) < 0)
		return sf_call_fail(
			"%s%s", err.text,
			errno == ECHILD ? "; libslurm cannot start, so check that sinfo works on this host" : "");
	fputs(errand.output, stdout);
	if (errand.note.text[0])
		sf_call_fail("%s; only what slurmctld knows now is sure to be shown", errand.note.text);
	return errand.note.text[0] && question->past ? SF_EXIT_FAILURE : SF_EXIT_OK;
}

const struct sf_command sf_command_cluster = {
	.name = "cluster",
	.operands = "",
	.summary = "Show the nodes on which jobs hang, or which are out of service for that, grouped into events.\n"
		   "Any user can run this on any host where sinfo works. Times are in UTC.",
	.run = run,
	.options = { { "since", "DURATION", "add the events of that time from slurmdbd, with the node-hours lost" },
		     { "job", "ID", "say what happened to that job, and whose fault it was" },
		     { "jobs", NULL, "list the jobs that hang now, or with --since all that were hurt" },
		     { "actions", NULL, "list each drain, DOWN, reboot and resume (default --since 7d)" },
		     { "all", NULL, "add the nodes that are out of service for any other reason" },
		     { "node", "LIST", "show only those nodes, such as gpu[001-200]" } },
};

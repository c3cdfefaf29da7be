/* stepfence why */
#include "cli/cli.h"

#include "cli/why/why.h"
#include "lib/base/child.h"
#include "lib/base/lock.h"

#include <errno.h>

#define SECONDS 360
/* For a pager to take the output. */
#define PRINT_SECONDS 86400

struct question {
	const struct sf_call *call;
	struct sf_config config;
	int64_t id, task, step; /* task is -1, and step SF_ANY_STEP, unless given */
};

static bool parse_step(const char *text, int64_t *step)
{
	for (*step = SF_STEP_INTERACTIVE; *step <= SF_STEP_EXTERN; ++*step)
		if (strcasecmp(text, sf_step_name((uint32_t)*step).text) == 0)
			return true;
	return sf_parse_count(text, SF_STEP_INTERACTIVE - 1, step);
}

/* 812, 800_12 or 812+1, and then perhaps .STEP. A heterogeneous job's ranks wait for each other, so all components are
 * asked. */
static bool parse_job(const char *name, struct question *question)
{
	char text[64], *step = text;
	int64_t component;

	if (!SF_SET(text, "%s", name))
		return false;

	char *offset = strsep(&step, "."), *task = strsep(&offset, "+");

	return sf_parse_count(strsep(&task, "_"), UINT32_MAX - 2, &question->id) && question->id > 0 &&
	       (!task || sf_parse_count(task, UINT32_MAX - 2, &question->task)) &&
	       (!offset || sf_parse_count(offset, UINT32_MAX, &component)) &&
	       (!step || parse_step(step, &question->step));
}

static int find_job(const struct question *question, struct sf_job_parts *parts, struct sf_err *err)
{
	size_t running = 0;

	if (sf_slurm_job_parts((uint32_t)question->id, question->task, parts, err) < 0)
		return -1;
	if (!parts->n || (getuid() != 0 && parts->at->uid != getuid()))
		return sf_fail(err, getuid() ? "Slurm knows no job %s of yours" : "Slurm knows no job %s",
			       question->call->operands[0]);
	SF_EACH(part, *parts)
		running += part->phase == SF_JOB_RUNNING;
	if (parts->at->is_array_task && running > 1)
		return sf_fail(err, "job %lld is an array with %zu running tasks; name one as %lld_TASK",
			       (long long)question->id, running, (long long)question->id);
	return running > 0;
}

static int answer(void *data, struct sf_err *err)
{
	const struct question *question = data;
	struct sf_job_parts parts = { 0 };
	struct sf_ranks ranks = { 0 };
	struct sf_why_view view = { question->call->operands[0], question->step != SF_ANY_STEP, "RUNNING",
				    .ranks = &ranks };
	int runs = sf_slurm_start(&question->config, err) < 0 ? -1 : find_job(question, &parts, err);

	if (runs < 0 || (runs && sf_why_ask_nodes(&question->config, &parts, &ranks, err) < 0))
		return -1;
	if (runs) {
		sf_ranks_compare(&ranks, question->step, &view.comparison);
		sf_rank_groups_of(&view.comparison, &view.groups);
		sf_why_word_comparison(&view);
	} else {
		sf_why_word_idle_job(&parts, &view);
	}
	sf_child_allow(PRINT_SECONDS);
	if (question->call->json)
		sf_why_print_json(&view);
	else
		sf_why_print(&view, sf_call_option(question->call, "stacks"));
	return fflush(stdout) == 0 ? 0 : sf_fail(err, "cannot write the output: %m");
}

static int run(const struct sf_call *call)
{
	struct question question = { call, .task = -1, .step = SF_ANY_STEP };
	struct sf_err err;

	if (!parse_job(call->operands[0], &question))
		return sf_call_misuse(call, "why takes a job such as 812, 800_12 or 812.0, not \"%.40s\"",
				      call->operands[0]);
	if (sf_call_option(call, "carry"))
		return sf_why_carry(call->operands[0]) ?
			       sf_call_misuse(call, "--carry works only in a task of a Slurm step") :
			       SF_EXIT_OK;
	sf_lock_create_nothing();
	/* An ordinary user may not be able to read the file, and only SlurmConf matters here. */
	sf_config_load(&question.config, NULL);
	if (sf_child_run(SF_POOL_DOCTOR, SECONDS, answer, &question, 0, &err) == 0)
		return SF_EXIT_OK;
	return sf_call_fail("%s%s", err.text,
			    errno == ECHILD ? "; libslurm cannot start, so check that sinfo works on this host" : "");
}

const struct sf_command sf_command_why = {
	.name = "why",
	.operands = "JOB[.STEP]",
	.summary =
		"Name the rank that holds a job up, its node, and what it waits for.\n"
		"The job's owner and root can run this on any host where srun works. It stops no process of the job.",
	.least = 1,
	.most = 1,
	.run = run,
	.options = { { "stacks", NULL, "show every group's whole stack" },
		     { "carry", NULL,
		       "for the step that this command starts: pass the question on to the node's watcher" } },
};

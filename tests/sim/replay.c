/* Runs the steps in its arguments on the model of slurmctld, and prints the first node and all jobs after the last. */
#include "tests/sim/slurmctld.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct model model = { .return_to_service = true };

/* The text is a job's number from 0. */
static bool change_job(const char *word, const char *text)
{
	int number = (int)(strtoul(text, NULL, 10) % MODEL_JOBS);
	struct model_job *job = &model.jobs[number];

	if (strcmp(word, "start") == 0)
		*job = (struct model_job){ .id = 1, .nodes = 1 };
	else if (strcmp(word, "component") == 0)
		*job = (struct model_job){ .id = 1, .het_id = 1, .nodes = 1U << number };
	else if (strcmp(word, "suspend") == 0)
		job->state = MODEL_SUSPENDED;
	else if (strcmp(word, "continue") == 0)
		job->state = MODEL_RUNNING;
	else if (strcmp(word, "cancel") == 0)
		model_end_job(&model, job, MODEL_ENDED);
	else if (strcmp(word, "complete") == 0 || strcmp(word, "epilog_fails") == 0)
		model_complete(&model, job, __builtin_ctz(job->nodes), *word == 'e');
	else
		return false;
	model.job_count += number == model.job_count;
	return true;
}

/* A step is WORD or WORD=TEXT. Returns false if slurmctld refuses it. */
static bool take_step(char *step)
{
	const char *word = strsep(&step, "="), *text = step ? step : "";

	if (strcmp(word, "resume") == 0)
		return model_resume(&model, 0);
	model.timeout_undrains = strcmp(text, "undrains") == 0;
	if (strcmp(word, "drain") == 0 || strcmp(word, "drain_for_an_hour") == 0)
		model_drain(&model, 0, text, word[strlen("drain")] ? 3600 : 0);
	else if (strcmp(word, "down") == 0)
		model_down(&model, 0, text, 0);
	else if (strcmp(word, "reason") == 0)
		model_set_reason(&model, 0, text);
	else if (strcmp(word, "reboot") == 0)
		model_request_reboot(&model, 0);
	else if (strcmp(word, "power_down") == 0)
		model_request_power_down(&model, 0, 0);
	else if (strcmp(word, "timeout") == 0)
		model_reboot_times_out(&model, 0);
	else if (strcmp(word, "register") == 0)
		model_register(&model, 0, false);
	else if (!change_job(word, text))
		abort();
	return true;
}

int main(int argc, char **argv)
{
	const struct model_node *node = model.nodes;
	int running = 0;
	bool taken = true;

	for (int i = 1; i < argc; i++) {
		taken = take_step(argv[i]);
		model_background(&model, 0);
	}
	for (int i = 0; i < MODEL_NODES; i++)
		running += model_count(&model, i, MODEL_RUNNING);
	printf("refused=%d drain=%d down=%d rebooting=%d powering=%d timer=%d empty=%d running=%d suspended=%d completing=%d reason=%s\n",
	       !taken, node->drain, node->down, node->reboot_requested || node->reboot_issued, node->powering_down,
	       node->resume_date != 0, model_is_empty(&model, 0), running, model_count(&model, 0, MODEL_SUSPENDED),
	       model_count_completing(&model, 0), model_in_service(node) ? "" : node->reason);
	return 0;
}

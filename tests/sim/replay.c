/* Runs the steps in its arguments on the model of slurmctld, and prints the node and its jobs after the last. */
#include "tests/sim/slurmctld.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const job_states[] = { "ENDED", "RUNNING", "SUSPENDED", "COMPLETING", NULL };

/* A step is WORD or WORD=TEXT. For a job's state, the text is the job's number from 0. Returns false if refused. */
static bool take_step(struct model_node *node, char *text)
{
	const char *word = strsep(&text, "=");

	for (int state = 0; text && job_states[state]; state++) {
		if (strcmp(word, job_states[state]) == 0) {
			node->jobs[strtoul(text, NULL, 10) % MODEL_JOBS].state = (enum model_job_state)state;
			return true;
		}
	}
	if (strcmp(word, "resume") == 0)
		return model_resume(node);
	if (text && strcmp(word, "drain") == 0)
		model_drain(node, text);
	else if (text && strcmp(word, "down") == 0)
		model_down(node, text);
	else if (text && strcmp(word, "reason") == 0)
		model_set_reason(node, text);
	else if (strcmp(word, "reboot") == 0)
		model_request_reboot(node);
	else if (text && strcmp(word, "timeout") == 0)
		model_reboot_times_out(node, strcmp(text, "undrains") == 0);
	else if (strcmp(word, "register") == 0)
		model_register(node, true);
	else
		abort();
	return true;
}

int main(int argc, char **argv)
{
	struct model_node node = { 0 };
	bool taken = true;

	for (int i = 1; i < argc; i++) {
		taken = take_step(&node, argv[i]);
		model_background(&node);
	}
	printf("refused=%d drain=%d down=%d rebooting=%d empty=%d running=%d suspended=%d completing=%d reason=%s\n",
	       !taken, node.drain, node.down, node.reboot_requested || node.reboot_issued, model_is_empty(&node),
	       model_count(&node, MODEL_RUNNING), model_count(&node, MODEL_SUSPENDED),
	       model_count(&node, MODEL_COMPLETING), model_in_service(&node) ? "" : node.reason);
	return 0;
}

#include "tests/sim/slurmctld.h"

#include <stdio.h>
#include <string.h>

int model_count(const struct model_node *node, enum model_job_state state)
{
	int count = 0;

	for (int i = 0; i < MODEL_JOBS; i++)
		count += node->jobs[i].state == state;
	return count;
}

bool model_in_service(const struct model_node *node)
{
	return !node->drain && !node->down;
}

bool model_is_empty(const struct model_node *node)
{
	return node->down || !model_count(node, MODEL_RUNNING);
}

void model_set_reason(struct model_node *node, const char *reason)
{
	snprintf(node->reason, sizeof(node->reason), "%s", reason);
}

void model_drain(struct model_node *node, const char *reason)
{
	node->drain = true;
	model_set_reason(node, reason);
}

void model_down(struct model_node *node, const char *reason)
{
	node->down = true;
	model_set_reason(node, reason);
	for (int i = 0; i < MODEL_JOBS; i++)
		node->jobs[i].state = MODEL_ENDED;
}

/* A node that has jobs keeps the text of its reason. */
bool model_resume(struct model_node *node)
{
	if (model_in_service(node) && !node->reboot_requested)
		return false;
	node->drain = node->down = node->reboot_requested = node->reboot_issued = node->power_down = false;
	if (model_count(node, MODEL_ENDED) == MODEL_JOBS)
		node->reason[0] = '\0';
	return true;
}

void model_append(struct model_node *node, const char *text)
{
	size_t length = strlen(node->reason);

	if (!strstr(node->reason, text))
		snprintf(node->reason + length, sizeof(node->reason) - length, "%s%s", length ? " : " : "", text);
}

void model_request_reboot(struct model_node *node)
{
	node->reboot_requested = !node->reboot_issued;
}

void model_reboot_times_out(struct model_node *node, bool undrains)
{
	if (!node->reboot_issued)
		return;
	node->reboot_issued = false;
	node->drain = node->drain && !undrains;
	model_append(node, "reboot timed out");
}

void model_background(struct model_node *node)
{
	if (!node->reboot_requested || model_count(node, MODEL_ENDED) < MODEL_JOBS)
		return;
	node->reboot_requested = false;
	node->reboot_issued = node->down = true;
	model_append(node, "reboot issued");
}

void model_register(struct model_node *node, bool return_to_service)
{
	node->down = node->down && !node->reboot_issued && !return_to_service;
	node->reboot_issued = false;
}

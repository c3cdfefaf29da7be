/*
 * storm FIRST COUNT: reads lines of "CALL [TEXT]", and makes those calls to a real slurmctld, one at a time, for COUNT
 * nodes from nFIRST on. A text that ends in "=" gets the node's number.
 */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CALLS 32

static struct call {
	char kind[16], text[256];
} calls[MOST_CALLS];

/* The same requests as in lib/slurm/, without a child and a reading of slurm.conf for each. */
static int make(struct call *call, char *node)
{
	node_info_msg_t *one_node = NULL;
	job_info_msg_t *jobs = NULL;
	update_node_msg_t update;
	const char *equals = strrchr(call->text, '=');
	char text[512];
	int status;

	snprintf(text, sizeof(text), "%s%s", call->text, equals && !equals[1] ? node + 1 : "");
	slurm_init_update_node_msg(&update);
	update.node_names = node;
	*(strcmp(call->kind, "comment") == 0 ? &update.comment : &update.reason) = text;
	if (strcmp(call->kind, "drain") == 0 || strcmp(call->kind, "down") == 0)
		update.node_state = call->kind[1] == 'r' ? NODE_STATE_DRAIN : NODE_STATE_DOWN;
	if (strcmp(call->kind, "node") == 0)
		status = slurm_load_node_single(&one_node, node, SHOW_ALL);
	else if (strcmp(call->kind, "jobs") == 0)
		status = slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL);
	else if (strcmp(call->kind, "job") == 0)
		status = slurm_load_job(&jobs, 1, SHOW_ALL | SHOW_LOCAL);
	else
		status = slurm_update_node(&update);
	slurm_free_node_info_msg(one_node);
	slurm_free_job_info_msg(jobs);
	return status;
}

int main(int argc, char **argv)
{
	char line[512], name[32];
	int count = 0;

	while (count < MOST_CALLS && fgets(line, sizeof(line), stdin))
		count += sscanf(line, "%15s %255[^\n]", calls[count].kind, calls[count].text) > 0;
	if (argc != 3 || !count)
		return 2;
	slurm_init(NULL);
	for (long node = strtol(argv[1], NULL, 10), end = node + strtol(argv[2], NULL, 10); node < end; node++) {
		snprintf(name, sizeof(name), "n%ld", node);
		for (struct call *call = calls; call < calls + count; call++) {
			if (make(call, name) != SLURM_SUCCESS) {
				slurm_perror(call->kind);
				return 1;
			}
		}
	}
	return 0;
}

/*
 * storm NODES SECONDS: reads lines of "TIME CALL [REASON]", and makes those calls to a real slurmctld for each of
 * the nodes n1, n2 and so on. The nodes start evenly spread, so that the last is due to finish after SECONDS. Prints
 * the seconds that it took, and how many calls it made.
 */
#include <pthread.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define THREADS 100
#define MOST_CALLS 32

static struct call {
	double at;
	char kind[16], reason[256];
} calls[MOST_CALLS];
static int call_count, nodes;
static double start, spread;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The same requests as in lib/slurm/slurm.c, without a child and a reading of slurm.conf for each. */
static int make(struct call *call, char *node)
{
	node_info_msg_t *one_node = NULL;
	job_info_msg_t *jobs = NULL;
	update_node_msg_t update;
	int status;

	slurm_init_update_node_msg(&update);
	update.node_names = node;
	update.reason = call->reason;
	if (strcmp(call->kind, "drain") == 0 || strcmp(call->kind, "down") == 0)
		update.node_state = call->kind[1] == 'r' ? NODE_STATE_DRAIN : NODE_STATE_DOWN;
	if (strcmp(call->kind, "node") == 0)
		status = slurm_load_node_single(&one_node, node, SHOW_ALL);
	else if (strcmp(call->kind, "jobs") == 0)
		status = slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_LOCAL);
	else
		status = slurm_update_node(&update);
	slurm_free_node_info_msg(one_node);
	slurm_free_job_info_msg(jobs);
	return status;
}

static double due(int node, int call)
{
	return start + spread * node / nodes + calls[call].at - calls[0].at;
}

/* Each thread has every hundredth node. next[i] is the first of those that has yet to make call i. */
static void *work(void *data)
{
	int next[MOST_CALLS];
	char name[16];

	for (int i = 0; i < MOST_CALLS; i++)
		next[i] = *(int *)data;
	for (;;) {
		int first = -1;

		for (int i = 0; i < call_count; i++)
			if (next[i] < nodes && (first < 0 || due(next[i], i) < due(next[first], first)))
				first = i;
		if (first < 0)
			return NULL;

		double wait = due(next[first], first) - now();

		if (wait > 0)
			usleep((useconds_t)(wait * 1e6));
		snprintf(name, sizeof(name), "n%d", next[first] + 1);
		if (make(&calls[first], name) != SLURM_SUCCESS) {
			slurm_perror(calls[first].kind);
			_exit(1);
		}
		next[first] += THREADS;
	}
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	int numbers[THREADS];
	char line[512], *rest;

	while (call_count < MOST_CALLS && fgets(line, sizeof(line), stdin)) {
		calls[call_count].at = strtod(line, &rest);
		call_count += sscanf(rest, "%15s %255[^\n]", calls[call_count].kind, calls[call_count].reason) > 0;
	}
	if (argc != 3 || !call_count)
		return 2;
	nodes = (int)strtol(argv[1], NULL, 10);
	spread = strtod(argv[2], NULL) - (calls[call_count - 1].at - calls[0].at);
	slurm_init(NULL);
	start = now();
	for (int i = 0; i < THREADS; i++) {
		numbers[i] = i;
		if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0)
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%.1f %d\n", now() - start, nodes * call_count);
	return 0;
}

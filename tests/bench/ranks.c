/*
 * bench-ranks compare COUNT: reads, compares and groups made-up answers, with eight ranks to a node.
 * bench-ranks survey LIBEXEC PID...: makes a node's answer for those ranks, and prints its CPU seconds and its bytes.
 */
#include "lib/base/lock.h"
#include "lib/ranks/answer.h"
#include "lib/ranks/groups.h"
#include "lib/ranks/survey.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* Each node has one rank in a stack of its own, as a rank has that is caught inside the library. */
static void make_answer(long node, long count, struct sf_buf *line)
{
	sf_buf_printf(line, "{\"format\":1,\"sets\":[");
	for (int odd = 0; odd < 2; odd++) {
		sf_buf_printf(
			line,
			"%s{\"by\":\"slurm\",\"size\":%ld,\"state\":\"%s\",\"wait\":\"proven\",\"place\":5,\"call\":1,\"frames\":[\"inner_%ld\"",
			odd ? "," : "", count, odd && node == 77 ? "stopped" : "spinning", odd * node);
		for (int depth = 0; depth < 30; depth++)
			sf_buf_printf(line, ",\"a_function_of_the_program_%d\"", depth);
		sf_buf_printf(line, "],\"ranks\":[%ld,4000", 8 * node + !odd);
		for (int i = 2; !odd && i < 8; i++)
			sf_buf_printf(line, ",%ld,%d", 8 * node + i, 4000 + i);
		sf_buf_printf(line, "]}");
	}
	sf_buf_printf(line, "]}");
}

static int compare(long count)
{
	struct sf_ranks ranks = { 0 };
	struct sf_comparison comparison = { 0 };
	struct sf_rank_groups groups = { 0 };
	SF_FREE struct sf_buf line = { 0 };

	for (long node = 0; node < count / 8 && SF_GROW(ranks.nodes); node++, line.length = 0) {
		make_answer(node, count, &line);
		sf_answer_read(line.data, line.length, (size_t)node, &ranks);
	}
	sf_ranks_compare(&ranks, SF_ANY_STEP, &comparison);
	sf_rank_groups_of(&comparison, &groups);
	return !(comparison.suspects.n == 1 && comparison.suspects.at->rank->number == 616 && groups.list.n == 2);
}

static int survey(char **pids)
{
	struct sf_step step = { .stepd = getppid() };
	const struct sf_job job = { .uid = getuid(), .steps = { &step, 1, 1 } };
	struct sf_job_processes processes = { 0 };
	struct sf_ranks ranks = { 0 };
	struct sf_buf line = { 0 };

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (; *pids && SF_GROW(processes); pids++) {
		SF_LAST(processes) = (struct sf_job_process){ .below_slurmstepd = true, .rank = SF_NO_NUMBER };
		sf_task_status((pid_t)strtol(*pids, NULL, 10), &SF_LAST(processes).task);
	}
	SF_SORT(processes, sf_pid_order);
	sf_job_processes_read(&job, &processes);
	sf_job_processes_rank(&job, &processes, &ranks);
	if (SF_GROW(ranks.nodes))
		sf_survey_watch(&job, true, &processes, &ranks);
	sf_answer_write(&ranks, &line);
	while (wait(NULL) > 0)
		;
	printf("%.3f %zu\n", sf_own_cpu(), line.length);
	SF_EACH(rank, ranks.list)
		if (rank->state != SF_RANK_COMPUTING || !strstr(rank->frames, "main\n"))
			return fprintf(stderr, "a rank has no stack: %s", line.data) > 0;
	return ranks.list.n != processes.n;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	sf_lock_create_nothing();
	sf_roots.libexec = argv[2];
	return strcmp(argv[1], "compare") == 0 ? compare(strtol(argv[2], NULL, 10)) : survey(argv + 3);
}

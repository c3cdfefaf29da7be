/* Ranks that only wait, because one of them is stopped, blocked or gone. A child watches them, once there is reason to.
 */
#include "watch/checks/check.h"

#include "lib/causes/cause.h"
#include "lib/ranks/compare.h"
#include "lib/ranks/survey.h"

#define MOST_LONE_TELLERS 16
#define LOOKS_PER_HOLD 2
/* Ranks start before their workers, so a large job's first processes are enough. */
#define PROCESSES_READ 256
#define LONGEST_PAUSE 600.0

struct look {
	const struct sf_job_reading *reading; /* valid only in the child */
	bool holds;
	struct sf_finding_text text;
};

struct history {
	double due, survey_due;
	int64_t in_vain; /* surveys in a row that have found nothing */
	int64_t signs;   /* at the last look */
	bool holds;
};

static bool is_in_trouble(const struct sf_task *task)
{
	return task->state == 'T' || sf_task_is_blocked(task);
}

/* Changes when a process is stopped, is blocked or has gone. 0 if the job can have no such rank. Never blocks. */
static int64_t read_signs(const struct sf_job *job)
{
	SF_FREE struct sf_job_processes processes = { 0 };
	int64_t signs = 0;
	bool has_ranks = job->node_count > 1;

	sf_job_processes_list(job, PROCESSES_READ, &processes);
	if (sf_node_may_have_sleepers(true))
		SF_READ_WCHANS(processes, "S");
	SF_EACH(process, processes) {
		has_ranks |= process->step < SF_STEP_INTERACTIVE || sf_is_launcher(process->task.name);
		signs += is_in_trouble(&process->task) ? process->task.pid : 1;
	}
	return has_ranks && !sf_job_is_suspended(job) ? signs : 0;
}

/* One rank alone on its node must be waited for. A rank that ends well is missed only by ranks that wait in MPI or its
 * like. */
static bool only_wait(const struct sf_comparison *comparison)
{
	const struct sf_suspect *first = comparison->suspects.at;
	bool in_library = false;

	if (!comparison->suspects.n || !first->rank->world.launcher || first->rank->traced || comparison->busy)
		return false;
	for (size_t i = 0; i < comparison->count; i++)
		in_library |= comparison->ranks[i].in_library;
	if (first->suspicion == SF_SUSPECT_ENDED)
		return first->rank->failed ? comparison->waiting : in_library;
	return first->suspicion != SF_SUSPECT_DIFFERS &&
	       (comparison->waiting || (comparison->count == 1 && first->rank->world.size > 1));
}

static void describe(const struct sf_job *job, const struct sf_comparison *comparison, struct sf_finding_text *text)
{
	const struct sf_rank *rank = comparison->suspects.at->rank;
	char who[64] = "a rank";

	if (rank->number != SF_NO_NUMBER)
		SF_SET(who, "rank %lld", (long long)rank->number);
	SF_SET(text->evidence, "%s of step %s %s %s, and the job's other ranks can only wait", who,
	       sf_step_name((uint32_t)rank->step).text, rank->state == SF_RANK_ENDED ? "has" : "is",
	       sf_rank_state_names[rank->state]);
	SF_SET(text->advice, "Run 'stepfence why %u' on a login host.", job->id);
	SF_SET(text->message,
	       "job %u makes no progress on %s: %s.\nNothing was killed. To see where each rank is, run 'stepfence why %u' on a login host.",
	       job->id, job->node, text->evidence, job->id);
	/* A node with one rank cannot tell whether the owner has stopped all of the job's ranks. */
	text->only_here =
		rank->state != SF_RANK_BLOCKED && (comparison->waiting || job->node_count <= MOST_LONE_TELLERS);
}

static int survey(void *data, struct sf_err *err)
{
	struct look *look = data;
	const struct sf_job *job = look->reading->job;
	SF_FREE struct sf_job_processes processes = { 0 };
	SF_AUTO(sf_ranks_free) struct sf_ranks ranks = { 0 };
	SF_AUTO(sf_comparison_free) struct sf_comparison comparison = { 0 };
	bool troubled = false;

	(void)err;
	sf_child_work_for(job->uid);
	sf_survey_begin(job, &processes, &ranks);
	SF_EACH(process, processes)
		troubled |= process->rank != SF_NO_NUMBER && ranks.list.at[process->rank].world.launcher &&
			    is_in_trouble(&process->task);
	SF_EACH(rank, ranks.list)
		troubled |= rank->state == SF_RANK_ENDED && sf_job_step(job, (uint32_t)rank->step);
	if (!troubled)
		return 0;
	sf_survey_watch(job, look->reading->config->read_kernel, &processes, &ranks);
	sf_ranks_compare_on_node(&ranks, &comparison);
	if ((look->holds = only_wait(&comparison)))
		describe(job, &comparison, &look->text);
	return 0;
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	struct history *history = memory->own;
	const double pause = SF_MAX((double)reading->config->finding_hold / LOOKS_PER_HOLD, 2.0);
	struct look look = { .reading = reading };

	if (sf_child_collect(&memory->child, 0, &look, NULL) == SF_CHILD_DONE) {
		history->in_vain = look.holds || history->holds ? 0 : history->in_vain + 1;
		history->holds = look.holds;
		history->survey_due = sf_now() + SF_DOUBLED(pause, history->in_vain - 1, LONGEST_PAUSE);
		result->text = look.text;
		return look.holds ? SF_YES : SF_NO;
	}
	history->due = history->due > 0 ? history->due : sf_now() + pause;
	if (memory->child || sf_now() < history->due)
		return SF_UNKNOWN;
	history->due = sf_now() + pause;

	/* With the extern step's process, a job of two ranks holds three. */
	int64_t signs = reading->job->holds > 2 || reading->job->node_count > 1 ? read_signs(reading->job) : 0;

	if (signs && (signs != history->signs || sf_now() >= history->survey_due) &&
	    !(memory->child = sf_child_start(SF_POOL_WAITING, SF_SURVEY_SECONDS, survey, &look, sizeof(look), NULL)))
		return SF_UNKNOWN;
	history->signs = signs;
	return signs ? SF_UNKNOWN : SF_NO;
}

const struct sf_check sf_check_waiting = { SF_FINDING_WAITING, .of_job = check, .own_size = sizeof(struct history) };

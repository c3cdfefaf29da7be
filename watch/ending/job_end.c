/* Asking slurmctld whether a job has ended. Only a job that shows some sign of that is asked about. */
#include "watch/ending/ending.h"

#include "lib/base/log.h"

#define ASK_SECONDS 30
#define FIRST_PAUSE 30.0

struct question {
	struct sf_name entry;
	char node[SF_NAME];
	double asked_at, answered_at;
	struct sf_slurm_job answer;
};

/* One child asks all of a round's, so that a cancelled array cannot use up the pool. No more are put meanwhile. */
static struct SF_VEC(struct question) questions;
static struct sf_child *asker;
static const struct sf_config *config;

static int ask_all(void *data, struct sf_err *err)
{
	double deadline = sf_now() + ASK_SECONDS;

	for (struct question *question = data; question < (struct question *)data + questions.n; question++) {
		if (sf_slurm_job(&(struct sf_slurm){ config, question->node, deadline },
				 sf_job_entry_id(question->entry.text), &question->answer, err) < 0)
			return -1;
		question->answered_at = sf_now();
	}
	return 0;
}

void sf_job_end_send_questions(const struct sf_watcher *watcher)
{
	config = &watcher->config;
	if (questions.n && !asker)
		asker = sf_child_start(SF_POOL_ERRAND, ASK_SECONDS + 5, ask_all, questions.at,
				       questions.n * sizeof(*questions.at), NULL);
}

void sf_job_end_ask(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_job_memory *memory,
		    double longest_pause)
{
	if (asker || memory->ended_at > 0 || sf_now() < SF_MIN(memory->ask_at, memory->asked_at + longest_pause) ||
	    !SF_GROW(questions))
		return;
	memory->asked_at = sf_now();
	memory->ask_at =
		sf_now() + sf_back_off(FIRST_PAUSE, memory->questions++, (double)watcher->config.recheck_interval);
	SF_LAST(questions) = (struct question){ memory->entry, .asked_at = memory->asked_at };
	SF_SET(SF_LAST(questions).node, "%s", job->node);
}

static void take_answer(const struct question *question)
{
	const struct sf_slurm_job *job = &question->answer;
	struct sf_job_memory *memory = sf_job_memory_find(&question->entry);

	/* The memory of a job's next run has put no question. */
	if (!memory || memory->asked_at != question->asked_at || (job->listed && job->active))
		return;
	memory->ended_at = SF_MAX(question->answered_at - (double)job->ended_ago, 1);
	/*
	 * That slurmctld does not know the job here is no order to kill it. Neither is the answer one for a step that
	 * began after the question, which may belong to the job's next run.
	 */
	SF_EACH(known, memory->steps)
		if (job->listed && known->first_seen_at <= memory->asked_at && known->end_ordered_at == 0)
			known->end_ordered_at = memory->ended_at;
}

void sf_job_end_take_answers(void)
{
	struct sf_err err;
	enum sf_child_state state = sf_child_collect(&asker, 0, questions.at, &err);

	if (state == SF_CHILD_RUNS)
		return;
	if (state == SF_CHILD_FAILED)
		sf_log(LOG_ERR, "%s", err.text);
	SF_EACH(question, questions)
		if (question->answered_at > 0)
			take_answer(question);
	questions.n = 0;
}

/* Asking slurmctld whether a job has ended. Only a job that shows some sign of that is asked about. */
#include "watch/track.h"

#include "lib/base/child.h"

#define ASK_SECONDS 30
#define FIRST_PAUSE 30.0

struct question {
	uint32_t job;
	char node[SF_NAME];
	struct sf_answer *answer;
};

/* This round's. One child asks them all, so that a cancelled array cannot use up the pool. */
static struct SF_VEC(struct question) questions;

static int ask_all(void *config, struct sf_err *err)
{
	double deadline = sf_now() + ASK_SECONDS;

	SF_EACH(question, questions) {
		if (sf_slurm_job(&(struct sf_slurm){ config, question->node, deadline }, question->job,
				 &question->answer->job, err) < 0)
			return -1;
		question->answer->at = sf_now();
		__sync_synchronize();
		question->answer->given = true;
	}
	return 0;
}

void sf_job_end_send_questions(struct sf_watcher *watcher)
{
	if (questions.n)
		sf_child_start(SF_POOL_ERRAND, ASK_SECONDS + 5, ask_all, &watcher->config, NULL);
	questions.n = 0;
}

void sf_job_end_ask(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_track *track,
		    double longest_pause)
{
	/* A question that is still under way is not replaced. */
	double due = SF_MIN(track->ask_at,
			    track->asked_at + (track->answer ? SF_MAX(longest_pause, ASK_SECONDS) : longest_pause));

	if (track->ended_at > 0 || sf_now() < due)
		return;
	sf_track_drop_answer(track);
	track->answer = sf_shared_new(sizeof(*track->answer));
	if (!track->answer || !SF_GROW(questions))
		return;
	SF_LAST(questions) = (struct question){ job->id, .answer = track->answer };
	SF_SET(SF_LAST(questions).node, "%s", job->node);
	track->asked_at = sf_now();
	track->ask_at =
		sf_now() + sf_back_off(FIRST_PAUSE, track->questions++, (double)watcher->config.recheck_interval);
}

void sf_job_end_take_answer(struct sf_track *track)
{
	if (!track->answer || !track->answer->given)
		return;

	const struct sf_slurm_job job = track->answer->job;
	double ended_at = SF_MAX(track->answer->at - (double)job.ended_ago, 1);

	sf_track_drop_answer(track);
	if (job.listed && job.active)
		return;
	track->ended_at = ended_at;
	/*
	 * That slurmctld does not know the job here is no order to kill it. Neither is the answer one for a step that
	 * began after the question, which may belong to the job's next run.
	 */
	SF_EACH(known, track->steps)
		if (job.listed && known->first_seen_at <= track->asked_at && known->end_ordered_at == 0)
			known->end_ordered_at = ended_at;
}

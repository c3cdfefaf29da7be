#include "watch/track.h"

#include "lib/base/child.h"

void sf_track_drop_answer(struct sf_track *track)
{
	sf_shared_free(track->answer, sizeof(*track->answer));
	track->answer = NULL;
}

void sf_track_free(struct sf_track *track)
{
	sf_track_drop_answer(track);
	sf_idle_watch_free(track);
	free(track->steps.at);
	memset(track, 0, sizeof(*track));
}

/* A step that has ended keeps its slurmstepd's pid, which a later step may get. */
static bool is_track_of(const struct sf_step_track *known, const struct sf_step *step)
{
	return known->id == step->id && known->stepd == step->stepd;
}

struct sf_step_track *sf_track_step(struct sf_track *track, const struct sf_step *step)
{
	SF_EACH(known, track->steps)
		if (is_track_of(known, step))
			return known;

	struct sf_step_track *added = SF_PUSH(track->steps);

	/* A new step may belong to a new run of a requeued job. */
	track->ended_at = 0;
	if (added)
		*added = (struct sf_step_track){ step->id, step->stepd, .window_polling = -1,
						 .first_seen_at = sf_now() };
	return added;
}

void sf_track_drop_old_steps(struct sf_track *track, const struct sf_job *job)
{
	size_t kept = 0;

	SF_EACH(known, track->steps) {
		bool lives = false;

		SF_EACH(step, job->steps)
			lives = lives || is_track_of(known, step);
		if (lives)
			track->steps.at[kept++] = *known;
	}
	track->steps.n = kept;
}

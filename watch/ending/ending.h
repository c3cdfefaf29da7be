/* Following steps and epilogs that should end: closing them, finishing Slurm's kill, and queueing those that stick. */
#ifndef SF_ENDING_H
#define SF_ENDING_H

#include "watch/job_memory.h"

/* Seconds from a job's end until we take a step that is still there to be stuck. 0 while slurm.conf is unread. */
double sf_ending_patience(const struct sf_watcher *watcher);

/* Call these in this order in each round. They work on a copy of the job, and may change its steps' marks. */
void sf_leftovers_follow(struct sf_job *job, struct sf_job_memory *memory);
/* Fills reading->trouble. */
void sf_stuck_steps_follow(const struct sf_watcher *watcher, struct sf_job *job, struct sf_job_memory *memory,
			   struct sf_job_reading *reading);
void sf_overdue_follow(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_job_memory *memory);
/* At the end of the round: has a child finish the steps that have outlasted Slurm's SIGKILL. */
void sf_overdue_finish(const struct sf_watcher *watcher);

/* Asks slurmctld, unless it has said that the job has ended. The pauses grow, at most to longest_pause. */
void sf_job_end_ask(const struct sf_watcher *watcher, const struct sf_job *job, struct sf_job_memory *memory,
		    double longest_pause);
/* At the start of the round, and at its end. */
void sf_job_end_take_answers(void);
void sf_job_end_send_questions(const struct sf_watcher *watcher);

/* Keeps an entry in the register for each epilog that runs long. */
void sf_epilogs_follow(const struct sf_watcher *watcher);

#endif

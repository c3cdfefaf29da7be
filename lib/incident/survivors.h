/* Keeping track of what is left of an incident's steps. */
#ifndef SF_SURVIVORS_H
#define SF_SURVIVORS_H

#include "lib/incident/incident.h"

/* Makes bystanders of the threads of a later run of the job, in a sample that has been read with counters. */
void sf_survivors_set_later_run_apart(const struct sf_incident *incident, struct sf_sample *sample);
/* Remembers the processes that have a thread of that role, or of a role before it. */
void sf_survivors_note(struct sf_incident *incident, const struct sf_sample *sample, enum sf_role blamed);
/*
 * Says no only if no survivor's id is in use and the steps' cgroups were read and are empty. Once a later run of the
 * job has those cgroups, a complete list of survivors decides alone.
 */
enum sf_tristate sf_survivors_remain(const struct sf_incident *incident);
/* Samples them twice, forgets those that have gone, and updates the evidence's progress. */
enum sf_progress sf_survivors_sample(struct sf_incident *incident);

/* When a step began, compared with the opening of an incident of its job. */
enum sf_step_age {
	SF_STEP_OLDER,
	SF_STEP_NEWER,        /* but an older slurmstepd of the job still runs, and is not stuck */
	SF_STEP_OF_LATER_RUN, /* as far as the node can tell */
};

enum sf_step_age sf_step_age(const struct sf_incident *incident, const struct sf_stuck_step *step);

#endif

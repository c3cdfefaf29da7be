/* Evidence about running processes, outside any incident: for "stepfence capture" and for stall findings. */
#ifndef SF_COLLECT_H
#define SF_COLLECT_H

#include "lib/evidence/evidence.h"
#include "lib/jobs/job.h"

/* Adds the threads of a job's cgroup. Its slurmstepds are bystanders, unless they are blocked. */
void sf_sample_job(struct sf_sample *sample, const struct sf_place *place);

/*
 * Reads the chosen threads and fills the evidence. With a gap, samples again after that many seconds.
 * job may be NULL. With others, looks for blocked tasks outside the sample.
 */
void sf_collect(struct sf_evidence *evidence, struct sf_sample *sample, const struct sf_job *job, double gap,
		bool others);

#endif

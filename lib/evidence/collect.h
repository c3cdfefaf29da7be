/* Evidence about running processes, outside any incident: for "stepfence capture" and for stall findings. */
#ifndef SF_COLLECT_H
#define SF_COLLECT_H

#include "lib/evidence/evidence.h"
#include "lib/jobs/job.h"

/* Adds the threads of a job's cgroup. Its slurmstepds are bystanders, unless they are blocked. */
void sf_sample_job(struct sf_sample *sample, const struct sf_place *place);

struct sf_collection {
	const struct sf_job *job; /* or NULL */
	double gap;               /* in seconds before a second sample; 0 takes none */
	bool others;              /* look for blocked tasks outside the sample */
	bool read_kernel;
};

/* Reads the chosen threads and fills the evidence. */
void sf_collect(struct sf_evidence *evidence, struct sf_sample *sample, const struct sf_collection *wanted);

#endif

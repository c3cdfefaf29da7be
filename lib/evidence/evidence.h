/* From samples to the "evidence" document that incidents store and "stepfence capture" prints. */
#ifndef SF_EVIDENCE_H
#define SF_EVIDENCE_H

#include "lib/evidence/groups.h"
#include "lib/evidence/progress.h"
#include "lib/jobs/job.h"

#define SF_SAMPLE_GAP 2.0

/* Adds a line to "missing". */
void sf_evidence_missing(json_object *evidence, const char *format, ...) SF_PRINTF(2, 3);

/*
 * Adds cause, counts and groups. sample is NULL for saved stacks. With slurmstepd's threads among the groups, the
 * daemon is to blame if it is stopped, or if no user thread is held. Returns the role that is to blame.
 */
enum sf_role sf_evidence_diagnose(json_object *evidence, const struct sf_sample *sample,
				  const struct sf_groups *groups);

/* Adds "job": its size, its peak and its shape. */
void sf_evidence_add_job(json_object *evidence, const struct sf_job *job, const struct sf_sample *sample);

/* Takes a second sample of the same processes, gap seconds after taken, and adds "progress". */
enum sf_progress sf_evidence_compare(json_object *evidence, const struct sf_sample *first, enum sf_role role,
				     const char *memory_dir, double taken, double gap);

#endif

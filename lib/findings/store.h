/*
 * Findings in the run folder: a file for each job that has any, which the job's owner may read, and one for the node,
 * for root only. Files are replaced whole, so a reader needs no lock. In all of these, job is NULL for the node.
 */
#ifndef SF_FINDINGS_STORE_H
#define SF_FINDINGS_STORE_H

#include "lib/findings/finding.h"

/* Replaces what findings holds. */
void sf_findings_load(const struct sf_job *job, struct sf_findings *findings);

/* Notes in the findings what it has said of them. */
typedef void sf_findings_speaker(const struct sf_job *job, struct sf_findings *findings, void *data);

/* Under their lock: loads the findings afresh, takes in the results, has the speaker speak, and stores them. */
int sf_findings_hand_over(const struct sf_job *job, const struct sf_check_results *results, sf_findings_speaker *speak,
			  void *data, struct sf_findings *findings);

/* Whether a message may go out. slurmstepd writes it to the job's output, which may be on a filesystem that hangs. */
bool sf_findings_may_tell(const struct sf_job *job, const struct sf_findings *findings, const char *wchan_states);

void sf_findings_remove(const struct sf_job *job);
/* Removes the files of jobs that have left the register. */
void sf_findings_sweep(void);

#endif

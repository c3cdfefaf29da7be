/* A job's partition, account, QOS, user and groups as Slurm has told root, and the settings that follow from them. */
#ifndef SF_IDENTITY_H
#define SF_IDENTITY_H

#include "lib/jobs/job.h"

/* They are kept in the run folder, under the name of the job's entry. Loading adds nothing if there is no file. */
void sf_identity_load(const char *entry, struct sf_job_identity *identity);
int sf_identity_save(const char *entry, const struct sf_job_identity *identity, struct sf_err *err);
void sf_identity_remove(const char *entry);
/* Removes the files of jobs that have had a prolog here and, an hour later, no step. */
void sf_identity_sweep(void);

/* Stores in a new job what it keeps of settings that were loaded for it. */
void sf_job_take_settings(struct sf_job *job, const struct sf_config *config);
/* The same for a running job that the register lacks, which may have started under other settings. */
void sf_job_assume_settings(struct sf_job *job, const struct sf_config *config);
/* The same for a job that runs. Its cap only becomes looser, and settings with a mistake change nothing. */
void sf_job_follow_settings(struct sf_job *job, const struct sf_config *config);
/* Lays the job's own settings over the node's. */
void sf_job_apply_settings(const struct sf_job *job, struct sf_config *config);

/* identity_lookup.c, which is not in the plugin. These wait for at most that many seconds. */

/* Asks the name service and slurmctld for whatever the lines with selectors still need. Loads config for the job. */
int sf_identity_look_up(uint32_t job, double seconds, sf_config_locator *locate, struct sf_job_identity *identity,
			struct sf_config *config, struct sf_err *err);
/* The same for a job that has a file here, which it updates. */
int sf_identity_look_up_entry(const char *entry, double seconds, struct sf_config *config, struct sf_err *err);

#endif

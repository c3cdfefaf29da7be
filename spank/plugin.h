/* What the plugin's files share. One file serves each SPANK context. */
#ifndef SF_PLUGIN_H
#define SF_PLUGIN_H

#include "lib/jobs/job.h"

#include <slurm/spank.h>

/* Registers --max-pids. */
void sf_option_register(spank_t spank);
/* Its value, or 0. */
int64_t sf_option_asked(void);

/* Loads the settings with the plugstack.conf line on top, and publishes that line for the other programs. */
void sf_settings_load(struct sf_config *config, const struct sf_job_identity *identity, int argc, char **argv);
/* The same, with the lines that select the job. Needs the job's id, node and uid, and fills its partition. */
void sf_settings_load_for_job(spank_t spank, struct sf_job *job, struct sf_config *config, int argc, char **argv);

void sf_slurmd_start(int argc, char **argv);

void sf_step_start(spank_t spank, int argc, char **argv);
void sf_step_task_starts(spank_t spank);
void sf_step_task_forked(spank_t spank);
void sf_step_task_ended(spank_t spank);
void sf_step_end(void);

/* Says the words, if any, and sees to it that the task does not run without its TaskProlog. */
void sf_task_prepare(const struct sf_job *job, const char *words);

#endif

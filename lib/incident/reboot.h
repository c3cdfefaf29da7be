/* What the reboot's machine has to find out, and to write down, before it asks for a reboot. Each has a deadline. */
#ifndef SF_REBOOT_H
#define SF_REBOOT_H

#include "lib/fence/node_turn.h"

/* Fails if this host cannot be rebooted safely, or its record of reboots cannot be read. Counts those of the last week.
 */
int sf_reboot_check_host(const struct sf_slurm *slurm, int64_t *recent, struct sf_err *err);
/* Adds this boot to the record in ReportDir, which is on disk when the call returns. */
int sf_reboot_record(const struct sf_slurm *slurm, struct sf_err *err);
/* One call to slurmctld, for the whole table of nodes. */
int sf_reboot_count_cluster(const struct sf_slurm *slurm, struct sf_cluster_count *count, struct sf_err *err);

/* Fails if the folder is in memory, so that a reboot would lose the reports and the record. Can block. */
int sf_reboot_check_dir(const char *dir, struct sf_err *err);

#endif

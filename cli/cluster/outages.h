/* The times for which nodes were out of service because jobs hung, worked out from their reasons. Reads nothing. */
#ifndef SF_OUTAGES_H
#define SF_OUTAGES_H

#include "cli/events.h"
#include "lib/fence/reason.h"
#include "lib/slurm/cluster.h"

/* How far a node has come. Each stage needs another next step, and so makes an event of its own. */
enum sf_stage {
	SF_STAGE_FENCED,
	SF_STAGE_REBOOTING,
	SF_STAGE_REBOOT_FAILED,
	SF_STAGE_CLEARED,
	SF_STAGE_REFUSED,
	SF_STAGE_INVALID
};

/* One node, for one cause. */
struct sf_outage {
	const char *node;
	struct sf_reason_parts parts; /* of the reason that said most, with the jobs of all */
	enum sf_stage stage;
	int64_t opened, until;
	int64_t seconds; /* for which it could run no job, within the time that was asked for */
	bool open;
};

struct sf_outages SF_VEC(struct sf_outage);
struct sf_slurm_records SF_VEC(struct sf_slurm_record);

/*
 * Joins the records of a node that follow on each other, since Slurm begins a new one whenever it overwrites our
 * reason. Reorders the records. Returns false without memory.
 */
bool sf_outages_find(struct sf_slurm_records *records, int64_t since, int64_t now, struct sf_outages *outages);
/* Its cause's name, or "unexplained" where there is only Slurm's own reason. */
const char *sf_outage_cause(const struct sf_outage *outage);
bool sf_outage_names_job(const struct sf_outage *outage, uint32_t job);
void sf_outage_to_entry(const struct sf_outage *outage, struct sf_entry *entry);
/* The next step for an event whose first outage this is. */
struct sf_line sf_outage_advice(const struct sf_outage *outage);

#endif

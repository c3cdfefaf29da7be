/* The times for which nodes hung or were out of service, worked out from their reasons and comments. Reads nothing. */
#ifndef SF_OUTAGES_H
#define SF_OUTAGES_H

#include "cli/events.h"
#include "lib/fence/reason.h"
#include "lib/publish/notice.h"
#include "lib/slurm/cluster.h"

/* How far a node has come. Each stage needs another next step. */
enum sf_stage {
	SF_STAGE_HUNG, /* stepfence has not taken it out of service */
	SF_STAGE_FENCED,
	SF_STAGE_REBOOTING,
	SF_STAGE_REBOOT_FAILED,
	SF_STAGE_CLEARED,
	SF_STAGE_REFUSED,
	SF_STAGE_INVALID,
	SF_STAGE_OTHER_REASON,
	SF_STAGES
};

/* One node, for one cause. */
struct sf_outage {
	const char *node;
	const char *other_reason;     /* one that is not ours; or NULL */
	struct sf_reason_parts parts; /* of the reason that said most, with the jobs of all */
	enum sf_stage stage;
	struct sf_wait_span wait;
	bool was_out;      /* of service */
	bool in_service;   /* it hangs now, or last hung, while it takes jobs */
	bool is_published; /* a notice has given its wait */
	bool lacks_end;    /* and none has said that the wait is over */
	int64_t out_until;
	int64_t seconds; /* for which it could run no job, within the time that was asked for */
	bool open;
};

struct sf_outages SF_VEC(struct sf_outage);
struct sf_slurm_records SF_VEC(struct sf_slurm_record);

struct sf_outage_period {
	int64_t since, now;
	bool other_reasons; /* count too */
};

/* Sorts them by node, and then by time. */
void sf_records_sort(struct sf_slurm_records *records);
/* Whether the second record of a node begins where the first has ended. */
bool sf_record_follows(const struct sf_slurm_record *first, const struct sf_slurm_record *second);

/*
 * Joins the records of a node that follow on each other, since Slurm begins a new one whenever it overwrites our
 * reason. Sorts the records. These return false without memory.
 */
bool sf_outages_find(struct sf_slurm_records *records, struct sf_outage_period period, struct sf_outages *outages);
/* Adds a published hang. now is 0 unless it is known to last. The node's name must outlast the outages. */
bool sf_outages_add_hang(struct sf_outages *outages, const char *node, const struct sf_notice *hang, int64_t now);
/* Makes one outage of a node's notices and its drain for the same hang. Each node's outages then stand together. */
void sf_outages_fold(struct sf_outages *outages);

/* Its cause's name; or "unexplained" where there is only Slurm's own reason, or "other_reason". */
const char *sf_outage_cause(const struct sf_outage *outage);
bool sf_outage_names_job(const struct sf_outage *outage, uint32_t job);
void sf_outage_to_entry(const struct sf_outage *outage, struct sf_entry *entry);

#endif

#include "cli/cluster/outages.h"

#include "lib/causes/diagnosis.h"

/* slurmdbd's times are whole seconds. */
#define SLACK_SECONDS 2

static int record_order(const void *a, const void *b)
{
	const struct sf_slurm_record *x = a, *y = b;
	int order = strcmp(x->node, y->node);

	return order ? order : x->began != y->began ? SF_ORDER(x->began, y->began) : SF_ORDER(!x->ended, !y->ended);
}

/* The first reason of an incident, "taking evidence", has no cause yet. */
static int detail(const struct sf_reason_parts *parts)
{
	if (parts->kind == SF_REASON_KIND_BARE)
		return 0;
	return strcmp(parts->cause, sf_cause_other.name) == 0 ? 1 :
	       parts->cleared                                 ? 2 :
								3 + (parts->mount[0] || parts->xid);
}

static bool continues(const struct sf_outage *outage, const struct sf_slurm_record *record,
		      const struct sf_reason_parts *parts)
{
	const struct sf_reason_parts *before = &outage->parts;

	if (strcmp(outage->node, record->node) != 0 || record->began > outage->until + SLACK_SECONDS)
		return false;
	return detail(before) < 2 || detail(parts) < 3 ||
	       (strcmp(before->cause, parts->cause) == 0 &&
		(!before->server[0] || !parts->server[0] || strcmp(before->server, parts->server) == 0));
}

bool sf_outage_names_job(const struct sf_outage *outage, uint32_t job)
{
	for (size_t i = 0; i < outage->parts.job_count; i++)
		if (outage->parts.jobs[i] == job)
			return true;
	return false;
}

static void take_parts(struct sf_outage *outage, struct sf_reason_parts parts)
{
	if (!outage->parts.kind || detail(&parts) > detail(&outage->parts)) {
		struct sf_reason_parts before = outage->parts;

		outage->parts = parts;
		parts = before;
	}
	for (size_t i = 0; i < parts.job_count && outage->parts.job_count < SF_LEN(parts.jobs); i++)
		if (!sf_outage_names_job(outage, parts.jobs[i]))
			outage->parts.jobs[outage->parts.job_count++] = parts.jobs[i];
}

static enum sf_stage stage_of(const struct sf_slurm_record *record, const struct sf_reason_parts *parts)
{
	if (record->ended)
		return SF_STAGE_FENCED;
	if (record->invalid_after_reboot)
		return SF_STAGE_INVALID;
	if (parts->cleared)
		return parts->resume_refused ? SF_STAGE_REFUSED : SF_STAGE_CLEARED;
	/* An administrator's second attempt keeps our reason, and Slurm adds to it. */
	if (parts->reboot_failed && !(record->rebooting && strstr(record->reason, " : reboot issued")))
		return SF_STAGE_REBOOT_FAILED;
	return record->rebooting ? SF_STAGE_REBOOTING : SF_STAGE_FENCED;
}

bool sf_outages_find(struct sf_slurm_records *records, int64_t since, int64_t now, struct sf_outages *outages)
{
	struct sf_outage *outage = NULL;
	struct sf_reason_parts parts = { 0 };

	SF_SORT(*records, record_order);
	SF_EACH(record, *records) {
		int64_t end = record->ended ? record->ended : SF_MAX(now, record->began);

		sf_reason_parse(record->reason, &parts);
		/* Slurm has replaced the reason, which may have been ours. */
		if (!parts.kind && record->invalid_after_reboot && !record->ended)
			parts = (struct sf_reason_parts){ .kind = SF_REASON_KIND_STUCK, .cause = "other" };
		/* slurmdbd is not told when only the reason changes, so the present record may end a stale one. */
		if (outage && strcmp(outage->node, record->node) == 0)
			outage->open = false;
		if (!parts.kind) {
			outage = NULL;
			continue;
		}
		if (!outage || !continues(outage, record, &parts)) {
			if (!(outage = SF_PUSH(*outages)))
				return false;
			*outage =
				(struct sf_outage){ .node = record->node,
						    .opened = record->reason_set ? record->reason_set : record->began };
		}
		take_parts(outage, parts);
		outage->opened = parts.opened ? SF_MIN(outage->opened, parts.opened) : outage->opened;
		outage->seconds += SF_MAX(end - SF_MAX(SF_MAX(record->began, outage->until), since), 0);
		outage->until = SF_MAX(outage->until, end);
		outage->stage = stage_of(record, &parts);
		outage->open = !record->ended;
	}
	return true;
}

const char *sf_outage_cause(const struct sf_outage *outage)
{
	return outage->parts.kind == SF_REASON_KIND_BARE ? "unexplained" : outage->parts.cause;
}

void sf_outage_to_entry(const struct sf_outage *outage, struct sf_entry *entry)
{
	const struct sf_reason_parts *parts = &outage->parts;

	/* While one node still waits for a server, any other that does so belongs to the same event. */
	*entry = (struct sf_entry){ .stage = (int)outage->stage,
				    .opened = outage->opened,
				    .until = parts->server[0] || detail(parts) == 0 || parts->cleared ? outage->until :
													outage->opened,
				    .job = parts->job_count ? parts->jobs[0] : 0,
				    .open = outage->open };
	SF_SET(entry->cause, "%s", sf_outage_cause(outage));
	if (parts->xid)
		SF_SET(entry->place, "Xid %lld", (long long)parts->xid);
	else
		SF_SET(entry->place, "%s", parts->server[0] ? parts->server : parts->mount);
	SF_SET(entry->id, "%s", parts->report);
	SF_SET(entry->node, "%s", outage->node);
	SF_SET(entry->mount, "%s", parts->mount);
}

struct sf_line sf_outage_advice(const struct sf_outage *outage)
{
	static const char *const by_stage[] = {
		[SF_STAGE_REBOOTING] = "Wait: Slurm is rebooting these nodes.",
		[SF_STAGE_REBOOT_FAILED] = "The reboot has not come, or has not ended. Look at the console.",
		[SF_STAGE_CLEARED] = "The hang has ended. Resume these nodes with scontrol.",
		[SF_STAGE_REFUSED] =
			"The hang has ended, but stepfence would not resume these nodes. Read the ACTION of each report first.",
		[SF_STAGE_INVALID] =
			"Slurm has refused these nodes after their reboot, and 'sinfo -R' gives its reason. Repair them.",
	};
	const struct sf_reason_parts *parts = &outage->parts;
	const struct sf_cause *cause = sf_cause_named(parts->cause);
	struct sf_line line;

	if (outage->stage != SF_STAGE_FENCED)
		SF_SET(line.text, "%s", by_stage[outage->stage]);
	else if (parts->kind == SF_REASON_KIND_BARE)
		SF_SET(line.text,
		       "The node has only Slurm's own reason. If stepfence adds no cause, run 'stepfence doctor' on the node.");
	else if (parts->server[0])
		SF_SET(line.text, "Check server %s.", parts->server);
	else
		SF_SET(line.text, "%s",
		       parts->xid && cause->advise_xid ? cause->advise_xid(parts->xid) : cause->advice);
	return line;
}

#include "cli/cluster/outages.h"

#include <ctype.h>

/* slurmdbd's times are whole seconds. */
#define SLACK_SECONDS 2
/* An incident opens some minutes after its job's end. */
#define AFTER_JOB_SECONDS 900
/* Reasons that are not ours have begun together if they are this close. */
#define TOGETHER_SECONDS 300

static int record_order(const void *a, const void *b)
{
	const struct sf_slurm_record *x = a, *y = b;
	int order = strcmp(x->node, y->node);

	return order ? order : x->began != y->began ? SF_ORDER(x->began, y->began) : SF_ORDER(!x->ended, !y->ended);
}

void sf_records_sort(struct sf_slurm_records *records)
{
	SF_SORT(*records, record_order);
}

bool sf_record_follows(const struct sf_slurm_record *first, const struct sf_slurm_record *second)
{
	return strcmp(first->node, second->node) == 0 &&
	       (!first->ended || second->began <= first->ended + SLACK_SECONDS);
}

/* The same for reasons that differ only in their numbers, their letter case, or what slurmctld has appended. */
static uint64_t likeness_of(const char *reason)
{
	const char *end = strstr(reason, " : ");
	char letters[SF_REASON_SIZE];
	size_t length = 0;

	for (const char *at = reason; *at && at != end && length < sizeof(letters); at++)
		if (isalpha((unsigned char)*at) || (unsigned char)*at > '~')
			letters[length++] = (char)tolower((unsigned char)*at);
	return sf_hash(letters, length) | 1;
}

/* The first reason of an incident, "taking evidence", has no cause yet. */
static int detail(const struct sf_reason_parts *parts)
{
	if (parts->kind == SF_REASON_KIND_BARE)
		return 0;
	return strcmp(parts->cause, sf_cause_other.name) == 0 ? 1 :
	       parts->cleared                                 ? 2 :
								3 + (parts->place.mount[0] || parts->place.xid);
}

static bool continues(const struct sf_outage *outage, const struct sf_slurm_record *record,
		      const struct sf_reason_parts *parts)
{
	const struct sf_reason_parts *before = &outage->parts;

	if (!parts->kind || outage->other_reason)
		return !parts->kind && outage->other_reason &&
		       likeness_of(outage->other_reason) == likeness_of(record->reason);
	return detail(before) < 2 || detail(parts) < 3 ||
	       (strcmp(before->cause, parts->cause) == 0 && (!before->place.server[0] || !parts->place.server[0] ||
							     strcmp(before->place.server, parts->place.server) == 0));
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
	if (!parts->kind)
		return SF_STAGE_OTHER_REASON;
	if (record->ended)
		return SF_STAGE_FENCED;
	if (record->invalid_after_reboot)
		return SF_STAGE_INVALID;
	if (parts->cleared)
		return parts->resume_refused ? SF_STAGE_REFUSED : SF_STAGE_CLEARED;
	/* An administrator's second attempt keeps our reason, and Slurm adds to it. */
	if (parts->reboot_failed && !(record->rebooting && strstr(record->reason, SF_REASON_REBOOT_ISSUED)))
		return SF_STAGE_REBOOT_FAILED;
	return record->rebooting ? SF_STAGE_REBOOTING : SF_STAGE_FENCED;
}

/* stepfence resumes a node as soon as its mount answers. A node with a stuck job may stay out for long after that. */
static void take_wait(struct sf_wait_span *wait, const struct sf_slurm_record *record,
		      const struct sf_reason_parts *parts, int64_t now)
{
	const bool is_hang = parts->kind == SF_REASON_KIND_HUNG;

	wait->since = parts->opened ? SF_MIN(wait->since, parts->opened) : wait->since;
	wait->since = parts->hung_since ? SF_MIN(wait->since, parts->hung_since) : wait->since;
	if (parts->cleared)
		wait->until = record->reason_set ? record->reason_set : record->began;
	else
		wait->until = !record->ended ? now : is_hang ? record->ended : record->began;
	wait->recovered = parts->cleared ? parts->hung_since && !parts->resume_refused : is_hang && record->ended;
}

bool sf_outages_find(struct sf_slurm_records *records, struct sf_outage_period period, struct sf_outages *outages)
{
	struct sf_outage *outage = NULL;
	struct sf_reason_parts parts = { 0 };

	sf_records_sort(records);
	SF_EACH(record, *records) {
		const int64_t end = record->ended ? record->ended : SF_MAX(period.now, record->began);
		const bool follows = outage && sf_record_follows(record - 1, record);

		sf_reason_parse(record->reason, &parts);
		/* Slurm has replaced the reason, which may have been ours. */
		if (!parts.kind && record->invalid_after_reboot && !record->ended)
			parts = (struct sf_reason_parts){ .kind = SF_REASON_KIND_STUCK, .cause = "other" };
		/* slurmdbd is not told when only the reason changes, so the present record may end a stale one. */
		if (follows)
			outage->open = false;
		if (!parts.kind && !period.other_reasons) {
			outage = NULL;
			continue;
		}
		if (!follows || !continues(outage, record, &parts)) {
			if (!(outage = SF_PUSH(*outages)))
				return false;
			*outage = (struct sf_outage){ record->node, parts.kind ? NULL : record->reason, .was_out = true,
						      .wait.since =
							      record->reason_set ? record->reason_set : record->began };
		}
		take_parts(outage, parts);
		take_wait(&outage->wait, record, &parts, period.now);
		outage->seconds += SF_MAX(end - SF_MAX(SF_MAX(record->began, outage->out_until), period.since), 0);
		outage->out_until = SF_MAX(outage->out_until, end);
		outage->stage = stage_of(record, &parts);
		outage->open = !record->ended;
	}
	return true;
}

bool sf_outages_add_hang(struct sf_outages *outages, const char *node, const struct sf_notice *hang, int64_t now)
{
	const char *jobs = hang->jobs;
	const int64_t until = now ? now : SF_MAX(hang->recovered, hang->since + SF_MAX(hang->seconds, 0));
	struct sf_outage *outage = SF_PUSH(*outages);

	if (!outage)
		return false;
	*outage = (struct sf_outage){ node,
				      .parts = { SF_REASON_KIND_HUNG, .place = hang->place },
				      .wait = { hang->since, until, hang->recovered },
				      .in_service = true,
				      .is_published = true,
				      .lacks_end = !now && !hang->recovered,
				      .open = now };
	memcpy(outage->parts.cause, hang->cause, sizeof(hang->cause));
	outage->parts.jobs[0] = sf_notice_next_job(&jobs).id;
	outage->parts.job_count = outage->parts.jobs[0] != 0;
	return true;
}

static int outage_order(const void *a, const void *b)
{
	const struct sf_outage *x = a, *y = b;
	int order = strcmp(x->node, y->node);

	return order                          ? order :
	       x->wait.since != y->wait.since ? SF_ORDER(x->wait.since, y->wait.since) :
						SF_ORDER(x->was_out, y->was_out);
}

static bool is_same_hang(const struct sf_outage *first, const struct sf_outage *later)
{
	const struct sf_public_place *one = &first->parts.place, *other = &later->parts.place;
	const int64_t slack = later->was_out && !first->wait.recovered ? AFTER_JOB_SECONDS : 0;

	if ((first->was_out && later->was_out) || strcmp(sf_outage_cause(first), sf_outage_cause(later)) != 0)
		return false;
	return later->wait.since <= first->wait.until + slack &&
	       (one->server[0] && other->server[0] ? !strcmp(one->server, other->server) :
						     !strcmp(one->mount, other->mount));
}

/* A notice knows better than a reason when the hang has ended. */
static void fold_into(struct sf_outage *first, const struct sf_outage *later)
{
	const bool alike = first->is_published == later->is_published;
	const bool later_knows = alike ? later->wait.until >= first->wait.until : later->is_published;
	const struct sf_outage *knowing = later_knows ? later : first, *other = later_knows ? first : later;
	struct sf_outage folded = later->was_out || (later->open && !first->was_out) ? *later : *first;

	folded.wait = knowing->lacks_end && other->wait.until > knowing->wait.until ? other->wait : knowing->wait;
	folded.wait.since = first->wait.since;
	if (!folded.parts.place.server[0])
		folded.parts.place = first->parts.place.server[0] ? first->parts.place : later->parts.place;
	if (!folded.open && (first->open || later->open)) {
		folded.stage = SF_STAGE_HUNG;
		folded.open = true;
		folded.in_service = first->open ? first->in_service : later->in_service;
	}
	folded.is_published = true;
	folded.lacks_end = first->lacks_end && later->lacks_end;
	*first = folded;
}

void sf_outages_fold(struct sf_outages *outages)
{
	size_t kept = 0, node_start = 0;

	SF_SORT(*outages, outage_order);
	SF_EACH(outage, *outages) {
		size_t same = kept;

		if (kept && strcmp(outages->at[kept - 1].node, outage->node) != 0)
			node_start = kept;
		while (same > node_start && !is_same_hang(&outages->at[same - 1], outage))
			same--;
		if (same > node_start)
			fold_into(&outages->at[same - 1], outage);
		else
			memmove(&outages->at[kept++], outage, sizeof(*outage));
	}
	outages->n = kept;
}

const char *sf_outage_cause(const struct sf_outage *outage)
{
	return outage->other_reason                      ? "other_reason" :
	       outage->parts.kind == SF_REASON_KIND_BARE ? "unexplained" :
							   outage->parts.cause;
}

void sf_outage_to_entry(const struct sf_outage *outage, struct sf_entry *entry)
{
	const struct sf_reason_parts *parts = &outage->parts;

	*entry = (struct sf_entry){ .job = parts->job_count ? parts->jobs[0] : 0, .open = outage->open };
	sf_entry_describe(entry, sf_outage_cause(outage), &parts->place, outage->wait);
	SF_SET(entry->id, "%s", parts->report);
	SF_SET(entry->node, "%s", outage->node);
	if (outage->other_reason) {
		entry->likeness = likeness_of(outage->other_reason);
		entry->gap = TOGETHER_SECONDS;
	}
}

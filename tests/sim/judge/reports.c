/* Invariants 1 and 4 for what stepfence writes and announces. */
#include "tests/sim/judge/record.h"

void judge_count(int node, const char *id, bool surely_empty)
{
	incident_named(node, id)->seen_empty |= surely_empty;
}

static struct incident_record *record_for(const struct report *report)
{
	struct incident_record *record = incident_named(report->node, report->id);

	if (record)
		return record;
	if (records.incident_count == MOST_INCIDENTS)
		violated("6", "incidents open without end");
	record = &records.incidents[records.incident_count++];
	*record = (struct incident_record){ report->node,
					    .steps = report->steps,
					    .hang = report->hang,
					    .stored_at = NEVER,
					    .opened_at = world.running->began,
					    .boot = world.boots };
	COPY(record->id, report->id);
	return record;
}

static void keep_sample(const struct sample_record *sample, struct incident_record *incident)
{
	struct seen *seen = &incident->seen;

	seen->sampled_at = sample->at;
	seen->servers_answer = sample->servers_answer;
	seen->stuck_until =
		sample->pace == PACE_STUCK && cause_allows_down(incident) ? NEVER : fmin(seen->stuck_until, world.time);
}

static void judge_contents(const struct report *report, const struct incident_record *record)
{
	const struct node_record *node = &records.nodes[report->node];
	double first_found = NEVER, opened = record->opened_at, last_cleared = 0;

	EACH_STEP(step) {
		if (!(report->steps >> step->number & 1))
			continue;
		if (step->node != report->node)
			violated("1", "incident %s holds a step of another node", report->id);
		if (report->cleared && step->pace != PACE_GONE)
			violated("4", "incident %s has cleared, and step %d is still there", report->id, step->number);
		first_found = fmin(first_found, step->queued > 0 ? step->queued : NEVER);
		opened = fmin(opened, step->found);
		last_cleared = fmax(last_cleared, step->cleared);
	}
	if (strcmp(report->action, "released") == 0 && record->boot == world.boots &&
	    fmax(fmax(node->resumed_at, node->relabelled_at), fmax(node->requested_at, world.booted)) <
		    opened - SHARED_SECONDS - CALL_SECONDS)
		violated("6", "incident %s is left to an administrator who has done nothing", report->id);
	if (!report->cleared || report->rebooted || record->cleared)
		return;
	if (report->hang && world.hang == report->hang)
		violated("4", "incident %s has cleared, and its mount still hangs", report->id);
	if (!report->hang && !record->seen_empty)
		violated("4", "incident %s has cleared, and no read has shown its cgroups empty", report->id);
	if ((double)report->lasted_seconds < last_cleared - fmax(first_found, record->stored_at) - 1 && !report->hang)
		violated("4", "incident %s is said to have lasted %d s", report->id, (int)report->lasted_seconds);
}

/* A new drain knows nothing of what was read before it, unless that reading covers its first step. */
static void forget_old_reason(const struct report *report)
{
	struct node_record *node = &records.nodes[report->node];

	EACH_INCIDENT(one)
		if (one->node == report->node && (one->in_run || (one->report.there && !one->report.finished)))
			return;
	EACH_STEP(step)
		if (step->node == report->node && step->found < node->kept.at + SHARED_SECONDS + CALL_SECONDS &&
		    fmax(step->cleared, step->hook_ended) > node->kept.at - SHARED_SECONDS)
			return;
	node->others_reason[0] = '\0';
}

static void count_calls_afresh(int node)
{
	EACH_INCIDENT(one)
		if (one->node == node && one->in_run)
			return;
	records.nodes[node].calls = 0;
}

void judge_incident_file(const struct report *report, bool written)
{
	struct sample_record *sample = &records.samples[world.depth];
	bool sampled = sample->process == world.running->id;

	sample->process = 0;
	if (!written) {
		EACH_INCIDENT(one)
			one->may_repeat |= one->teller == world.running->id;
		return;
	}

	struct incident_record *record = record_for(report);

	if (!record->in_run) {
		record->stored_at = world.time;
		forget_old_reason(report);
		count_calls_afresh(report->node);
	}
	record->teller = record->teller == world.running->id ? 0 : record->teller;
	record->in_run = true;
	record->last_step_at = record->steps == report->steps ? record->last_step_at : world.time;
	record->steps = report->steps;
	if (sampled && (sample->steps & report->steps))
		keep_sample(sample, record);
	judge_contents(report, record);
	record->cleared = report->cleared;
}

/* For a boot too, which empties the run folder. */
void judge_incident_removal(int node, const char *id)
{
	struct incident_record *record = incident_named(node, id);

	record->in_run = false;
	record->may_repeat = true;
}

void judge_publication(const struct report *report)
{
	struct incident_record *record = record_for(report);

	record->report.there = true;
	record->report.at = world.time;
	record->report.writer = world.running->id;
	record->report.cleared = report->cleared;
	record->report.partial = report->partial;
	record->report.planned = strcmp(report->reboot, "planned") == 0 || strcmp(report->reboot, "sent") == 0;
	record->report.finished = report->finished;
	COPY(record->report.reason, report->reason);
	record->report.follows_takeover = record->forbidden && world.running->id >= record->forbidden;
}

/* A message is repeated only if the write that should have recorded it did not follow. */
void judge_notification(const struct report *report, const char *event)
{
	struct incident_record *record = record_for(report);
	bool opened = strcmp(event, "incident_opened") == 0, cleared = strcmp(event, "incident_cleared") == 0;
	int *count = opened ? &record->told_opened : cleared ? &record->told_cleared : &record->told_reboot_failed;

	if (++*count > 1 && !record->teller && !record->may_repeat)
		violated("6", "NotifyProgram gets %s for %s again", event, report->id);
	if (!opened && !record->told_opened)
		violated("6", "NotifyProgram gets %s for %s first", event, report->id);
	if (cleared && !report->cleared)
		violated("4", "NotifyProgram hears that %s has cleared", report->id);
	record->may_repeat |= record->teller != 0;
	record->teller = world.running->id;
}

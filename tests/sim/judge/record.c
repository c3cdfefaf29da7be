/* Keeping the record of what other people do, and of what stepfence has read. */
#include "tests/sim/judge/record.h"

#define MOST_CALLS 20
#define MOST_EARNED 4

struct records records;

void judge_reset(void)
{
	memset(&records, 0, offsetof(struct records, incidents));
	EACH_NODE(node)
		records.nodes[node].may_start_afresh = true;
}

void copy_text(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
}

bool starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool is_our_reason(const char *reason)
{
	return starts(reason, "Kill task failed:") || starts(reason, "Hung mount:");
}

bool is_slurms_reason(const char *reason)
{
	return starts(reason, "Kill task failed") && !is_our_reason(reason);
}

bool is_stale_reason(int node, const char *reason)
{
	const struct node_record *record = &records.nodes[node];

	return has_reason(reason, record->stale_reasons[0]) || has_reason(reason, record->stale_reasons[1]);
}

void note_stale_reason(struct node_record *record, const char *reason)
{
	COPY(record->stale_reasons[1], record->stale_reasons[0]);
	COPY(record->stale_reasons[0], reason);
}

bool has_reason(const char *reason, const char *text)
{
	return *text && starts(reason, text) && (!reason[strlen(text)] || starts(reason + strlen(text), " : "));
}

struct incident_record *incident_named(int node, const char *id)
{
	EACH_INCIDENT(one)
		if (one->node == node && starts(id, one->id) && strchr("; ", id[strlen(one->id)]))
			return one;
	return NULL;
}

struct incident_record *incident_in(int node, const char *reason)
{
	const char *id = strstr(reason, " report=");

	return id ? incident_named(node, id + strlen(" report=")) : NULL;
}

bool is_left_to_admin(const struct step *step)
{
	const struct node_record *record = &records.nodes[step->node];

	/* A requeued job's next run shares the incident if it began before that opened. */
	EACH_STEP(other)
		if ((other->job == step->job ||
		     (other->job->id == step->job->id && other->node == step->node && step->began <= other->found)) &&
		    other->found > 0 &&
		    fmax(record->resumed_at, record->relabelled_at) >= other->found - SHARED_SECONDS - CALL_SECONDS)
			return true;
	return false;
}

bool is_hang_left_to_admin(const struct incident_record *incident)
{
	const struct node_record *record = &records.nodes[incident->node];

	return fmax(record->resumed_at, record->relabelled_at) >= incident->opened_at - SHARED_SECONDS - CALL_SECONDS;
}

bool was_known(const struct step *step, double time)
{
	return step->queued > 0 && step->queued < time;
}

bool is_held(int node)
{
	return records.nodes[node].hold.reason[0] && !records.nodes[node].hold.unseen;
}

static void note_in_service(int node)
{
	struct node_record *record = &records.nodes[node];

	if (!model_in_service(&world.slurm.nodes[node]))
		return;
	memset(&record->hold, 0, sizeof(record->hold));
	record->stays_out = 0;
	record->out_since = world.time;
	record->may_start_afresh = true;
}

void judge_own_resume(int node)
{
	note_in_service(node);
}

void judge_outside_resume(int node)
{
	struct node_record *record = &records.nodes[node];

	record->outside_resumes++;
	record->resumed_at = world.time;
	record->stays_out |= OUT_FOR_SOMEONE;
	record->hold.owed = false;
	record->may_start_afresh = true;
	note_in_service(node);
}

void judge_outside_reason(int node)
{
	struct node_record *record = &records.nodes[node];

	record->outside_reasons++;
	record->relabelled_at = record->hold.at = world.time;
	COPY(record->hold.reason, world.slurm.nodes[node].reason);
	record->hold.resume_date = world.slurm.nodes[node].resume_date;
	record->hold.unseen = record->hold.owed = false;
	record->stays_out |= OUT_FOR_SOMEONE;
	record->may_start_afresh = true;
}

void judge_outside_request(int node)
{
	records.nodes[node].requested_at = world.time;
}

void judge_outside_down(int node)
{
	records.nodes[node].relabelled_at = world.time;
	records.nodes[node].stays_out |= OUT_FOR_SOMEONE;
}

void judge_outside_failure(void)
{
	records.failure_at = world.time;
}

void judge_script_failure(int node, bool has_drained)
{
	if (has_drained && !is_our_reason(world.slurm.nodes[node].reason) &&
	    !is_slurms_reason(world.slurm.nodes[node].reason))
		judge_outside_reason(node);
	records.nodes[node].stays_out |= OUT_SCRIPT_FAILED;
}

void judge_overwrite(const struct step *step)
{
	struct node_record *record = &records.nodes[step->node];
	double unread = floor(world.time) - floor(record->kept.at);
	bool late = world.time - step->hook_ended > PROMPT_SECONDS;

	if (unread > TRUSTED_SECONDS || record->kept.at < world.booted || step->hook_was_hindered)
		record->stays_out |= OUT_UNREAD;
	if (late || step->hook_was_hindered)
		record->stays_out |= OUT_LATE_DRAIN;
	if (is_left_to_admin(step))
		record->stays_out |= OUT_FOR_SOMEONE;
	if ((unread <= TRUSTED_SECONDS && record->hold.at > record->kept.at) ||
	    (floor(world.time) - floor(record->last.at) <= TRUSTED_SECONDS && record->hold.at > record->last.at))
		record->hold.unseen = true;
	if ((late || step->hook_was_hindered || unread > TRUSTED_SECONDS) &&
	    has_reason(world.slurm.nodes[step->node].reason, record->hold.reason)) {
		record->hold.owed = false;
		record->hold.lost_at = world.time;
	}
}

void judge_hook_end(const struct step *step)
{
	const struct node_record *record = &records.nodes[step->node];

	if (!step->hook_was_hindered && world.site.node_action != MAY_NOTHING && record->calls < MOST_CALLS - 3 &&
	    world.time - record->kept.at > PROMPT_SECONDS)
		violated("5", "a hook ends %.0f s after the last reading", world.time - record->kept.at);
}

static bool is_in_report_dir(int node, const char *reason)
{
	const struct incident_record *named = incident_in(node, reason);

	return named && named->report.there && !named->report.finished &&
	       named->report.at > records.nodes[node].changed_at &&
	       named->report.writer >= records.nodes[node].changer && has_reason(reason, named->report.reason);
}

void judge_boot(void)
{
	/* Only ReportDir outlasts a boot. */
	EACH_INCIDENT(one)
		one->forbidden = one->report.follows_takeover ? one->forbidden : 0;
	EACH_NODE(node) {
		struct node_record *record = &records.nodes[node];
		const struct model_node *slurm = &world.slurm.nodes[node];
		bool safe = is_in_report_dir(node, slurm->reason);

		EACH_INCIDENT(one)
			safe &= one->node != node || !one->report.there || one->report.finished ||
				one->report.at > world.booted;

		if (!safe && !model_in_service(slurm))
			record->stays_out |= OUT_STALE_REPORT;
		record->hold.owed &= safe || has_reason(slurm->reason, record->hold.reason);
		memset(record->resumes, 0, sizeof(record->resumes));
		memset(record->sent_resumes, 0, sizeof(record->sent_resumes));
		record->last_is_unspent = record->only_hangs = false;
		record->may_start_afresh = true;
		record->earned = MOST_EARNED;
	}
}

/* A drain has MOST_CALLS. The calls that tell stepfence of one drain's end may be counted with the next. */
void judge_call(int node)
{
	struct node_record *record = &records.nodes[node];
	bool troubled = world.site.drains_for_hangs;

	EACH_STEP(step)
		troubled |= step->node == node;
	if (!troubled || world.site.node_action == MAY_NOTHING)
		violated("1", "a call about %s, for which there is no cause", node_names[node]);
	record->earned =
		fmin(record->earned + (world.time - record->budget_at) / world.site.recheck_interval, MOST_EARNED);
	record->budget_at = world.time;
	record->calls++;
	if (record->may_start_afresh)
		record->budget = fmin(record->budget, MOST_CALLS) + MOST_CALLS;
	record->may_start_afresh = false;
	if (record->earned >= 1)
		record->earned--;
	else if (--record->budget < 0)
		violated("limit on calls", "too many calls about %s", node_names[node]);
}

void judge_unsent_call(int node)
{
	records.nodes[node].calls++;
}

void judge_reading(int node)
{
	struct node_record *record = &records.nodes[node];

	record->last.at = world.time;
	record->last.process = world.running->id;
	record->last.node = world.slurm.nodes[node];
	record->last.outside_resumes = record->outside_resumes;
	record->last.outside_reasons = record->outside_reasons;
	record->last_is_unspent = true;
	if (record->resume_unanswered && model_in_service(&record->last.node))
		record->sent_resumes[2] = world.time;
}

void judge_table_reading(int node)
{
	records.nodes[node].table_read_at = world.time;
	records.nodes[node].table_read_in_service = model_in_service(&world.slurm.nodes[node]);
	records.nodes[node].table_reader = world.running->id;
	records.nodes[node].last_is_unspent = false;
}

static void keep_reading(int node)
{
	struct node_record *record = &records.nodes[node];
	const struct reading *before = &record->kept, *now = &record->last;
	const char *reason = now->node.reason;
	bool in_service = model_in_service(&now->node);
	bool shows_hold = !in_service && has_reason(reason, record->hold.reason) && record->hold.at <= now->at;
	bool resumed = record->drain_was_kept && in_service && now->outside_resumes > before->outside_resumes;
	bool relabelled = shows_hold && now->outside_reasons > before->outside_reasons &&
			  strcmp(reason, before->node.reason) != 0;

	EACH_INCIDENT(one)
		if (!one->forbidden && one->node == node && one->in_run && one->stored_at < before->at &&
		    before->at > world.booted && (resumed || relabelled))
			one->forbidden = world.running->id;
	if (in_service || (!is_our_reason(reason) && !is_slurms_reason(reason)))
		COPY(record->others_reason, in_service ? "" : reason);
	else if (is_our_reason(reason) && !is_stale_reason(node, reason) &&
		 (fmax(record->resumed_at, record->out_since) >= record->changed_at ||
		  (world.booted >= record->changed_at && (record->stays_out & OUT_STALE_REPORT))))
		note_stale_reason(record, reason);
	record->hold.owed |= shows_hold && record->hold.lost_at < now->at;
	record->hold.read_at = shows_hold ? world.time : record->hold.read_at;
	if (shows_hold && now->node.resume_date != record->hold.resume_date && record->downed_at < record->hold.at)
		record->hold.resume_date = now->node.resume_date;
	/* The incident is still in ReportDir, and the next drain has begun without it. */
	if (incident_in(node, reason) && !incident_in(node, reason)->in_run &&
	    !incident_in(node, reason)->report.finished)
		record->stays_out |= OUT_STALE_REPORT;
	/* slurmctld dates a reason afresh when it adds to it. */
	if (is_slurms_reason(reason) && strstr(reason, " : "))
		record->stays_out |= OUT_UNREAD;
	record->may_start_afresh |= in_service || (!is_slurms_reason(reason) && !is_our_reason(reason)) ||
				    (before->at < world.booted && (record->stays_out & OUT_STALE_REPORT));
	record->only_hangs = in_service || (record->only_hangs && !is_slurms_reason(reason));
	record->drain_was_kept = now->node.drain;
	record->kept = *now;
}

void judge_node_file(int node, bool written)
{
	struct node_record *record = &records.nodes[node];
	bool own = record->last.process == world.running->id;

	judge_actions_kept(node, written);
	if (written && own && record->kept.at != record->last.at)
		keep_reading(node);
	if (written && own && record->drain_was_answered)
		record->drain_was_kept = true;
	if (written && record->resumer == world.running->id)
		add_resume(record->resumes);
	if (!written && own)
		record->last.process = 0;
	record->drain_was_answered = false;
	record->resumer = 0;
}

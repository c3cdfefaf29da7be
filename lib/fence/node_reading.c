/* What a reading of the node shows: whose reason it has, whether our change has arrived, and who else has acted. */
#include "lib/fence/node_rules.h"

#include "lib/fence/reason.h"

/* Slurm's own reason is taken to have replaced only what we had read, if it was set this soon after that reading. */
#define TRUSTED_SECONDS 10

enum sf_seen sf_reading_whose_reason(const turn *t)
{
	const struct sf_slurm_node *node = t->answers.node;

	/* A node that was resumed while it had jobs keeps its old reason, which then means nothing. */
	if (!node->drain && !node->down)
		return SF_SEEN_IN_SERVICE;
	if (sf_reason_is(node->reason, t->fence->drain.reason))
		return node->drain ? SF_SEEN_OURS : SF_SEEN_OUTDATED;
	if (sf_reason_is(node->reason, t->fence->drain.previous))
		return SF_SEEN_OUTDATED;
	return sf_reason_is_stock(node->reason) ? SF_SEEN_SLURMS : SF_SEEN_OTHERS;
}

bool sf_reading_shows_change(const turn *t)
{
	const struct sf_slurm_node *node = t->answers.node;
	enum sf_seen reason = sf_reading_whose_reason(t);

	switch (t->fence->calls.unanswered) {
	case SF_CHANGE_NONE:
		return false;
	case SF_CHANGE_RESUME:
		return reason == SF_SEEN_IN_SERVICE;
	case SF_CHANGE_EARLIER:
		return sf_reason_is(node->reason, t->fence->drain.earlier);
	case SF_CHANGE_DOWN:
		return node->down && reason != SF_SEEN_OTHERS;
	default:
		return reason == SF_SEEN_OURS;
	}
}

/* The administrator may have acted since the copy was made, and Slurm's reason would hide that. */
static bool copy_does_not_fit(const turn *t, enum sf_seen reason)
{
	return t->fence->from_copy &&
	       (reason == SF_SEEN_SLURMS ||
		(!t->fence->drain.drained && reason != SF_SEEN_OURS && reason != SF_SEEN_OUTDATED));
}

static bool was_resumed(const turn *t, enum sf_seen reason)
{
	const struct sf_slurm_node *node = t->answers.node;

	if (reason == SF_SEEN_IN_SERVICE && t->fence->drain.drained)
		return true;
	return t->fence->seen.drain && !node->drain && !node->drain_lapsed;
}

/* Until our DRAIN arrives, the earlier reason is still there, and slurmctld may find that the node is silent. */
static bool is_expected(const turn *t)
{
	const struct sf_slurm_node *node = t->answers.node;
	enum sf_seen before = t->fence->seen.reason;

	return before == SF_SEEN_NOTHING ||
	       (before == SF_SEEN_OTHERS && sf_reason_is(node->reason, t->fence->drain.earlier)) ||
	       (!node->drain && sf_reason_is(node->reason, SF_REASON_SILENT));
}

bool sf_reading_shows_takeover(const turn *t, enum sf_ending *ending)
{
	enum sf_seen reason = sf_reading_whose_reason(t);

	if (copy_does_not_fit(t, reason))
		*ending = SF_ENDING_REASON_LOST;
	else if (reason == SF_SEEN_OTHERS && !is_expected(t))
		*ending = t->answers.node->invalid ? SF_ENDING_INVALID : SF_ENDING_ADMIN_RELABELLED;
	else if (was_resumed(t, reason))
		*ending = SF_ENDING_ADMIN_RESUMED;
	else
		return false;
	return true;
}

/* Both dates are by slurmctld's clock. */
static bool overwrite_is_trusted(const turn *t)
{
	int64_t after_reading = t->answers.node->reason_date - t->fence->seen.date;

	return after_reading < 0 ? t->fence->seen.reason == SF_SEEN_SLURMS : after_reading <= TRUSTED_SECONDS;
}

/* A reason of ours with the tag OK may still be on the node. It stays ours, and earlier_known stays with it. */
void sf_reading_forget_earlier(turn *t)
{
	struct sf_node_drain *drain = &t->fence->drain;

	drain->earlier_known &= !drain->earlier[0];
	drain->earlier[0] = '\0';
	drain->resume_date = 0;
	drain->found_in_service = false;
}

static void learn_earlier(turn *t, enum sf_seen reason)
{
	const struct sf_slurm_node *node = t->answers.node;
	struct sf_node_drain *drain = &t->fence->drain;

	if (reason == SF_SEEN_SLURMS) {
		/* Nobody has followed a free node, so its last reason may have been lifted long ago. */
		if (drain->phase == SF_NODE_FREE && !overwrite_is_trusted(t))
			sf_reading_forget_earlier(t);
		drain->earlier_known &= overwrite_is_trusted(t);
		drain->found_in_service = false;
	} else if (reason == SF_SEEN_IN_SERVICE || reason == SF_SEEN_OTHERS) {
		drain->found_in_service = reason == SF_SEEN_IN_SERVICE;
		SF_SET(drain->earlier, "%s", reason == SF_SEEN_OTHERS ? node->reason : "");
		drain->earlier_known = reason == SF_SEEN_IN_SERVICE || (node->reason[0] && !node->reason_cut);
		drain->in_service_date = t->date;
		drain->resume_date = 0;
		t->fence->down.sent_at = 0;
	}
	/* DOWN cancels the timer, so a reading without one says nothing. */
	if (node->resume_date)
		drain->resume_date = node->resume_date;
}

void sf_reading_take(turn *t)
{
	const struct sf_slurm_node *node = t->answers.node;
	struct sf_node_fence *fence = t->fence;
	enum sf_seen reason = sf_reading_whose_reason(t);
	bool forbids_down = sf_down_reading_objection(node).kind != SF_OBJECTION_NONE;

	learn_earlier(t, reason);
	/* A node that has jobs has had no DOWN, or has been resumed since. */
	if (!node->empty)
		fence->down.sent_at = 0;
	fence->overwrite.awaited = sf_overwrite_is_awaited_after(t, reason);
	if (!forbids_down && (fence->seen.forbids_down || t->now >= fence->calls.recheck_at))
		fence->down.ask_at = t->now;
	fence->seen.at = t->now;
	fence->seen.date = node->date;
	fence->seen.reason = reason;
	fence->seen.drain = node->drain;
	fence->seen.down = node->down;
	fence->seen.forbids_down = forbids_down;
	/* The first reading after a failure leaves the count, so that the pauses keep growing if the next call fails.
	 */
	if (fence->calls.retry_at == 0)
		fence->calls.failures = 0;
	fence->calls.retry_at = 0;
	fence->calls.unanswered = SF_CHANGE_NONE;
	fence->calls.recheck_at = t->now + (double)t->config->recheck_interval * t->jitter;
	fence->from_copy = false;
	t->result = SF_CALL_NONE;
}

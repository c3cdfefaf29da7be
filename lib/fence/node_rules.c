#include "lib/fence/node_rules.h"

#include "lib/fence/incident_machine.h"
#include "lib/fence/reason.h"

#include <stdarg.h>

#define MOST_NAMED 6
#define DAY 86400

void sf_note_set(struct sf_note *note, enum sf_action action, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(note->text, sizeof(note->text), format, args);
	va_end(args);
	sf_plain(note->text);
	note->action = action;
}

void sf_neighbours_add(struct sf_neighbours *neighbours, uint32_t job)
{
	for (size_t i = 0; i < neighbours->n; i++)
		if (neighbours->jobs[i] == job)
			return;
	if (neighbours->n < SF_LEN(neighbours->jobs))
		neighbours->jobs[neighbours->n++] = job;
}

/* A reboot ends all incidents at once. The one that the node's reason names then counts as the last. */
static bool went_later(const struct sf_incident_state *one, const struct sf_incident_state *other,
		       const struct sf_node_drain *drain)
{
	return one->gone_at == other->gone_at ? !strstr(drain->reason, other->id) : one->gone_at > other->gone_at;
}

static bool says_more(const struct sf_incident_state *one, const struct sf_incident_state *other)
{
	return one->hung == other->hung ? one->opened_at >= other->opened_at : other->hung;
}

void sf_rules_sum_up(struct sf_node_turn *turn)
{
	struct sf_node_incidents all = { .hook_at = turn->waiting_hook_at, .collecting = turn->steps_waiting };

	for (const struct sf_incident_state *one = turn->incidents; one < turn->incidents + turn->incident_count;
	     one++) {
		bool open = sf_incident_is_open(one);

		all.open += open;
		all.steps += open && !one->hung ? one->steps : 0;
		all.hook_at = SF_MAX(all.hook_at, one->hook_at);
		all.any_step |= !one->hung && one->phase != SF_INCIDENT_CLOSED;
		if (one->phase == SF_INCIDENT_CLOSED || sf_incident_is_taken_over(one, turn->fence) ||
		    sf_incident_may_close(one, turn->fence))
			continue;
		if (!open && (!all.last_gone || went_later(one, all.last_gone, &turn->fence->drain)))
			all.last_gone = one;
		if (open && (!all.newest_open || says_more(one, all.newest_open)))
			all.newest_open = one;
		if (one->phase == SF_INCIDENT_CAPTURED && one->progress == SF_PROGRESS_STUCK && !one->hung &&
		    !one->cause->never_down && (!all.stuck || one->sampled_at > all.stuck->sampled_at))
			all.stuck = one;
		all.collecting |= one->phase == SF_INCIDENT_OPENED && !one->hung;
	}
	turn->all = all;
}

enum sf_seen sf_rules_whose_reason(const struct sf_node_drain *drain, const struct sf_slurm_node *reading)
{
	/* A node that was resumed while it had jobs keeps its old reason, which then means nothing. */
	if (!reading->drain && !reading->down)
		return SF_SEEN_IN_SERVICE;
	if (sf_reason_is(reading->reason, drain->reason))
		return SF_SEEN_OURS;
	if (sf_reason_is(reading->reason, drain->previous))
		return SF_SEEN_OUTDATED;
	return sf_reason_is_stock(reading->reason) ? SF_SEEN_SLURMS : SF_SEEN_OTHERS;
}

bool sf_rules_change_arrived(const struct sf_node_fence *fence, const struct sf_slurm_node *reading)
{
	enum sf_seen reason = sf_rules_whose_reason(&fence->drain, reading);

	switch (fence->calls.unanswered) {
	case SF_NODE_NO_EFFECT:
		return false;
	case SF_NODE_SEND_RESUME:
		return !reading->drain;
	case SF_NODE_SEND_EARLIER:
		return sf_reason_is(reading->reason, fence->drain.earlier);
	case SF_NODE_SEND_REBOOT:
		return reading->rebooting || (reading->down && strstr(reading->reason, SF_REBOOT_TIMED_OUT));
	case SF_NODE_SEND_DOWN:
		return reading->drain && reading->down && reason >= SF_SEEN_SLURMS;
	default:
		return reading->drain && reason == SF_SEEN_OURS;
	}
}

enum sf_obstacle sf_rules_obstacle(const struct sf_node_turn *turn)
{
	if (turn->all.collecting || !turn->all.newest_open)
		return SF_OBSTACLE_UNDECIDED;
	if (turn->all.newest_open->hung)
		return SF_OBSTACLE_HUNG;
	if (turn->config->node_action != SF_NODE_ACTION_AUTO)
		return SF_OBSTACLE_SETTING;
	if (!turn->all.stuck)
		return turn->all.newest_open->cause->never_down ? SF_OBSTACLE_CAUSE : SF_OBSTACLE_NOT_STUCK;
	if (!turn->neighbours)
		return SF_OBSTACLE_UNDECIDED;
	return turn->neighbours->n || turn->neighbours->unknown ? SF_OBSTACLE_NEIGHBOURS : SF_OBSTACLE_NONE;
}

/* "job 801 runs here" or "jobs 801, 805 and 809 run here". */
static struct sf_name neighbours_text(const struct sf_neighbours *neighbours)
{
	SF_FREE struct sf_buf list = { 0 };
	size_t n = neighbours->n, named = SF_MIN(n, MOST_NAMED);
	struct sf_name text = { "another job may be on the node" };

	for (size_t i = 0; i < named; i++)
		sf_buf_printf(&list, "%s%u", i == 0 ? "" : i + 1 == n ? " and " : ", ", neighbours->jobs[i]);
	if (n > named)
		sf_buf_printf(&list, " and %zu more", n - named);
	if (n)
		SF_SET(text.text, "job%s %s run%s here", n > 1 ? "s" : "", sf_buf_text(&list), n > 1 ? "" : "s");
	return text;
}

struct sf_name sf_rules_obstacle_text(const struct sf_node_turn *turn, enum sf_obstacle obstacle)
{
	struct sf_name text;

	if (obstacle == SF_OBSTACLE_NEIGHBOURS)
		return neighbours_text(turn->neighbours);
	SF_SET(text.text, "%s",
	       obstacle == SF_OBSTACLE_HUNG    ? "stepfence has found no unkillable job" :
	       obstacle == SF_OBSTACLE_SETTING ? "NodeAction=drain" :
	       obstacle == SF_OBSTACLE_CAUSE   ? turn->all.newest_open->cause->never_down :
						 "the job may yet end by itself");
	return text;
}

static bool has_open_incident(const struct sf_node_turn *turn, uint32_t job)
{
	for (size_t i = 0; i < turn->incident_count; i++)
		if (turn->incidents[i].job == job && !turn->incidents[i].hung &&
		    sf_incident_is_open(&turn->incidents[i]))
			return true;
	return false;
}

struct sf_name sf_rules_jobs_objection(const struct sf_node_turn *turn)
{
	struct sf_neighbours others = { .n = 0 };
	bool stuck_job_runs = false;

	for (const struct sf_slurm_job *job = turn->jobs->at; job < turn->jobs->at + turn->jobs->n; job++) {
		if (has_open_incident(turn, job->id))
			stuck_job_runs |= job->here;
		else if (job->here || job->completing)
			sf_neighbours_add(&others, job->id);
	}
	if (others.n)
		return neighbours_text(&others);
	return stuck_job_runs ? (struct sf_name){ "the job still runs, and DOWN would end it on all its nodes" } :
				(struct sf_name){ "" };
}

const char *sf_rules_resume_objection(const struct sf_node_turn *turn)
{
	const struct sf_node_fence *fence = turn->fence;

	if (!fence->drain.earlier_known || fence->drain.earlier[0])
		return "someone else may have drained the node too";
	if (turn->all.open)
		return "another incident is open";
	if (!fence->drain.lifts_itself && fence->resumed_at[0] > 0 && turn->now - fence->resumed_at[0] < DAY)
		return "the node is flapping, with three resumes within a day";
	return NULL;
}

const char *sf_rules_last_resume_objection(const struct sf_node_turn *turn)
{
	if (sf_rules_resume_objection(turn))
		return sf_rules_resume_objection(turn);
	/* RESUME would call off either of these. */
	if (turn->reading->rebooting)
		return "a reboot has been asked for";
	if (turn->reading->powering_down)
		return "the node is to be powered down";
	return turn->check_failure;
}

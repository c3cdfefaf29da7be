/*
 * The rows that reboot a downed node. One try takes these steps, and any of them can end it:
 *
 *   sample every stuck job again -> look for other jobs -> check the host -> count the cluster's fenced nodes
 *   -> wait until the reports say "rebooting" -> record the reboot on disk -> read the node -> scontrol reboot
 *
 * Every node is fenced before it counts the others, and stays so until it is back. So of any nodes that reboot
 * together, the last to count has counted them all, and RebootClusterPercent needs no lock.
 */
#include "lib/fence/node_rows.h"

#include "lib/fence/incident_machine.h"

#include <stdarg.h>

/* From the last sample of a try to the request. */
#define TRY_SECONDS 60
#define MOST_INTERVALS 16 /* between two tries */
#define FIRST_LOOK 8
/* If we still run this long after the request, the reboot has not come. */
#define PATIENCE 600

#define EACH_INCIDENT(one, t) \
	for (const struct sf_incident_state *one = (t)->incidents; one < (t)->incidents + (t)->incident_count; one++)

/* These give the reason why the node may not be rebooted, or an empty text. */

static struct sf_name incident_obstacle(const turn *t, const struct sf_incident_state *one)
{
	struct sf_name text = { "" };

	if (sf_incident_is_taken_over(one, t->fence))
		SF_SET(text.text, "an administrator has taken over incident %s", one->id);
	else if (!one->hung && !sf_config_reboots_for(t->config, one->cause->name))
		SF_SET(text.text, "the cause %s is not in RebootCauses", one->cause->name);
	else if (one->users_place)
		SF_SET(text.text, "job %lld waits for a mount that a user may have made", (long long)one->job);
	else if (one->servers == SF_SERVER_SILENT)
		SF_SET(text.text, "the file server is silent, so the node would hang again");
	else if (one->servers == SF_SERVER_UNKNOWN)
		SF_SET(text.text, "stepfence cannot tell whether the file server answers");
	else if (!one->hung && one->progress != SF_PROGRESS_STUCK)
		SF_SET(text.text, "job %lld may yet end by itself", (long long)one->job);
	return text;
}

static struct sf_name obstacle(const turn *t)
{
	const struct sf_node_drain *drain = &t->fence->drain;
	struct sf_name text = { "" };

	if (t->config->reboot_causes == SF_UNSET)
		return (struct sf_name){ "RebootCauses is not set" };
	if (!drain->downed || !t->all.stuck || t->config->node_action != SF_NODE_ACTION_AUTO)
		return (struct sf_name){ "only a node that stepfence has downed for a stuck job is rebooted" };
	if (drain->earlier[0] || !drain->earlier_known)
		return (struct sf_name){ "someone else may have drained the node too" };
	EACH_INCIDENT(one, t)
		if (!text.text[0] && sf_incident_is_open(one))
			text = incident_obstacle(t, one);
	if (!text.text[0] && t->now - t->all.newest_open->opened_at < (double)t->config->reboot_after)
		SF_SET(text.text, "the job has not yet been stuck for RebootAfter, which is %s",
		       sf_span((double)t->config->reboot_after).text);
	return text;
}

static const char *slurm_obstacle(const turn *t)
{
	return t->reading->rebooting                 ? "someone else has asked for a reboot" :
	       t->reading->powering_down             ? "the node is to be powered down" :
	       !t->reading->empty                    ? "another job may be on the node" :
	       t->fence->seen.reason != SF_SEEN_OURS ? "another step has just failed to end" :
						       NULL;
}

static int64_t most_fenced(const turn *t)
{
	return SF_MAX(t->cluster.nodes * t->config->reboot_cluster_percent / 100, 1);
}

/* The conditions. */

/* Whether the machine has all the evidence, and no reboot has been asked for. */
static bool may_decide(const turn *t)
{
	return t->fence->drain.reboot <= SF_REBOOT_PLANNED && t->all.newest_open && !t->all.collecting;
}

static bool is_clear(const turn *t)
{
	return may_decide(t) && !obstacle(t).text[0];
}

static bool obstacle_is_news(const turn *t)
{
	/* A node that is about to be downed needs no word that it is not. */
	bool worth_saying =
		t->fence->drain.downed || t->fence->drain.reboot_note[0] ||
		(t->config->reboot_causes != SF_UNSET && t->all.stuck && t->fence->down.obstacle && !down_is_wanted(t));

	if (!worth_saying || !may_decide(t))
		return false;

	struct sf_name text = obstacle(t);

	return text.text[0] && (!t->fence->reboot.obstructed || !strstr(t->fence->drain.reboot_note, text.text));
}

static bool has_become_clear(const turn *t)
{
	return (t->fence->reboot.obstructed || t->fence->reboot.try_at == 0) && is_clear(t);
}

static bool may_try(const turn *t)
{
	return !t->in_hook && !overwrite_is_near(t) && t->fence->seen.reason == SF_SEEN_OURS &&
	       !t->fence->calls.unanswered && may_call(t, 3, KEEP_FOR_RETURN) && is_clear(t);
}

bool sf_reboot_is_wanted(const turn *t)
{
	return t->fence->reboot.try_at > 0 && t->now >= t->fence->reboot.try_at && is_clear(t);
}

static bool try_is_due(const turn *t)
{
	return t->now >= t->fence->reboot.try_at && may_try(t);
}

static bool samples_are_in(const turn *t)
{
	if (t->fence->reboot.began_at == 0 || !may_try(t))
		return false;
	EACH_INCIDENT(one, t)
		if (sf_incident_is_open(one) && !one->hung && one->sampled_at < t->fence->reboot.began_at)
			return false;
	return t->now - t->all.stuck->sampled_at < TRY_SECONDS;
}

static bool must_look(const turn *t)
{
	return !t->neighbours && samples_are_in(t);
}

static bool has_neighbours(const turn *t)
{
	return samples_are_in(t) && (t->neighbours->n || t->neighbours->unknown);
}

static bool too_often(const turn *t)
{
	return t->recent_reboots >= t->config->reboot_max_per_week;
}

static bool too_many(const turn *t)
{
	return t->cluster.others_fenced + 1 > most_fenced(t);
}

static bool is_planned(const turn *t)
{
	return t->fence->drain.reboot == SF_REBOOT_PLANNED;
}

static bool plan_is_void(const turn *t)
{
	return is_planned(t) && (t->now > t->fence->reboot.expires_at || t->hook_running || !is_clear(t) ||
				 t->all.newest_open->opened_at > t->fence->reboot.expires_at - TRY_SECONDS);
}

/* After the boot, the reports' copies of the drain are all that says whose reason the node has. */
static bool reports_are_safe(const turn *t)
{
	EACH_INCIDENT(one, t)
		if (one->unpublished ||
		    (sf_incident_is_open(one) && (one->partial || one->published_revision != t->fence->drain.revision)))
			return false;
	return is_planned(t);
}

static bool must_record(const turn *t)
{
	return !t->reboot_recorded && reports_are_safe(t) && may_call(t, 2, KEEP_FOR_RETURN);
}

static bool must_read(const turn *t)
{
	return t->reboot_recorded && !t->fresh && reports_are_safe(t) && may_call(t, 2, KEEP_FOR_RETURN);
}

static bool slurm_objects(const turn *t)
{
	return is_planned(t) && t->fresh && slurm_obstacle(t);
}

static bool may_reboot(const turn *t)
{
	return t->reboot_recorded && reports_are_safe(t) && may_change(t, KEEP_FOR_RETURN);
}

static bool request_was_lost(const turn *t)
{
	return t->fence->drain.reboot == SF_REBOOT_SENT && t->fresh;
}

static bool is_overdue(const turn *t)
{
	return !t->reading->rebooting || t->now - t->fence->reboot.sent_at > PATIENCE;
}

static bool has_not_come(const turn *t)
{
	return t->fence->drain.reboot == SF_REBOOT_ACCEPTED && t->fresh && is_overdue(t);
}

/* The watcher starts before slurmd has registered, and a RESUME would be too early until then. */
static bool is_back(const turn *t)
{
	return t->fence->drain.reboot >= SF_REBOOT_FAILED && t->fresh && is_overdue(t);
}

static bool look_is_due(const turn *t)
{
	return !is_planned(t) && !t->fresh && t->now >= t->fence->reboot.look_at && may_call(t, 1, KEEP_FOR_DOWN);
}

/* The changes. */

static SF_PRINTF(2, 3) void refuse(turn *t, const char *format, ...)
{
	struct sf_node_drain *drain = &t->fence->drain;
	char why[sizeof(drain->reboot_note) - 20];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	SF_SET(drain->reboot_note, "Not rebooted: %s.", sf_plain(why));
	drain->reboot = SF_REBOOT_NONE;
	t->fence->reboot.began_at = 0;
	t->reboot_recorded = false;
}

static void note_obstacle(turn *t)
{
	refuse(t, "%s", obstacle(t).text);
	t->fence->reboot.obstructed = true;
}

/* Each try loads the table of nodes, so the nodes that one fault has hit spread their tries out. */
static void schedule(turn *t)
{
	double spread = (double)SF_MIN(t->config->reboot_after, t->config->recheck_interval) * (t->jitter - 1) * 4;

	refuse(t, "stepfence has yet to check its limits on reboots");
	t->fence->reboot.obstructed = false;
	t->fence->reboot.try_at = SF_MAX(t->fence->reboot.try_at, t->now + spread);
}

static void begin_try(turn *t)
{
	double interval = (double)t->config->recheck_interval;

	t->fence->reboot.began_at = t->fence->down.sample_wanted_at = t->now;
	t->fence->reboot.try_at =
		t->now + SF_DOUBLED(interval, t->fence->reboot.tries, MOST_INTERVALS * interval) * t->jitter;
	t->fence->reboot.tries++;
	t->neighbours = NULL;
}

static void note_neighbours(turn *t)
{
	refuse(t, "%s", sf_rules_obstacle_text(t, SF_OBSTACLE_NEIGHBOURS).text);
}

static void start_clock(turn *t)
{
	t->fence->reboot.expires_at = t->all.stuck->sampled_at + TRY_SECONDS;
}

static void note_failure(turn *t)
{
	refuse(t, "%s", t->failure);
}

static void note_too_often(turn *t)
{
	refuse(t, "stepfence has had this node rebooted %s within a week, and RebootMaxPerWeek is %lld",
	       sf_counted(t->recent_reboots, "time").text, (long long)t->config->reboot_max_per_week);
}

/* The note stays if slurmctld does not answer. */
static void begin_count(turn *t)
{
	refuse(t, "slurmctld has not said how many nodes are fenced");
}

static void note_too_many(turn *t)
{
	refuse(t, "%s of the cluster's %s are fenced or rebooting, and RebootClusterPercent=%lld allows %s",
	       sf_count(t->cluster.others_fenced + 1).text, sf_counted(t->cluster.nodes, "node").text,
	       (long long)t->config->reboot_cluster_percent, sf_count(most_fenced(t)).text);
}

static void plan(turn *t)
{
	t->fence->drain.reboot = SF_REBOOT_PLANNED;
	SF_SET(t->fence->drain.reboot_note,
	       "stepfence has asked Slurm for a reboot: the cause is in RebootCauses, and the job was still stuck after %s.",
	       sf_span((double)t->config->reboot_after).text);
}

static void drop_plan(turn *t)
{
	refuse(t, "%s",
	       t->now <= t->fence->reboot.expires_at ? "the node's incidents changed at the last moment" :
						       "ReportDir or slurmctld did not answer in time");
}

static void mark_recorded(turn *t)
{
	t->reboot_recorded = true;
}

static void note_slurm_obstacle(turn *t)
{
	refuse(t, "%s", slurm_obstacle(t));
}

static void plan_look(turn *t)
{
	double pause = SF_DOUBLED(FIRST_LOOK, t->fence->reboot.looks, (double)t->config->recheck_interval);

	t->fence->reboot.look_at = t->now + pause * t->jitter;
	t->fence->reboot.looks++;
}

static void mark_sent(turn *t)
{
	t->fence->drain.reboot = SF_REBOOT_SENT;
	t->fence->reboot.sent_at = t->now;
	t->fence->reboot.looks = 0;
	plan_look(t);
}

static void mark_accepted(turn *t)
{
	t->fence->drain.reboot = SF_REBOOT_ACCEPTED;
	t->fence->calls.unanswered = SF_NODE_NO_EFFECT;
}

static void note_lost_request(turn *t)
{
	refuse(t, "'scontrol reboot' has failed, and syslog says why");
}

static void fail(struct sf_node_drain *drain, const char *what_happened)
{
	drain->reboot = SF_REBOOT_FAILED;
	SF_SET(drain->reboot_note,
	       "stepfence asked Slurm for a reboot, but %s. The node stays drained until someone reboots it.",
	       what_happened);
}

void sf_reboot_take_timeout(struct sf_node_drain *drain)
{
	if (drain->reboot < SF_REBOOT_FAILED)
		fail(drain, "none came within ResumeTimeout; check RebootProgram");
}

static void note_no_reboot(turn *t)
{
	if (strstr(t->reading->reason, SF_REBOOT_TIMED_OUT))
		sf_reboot_take_timeout(&t->fence->drain);
	else
		fail(&t->fence->drain, t->reading->rebooting ?
					       "the node has not rebooted in ten minutes; check RebootProgram" :
					       "the request was cancelled");
}

void sf_reboot_take_boot(struct sf_node_drain *drain)
{
	/* Nobody has seen the mount answer. */
	drain->lifts_itself = false;
	if (drain->reboot == SF_REBOOT_NONE)
		return;
	if (drain->reboot == SF_REBOOT_FAILED)
		SF_SET(drain->reboot_note,
		       "stepfence asked Slurm for a reboot, which did not come in time. The node has rebooted since.");
	drain->reboot = SF_REBOOT_DONE;
	if (drain->phase == SF_NODE_DOWNED)
		drain->phase = SF_NODE_REBOOTING;
}

const struct sf_node_row sf_node_reboot_rows[] = {
	/* clang-format off */
	/*  from       event                when              to         change               effect */
	ROW(FENCED,    TICK,                obstacle_is_news, SAME,      note_obstacle,       NO_EFFECT),
	ROW(DOWNED,    TICK,                has_become_clear, SAME,      schedule,            NO_EFFECT),
	ROW(DOWNED,    TICK,                must_look,        SAME,      NULL,                FIND_NEIGHBOURS),
	ROW(DOWNED,    TICK,                has_neighbours,   SAME,      note_neighbours,     NO_EFFECT),
	ROW(DOWNED,    TICK,                samples_are_in,   SAME,      start_clock,         CHECK_HOST),
	ROW(DOWNED,    TICK,                try_is_due,       SAME,      begin_try,           NO_EFFECT),
	ROW(DOWNED,    HOST_WAS_CHECKED,    too_often,        SAME,      note_too_often,      NO_EFFECT),
	ROW(DOWNED,    HOST_WAS_CHECKED,    NULL,             SAME,      begin_count,         READ_CLUSTER),
	ROW(DOWNED,    CLUSTER_WAS_READ,    too_many,         SAME,      note_too_many,       NO_EFFECT),
	ROW(DOWNED,    CLUSTER_WAS_READ,    NULL,             REBOOTING, plan,                NO_EFFECT),
	ROW(DOWNED | REBOOTING, HOST_FAILED, NULL,            DOWNED,    note_failure,        NO_EFFECT),

	ROW(REBOOTING, TICK,                plan_is_void,     DOWNED,    drop_plan,           NO_EFFECT),
	ROW(REBOOTING, TICK,                slurm_objects,    DOWNED,    note_slurm_obstacle, NO_EFFECT),
	ROW(REBOOTING, TICK,                must_record,      SAME,      NULL,                RECORD_REBOOT),
	ROW(REBOOTING, REBOOT_WAS_RECORDED, NULL,             SAME,      mark_recorded,       NO_EFFECT),
	ROW(REBOOTING, TICK,                must_read,        SAME,      NULL,                READ),
	ROW(REBOOTING, TICK,                may_reboot,       SAME,      mark_sent,           SEND_REBOOT),
	ROW(REBOOTING, WAS_CHANGED,         NULL,             SAME,      mark_accepted,       NO_EFFECT),

	ROW(REBOOTING, TICK,                request_was_lost, DOWNED,    note_lost_request,   NO_EFFECT),
	ROW(REBOOTING, TICK,                has_not_come,     DOWNED,    note_no_reboot,      NO_EFFECT),
	ROW(REBOOTING, TICK,                is_back,          DOWNED,    NULL,                NO_EFFECT),
	ROW(REBOOTING, TICK,                look_is_due,      SAME,      plan_look,           READ),
	/* clang-format on */
	{ 0 },
};

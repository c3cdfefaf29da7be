#include "lib/incident/action_text.h"

#include "lib/fence/node_turn.h"

#include <stdarg.h>

static SF_PRINTF(1, 2) struct sf_line line_of(const char *format, ...)
{
	struct sf_line line;
	va_list args;

	va_start(args, format);
	vsnprintf(line.text, sizeof(line.text), format, args);
	va_end(args);
	return line;
}

/* "job 801 runs here" or "jobs 801, 805 and 809 run here". */
static struct sf_line jobs_text(const struct sf_objection *objection)
{
	SF_FREE struct sf_buf list = { 0 };
	int64_t left = objection->number;

	if (!left)
		return line_of("another job may be on the node");
	for (const char *id = objection->detail; *id; id += strspn(id, ","), left--) {
		int length = (int)strcspn(id, ",");

		sf_buf_printf(&list, "%s%.*s", !list.length ? "" : left == 1 ? " and " : ", ", length, id);
		id += length;
	}
	if (left)
		sf_buf_printf(&list, " and %lld more", (long long)left);
	return line_of(objection->number > 1 ? "jobs %s run here" : "job %s runs here", sf_buf_text(&list));
}

static const char *const plain_objections[SF_OBJECTION_KINDS] = {
	[SF_OBJECTION_NONE] = "",
	[SF_OBJECTION_COLLECTING] = "stepfence is still taking the evidence",
	[SF_OBJECTION_ONLY_HUNG_MOUNT] = "stepfence downs no node for a hung mount",
	[SF_OBJECTION_NODE_ACTION] = "NodeAction=drain",
	[SF_OBJECTION_JOB_RUNS] = "the job still runs, and DOWN would end it on all its nodes",
	[SF_OBJECTION_POWER_SAVING] =
		"Slurm's power saving could power a DOWN node off, because SuspendExcStates lacks down and drain",
	[SF_OBJECTION_POWER_DOWN_PENDING] = "the node is to be powered down",
	[SF_OBJECTION_REBOOT_PENDING] = "a reboot has been asked for",
	[SF_OBJECTION_OTHERS_DRAIN] = "someone else may have drained the node too",
	[SF_OBJECTION_OTHER_INCIDENT] = "another incident is open",
	[SF_OBJECTION_FLAPPING] = "the node is flapping, with three resumes within a day",
	[SF_OBJECTION_INVALID] = "slurmctld has refused the node's registration",
	[SF_OBJECTION_SCRIPT_FAILED] =
		"slurmd's log shows that a prolog or epilog has failed, and Slurm drains a node for that",
	[SF_OBJECTION_JOB_ENDING] = "a job's slurmstepd or epilog has not ended",
	[SF_OBJECTION_NO_REBOOT_CAUSES] = "RebootCauses is not set",
	[SF_OBJECTION_NOT_DOWNED] = "only a node that stepfence has downed for a stuck job is rebooted",
	[SF_OBJECTION_SERVER_SILENT] = "the file server is silent, so the node would hang again",
	[SF_OBJECTION_SERVER_BEHIND] = "the job may be waiting for the file server, so the node may be innocent",
	[SF_OBJECTION_SERVER_UNKNOWN] = "stepfence cannot tell whether the file server answers",
	[SF_OBJECTION_LIMITS_UNCHECKED] = "stepfence has yet to check its limits on reboots",
	[SF_OBJECTION_INCIDENTS_CHANGED] = "the node's incidents changed at the last moment",
	[SF_OBJECTION_TRY_EXPIRED] = "ReportDir or slurmctld did not answer in time",
	[SF_OBJECTION_REQUEST_FAILED] = "'scontrol reboot' has failed, and syslog says why",
	[SF_OBJECTION_REBOOT_TIMED_OUT] = "none came within ResumeTimeout; check RebootProgram",
	[SF_OBJECTION_REBOOT_OVERDUE] = "the node has not rebooted in ten minutes; check RebootProgram",
	[SF_OBJECTION_REBOOT_CANCELLED] = "the request was cancelled",
};

/* Completes "Not downed: ", "Not resumed: " or "Not rebooted: ". */
static struct sf_line objection_text(const struct sf_objection *objection, const struct sf_config *config)
{
	const char *detail = objection->detail;
	long long number = objection->number;

	switch (objection->kind) {
	case SF_OBJECTION_NO_ANSWER:
		return line_of("slurmctld has not answered, and stepfence keeps trying (%s)", detail);
	case SF_OBJECTION_HARMLESS_CAUSE:
		return line_of("%s", sf_cause_named(detail)->never_down);
	case SF_OBJECTION_USERS_MOUNT:
		return line_of("job %lld waits for a mount that a user may have made", number);
	case SF_OBJECTION_NOT_STUCK:
		return line_of("job %lld may yet end by itself", number);
	case SF_OBJECTION_LOCAL_JOBS:
	case SF_OBJECTION_SLURM_JOBS:
		return jobs_text(objection);
	case SF_OBJECTION_HET_JOB:
		return line_of(
			"DOWN would end heterogeneous job %lld, which has had a component on this node or on a failed one",
			number);
	case SF_OBJECTION_HET_JOB_HIDDEN:
		return line_of(
			"DOWN might end heterogeneous job %lld, because slurmctld does not say which nodes its completing component had",
			number);
	case SF_OBJECTION_CHECK_FAILED:
	case SF_OBJECTION_HOST_UNFIT:
		return line_of("%s", detail);
	case SF_OBJECTION_TAKEN_OVER:
		return line_of("an administrator has taken over incident %s", detail);
	case SF_OBJECTION_CAUSE_NOT_LISTED:
		return line_of("the cause %s is not in RebootCauses", detail);
	case SF_OBJECTION_TOO_EARLY:
		return line_of("the job has not yet been stuck for RebootAfter, which is %s",
			       sf_span((double)config->reboot_after).text);
	case SF_OBJECTION_TOO_OFTEN:
		return line_of("stepfence has had this node rebooted %s within a week, and RebootMaxPerWeek is %lld",
			       sf_counted(number, "time").text, (long long)config->reboot_max_per_week);
	case SF_OBJECTION_TOO_MANY:
		return line_of(
			"%s of the cluster's %s are fenced or rebooting, and RebootClusterPercent=%lld allows %s",
			sf_count(number).text, sf_counted(objection->total, "node").text,
			(long long)config->reboot_cluster_percent,
			sf_count(sf_most_fenced(config, objection->total)).text);
	default:
		return line_of("%s", plain_objections[objection->kind]);
	}
}

struct sf_line sf_reboot_text(const struct sf_node_drain *drain, const struct sf_config *config)
{
	const struct sf_objection *objection = &drain->reboot_objection;

	switch (drain->reboot) {
	case SF_REBOOT_PLANNED:
	case SF_REBOOT_SENT:
	case SF_REBOOT_ACCEPTED:
	case SF_REBOOT_DONE:
		return line_of(
			"stepfence has asked Slurm for a reboot: the cause is in RebootCauses, and the job was still stuck after %s.",
			sf_span((double)config->reboot_after).text);
	case SF_REBOOT_DONE_LATE:
		return line_of(
			"stepfence asked Slurm for a reboot, which did not come in time. The node has rebooted since.");
	default:
		break;
	}
	if (!objection->kind)
		return (struct sf_line){ "" };
	return line_of(
		drain->reboot == SF_REBOOT_FAILED ?
			"stepfence asked Slurm for a reboot, but %s. The node stays drained until someone reboots it." :
			"Not rebooted: %s.",
		objection_text(objection, config).text);
}

struct sf_line sf_refusal_text(const struct sf_node_drain *drain, const struct sf_config *config)
{
	if (!drain->objection.kind)
		return line_of(
			"Not resumed: the node has rebooted during the hang, so nobody has seen the mount answer.");
	return line_of("Not resumed: %s.", objection_text(&drain->objection, config).text);
}

static void describe(struct sf_incident *incident, enum sf_action action, struct sf_line line)
{
	incident->state.action = action;
	SF_SET(incident->action_text, "%s", line.text);
}

static const char *word_for(enum sf_action done)
{
	return done == SF_ACTION_DOWNED ? "Downed" : done == SF_ACTION_DRAINED ? "Drained" : "None";
}

void sf_describe_inaction(struct sf_incident *incident)
{
	describe(incident, SF_ACTION_NONE, line_of("None: NodeAction=none leaves the node to Slurm."));
}

/* A node is never downed for a hung mount, only for a job that has stuck on it. */
static enum sf_action own_part(const struct sf_incident *incident, enum sf_action done)
{
	return incident->state.hung && done == SF_ACTION_DOWNED ? SF_ACTION_DRAINED : done;
}

static struct sf_line drain_text(const struct sf_node_drain *drain, enum sf_action done, const char *why)
{
	if (drain->phase == SF_NODE_RETURNING || drain->phase == SF_NODE_WAITING)
		return *why ? line_of("%s. Not resumed: %s. stepfence will try again.", word_for(done), why) :
			      line_of("%s.", word_for(done));
	if (done == SF_ACTION_DOWNED)
		return line_of("Downed and drained: the job has ended, and no other runs here.");
	if (done == SF_ACTION_DRAINED)
		return *why ? line_of("Drained, not downed: %s.", why) : line_of("Drained.");
	return *why ? line_of("Not drained yet: %s.", why) : line_of("Nothing yet.");
}

/* A copy of the drain that has outlasted a reboot lacks the objections, and the incident then keeps its words. */
static void describe_reboot(struct sf_incident *incident, const struct sf_config *config)
{
	struct sf_line line = sf_reboot_text(&incident->drain, config);

	if (line.text[0])
		SF_SET(incident->reboot_text, "%s", line.text);
}

void sf_describe_drain(struct sf_incident *incident, const struct sf_config *config)
{
	const struct sf_node_drain *drain = &incident->drain;
	enum sf_action done = drain->downed ? SF_ACTION_DOWNED : drain->drained ? SF_ACTION_DRAINED : SF_ACTION_PENDING;
	const bool for_other = drain->downed && incident->state.hung;
	/* The node machine may not have stepped since this incident opened. */
	const bool is_new = incident->state.phase == SF_INCIDENT_OPENED && drain->phase == SF_NODE_DRAINED &&
			    sf_objection_class(&drain->objection) == SF_OBJECTION_IS_LOCAL;
	const struct sf_objection objection = is_new ? SF_OBJECTION(COLLECTING) : drain->objection;

	done = own_part(incident, done);
	describe(incident, done,
		 drain_text(drain, done,
			    for_other && drain->phase == SF_NODE_DRAINED ? "" :
									   objection_text(&objection, config).text));
	describe_reboot(incident, config);
}

static struct sf_line left_alone(const char *done, const char *what_happened)
{
	return line_of("%s. %s, so stepfence leaves the node alone.", done, what_happened);
}

static struct sf_line end_text(const struct sf_drain_end *end, const struct sf_config *config)
{
	const char *done = word_for(end->done), *reason = end->objection.detail;

	switch (end->ending) {
	case SF_ENDING_UNDRAINED:
		return line_of("None: the job ended before the node could be drained.");
	case SF_ENDING_MARKED_OK:
		return end->objection.kind ?
			       line_of("%s. Not resumed: %s.", done, objection_text(&end->objection, config).text) :
			       line_of("%s. The node waits to be resumed.", done);
	case SF_ENDING_RESTORED:
		return line_of("%s. The node has its earlier reason back, so stepfence does not resume it.", done);
	case SF_ENDING_RESUMED:
		return line_of("%s, and resumed once it had cleared.", done);
	case SF_ENDING_RESUMED_AFTER_HANG:
		return line_of("%s, and resumed once the hang had ended.", done);
	case SF_ENDING_ADMIN_RESUMED:
		return left_alone(done, "Someone has since resumed it");
	case SF_ENDING_ADMIN_RELABELLED:
		return left_alone(done, line_of("Someone has since given it another reason (\"%.160s\")", reason).text);
	case SF_ENDING_INVALID:
		return left_alone(done,
				  line_of("Slurm has since refused the node's registration (\"%.160s\")", reason).text);
	default:
		return left_alone(done, "After a reboot or an upgrade the node does not have stepfence's reason");
	}
}

static enum sf_action action_of(const struct sf_drain_end *end)
{
	switch (end->ending) {
	case SF_ENDING_RESTORED:
		return SF_ACTION_RESTORED;
	case SF_ENDING_RESUMED:
	case SF_ENDING_RESUMED_AFTER_HANG:
		return SF_ACTION_RESUMED;
	case SF_ENDING_ADMIN_RESUMED:
	case SF_ENDING_ADMIN_RELABELLED:
	case SF_ENDING_REASON_LOST:
		return SF_ACTION_TAKEN_OVER;
	default:
		return end->done;
	}
}

void sf_describe_end(struct sf_incident *incident, const struct sf_drain_end *end, const struct sf_config *config)
{
	struct sf_drain_end own = *end;

	own.done = own_part(incident, end->done);
	describe(incident, action_of(&own), end_text(&own, config));
	describe_reboot(incident, config);
}

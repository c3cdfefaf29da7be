/* The single lines that stand for a piece of evidence: in a report, in a finding, and in the node's reason. */
#include "lib/incident/report.h"

#include "lib/evidence/cause.h"

static struct sf_line line_of(const struct sf_buf *text)
{
	struct sf_line line;

	SF_SET(line.text, "%s", sf_buf_text(text));
	sf_plain(line.text);
	return line;
}

struct sf_line sf_report_place(json_object *evidence)
{
	const struct sf_cause *cause = sf_cause_named(sf_json_text(evidence, "cause"));
	const char *wchan = sf_json_text(evidence, "wchan"), *outer = sf_json_text(evidence, "outer_cause");
	json_object *where = sf_json_get(evidence, "where");
	const char *mount = sf_json_text(where, "mount"), *device = sf_json_text(where, "device");
	SF_FREE struct sf_buf text = { 0 };

	if (*sf_json_text(evidence, "module"))
		sf_buf_printf(&text, "the kernel module %s", sf_json_text(evidence, "module"));
	else if (sf_json_is(evidence, "activity", "freeze"))
		sf_buf_printf(&text, "a write to a frozen filesystem");
	else
		sf_buf_printf(&text, "%s%s", cause == sf_causes && *wchan ? wchan : cause->place,
			      cause->filesystems && sf_json_is(evidence, "activity", "writeback") ? " writeback" : "");
	if (*mount)
		sf_buf_printf(&text, " on %s (%s%s)", mount, *device ? device : sf_json_text(where, "source"),
			      sf_json_bool(where, "suspended") ? ", suspended" : "");
	else if (*device)
		sf_buf_printf(&text, " on %s%s", device, sf_json_bool(where, "suspended") ? " (suspended)" : "");
	else if (*sf_json_text(where, "server"))
		sf_buf_printf(&text, " on server %s", sf_json_text(where, "server"));
	if (*outer && !*mount)
		sf_buf_printf(&text, ", called from %s", sf_cause_named(outer)->place);
	return line_of(&text);
}

struct sf_line sf_report_advice(json_object *evidence)
{
	json_object *where = sf_json_get(evidence, "where");
	SF_FREE struct sf_buf text = { 0 };

	if (sf_json_is(evidence, "progress", "slow"))
		sf_buf_printf(&text, "Wait. If jobs often take this long to end, raise UnkillableStepTimeout.");
	else if (sf_json_bool(where, "suspended"))
		sf_buf_printf(&text, "Find out who suspended %s; 'dmsetup resume' frees the tasks.",
			      sf_json_text(where, "device"));
	else if (sf_json_is(evidence, "activity", "freeze"))
		sf_buf_printf(&text,
			      "Find out who froze it, a snapshot or backup perhaps; 'fsfreeze -u' frees the tasks.");
	else if (*sf_json_text(where, "server"))
		sf_buf_printf(&text, "Check server %s before rebooting.", sf_json_text(where, "server"));
	else if (sf_json_int(evidence, "waiting") || !sf_json_is(evidence, "cause", "other"))
		sf_buf_printf(&text, "%s", sf_cause_named(sf_json_text(evidence, "cause"))->advice);
	return line_of(&text);
}

struct sf_line sf_report_node(json_object *evidence)
{
	static const char *const pressures[][2] = { { "io_pressure", "I/O" }, { "memory_pressure", "memory" } };
	json_object *node = sf_json_get(evidence, "node");
	int64_t kills = sf_json_int(node, "oom_kills"), own = sf_json_int(sf_json_get(evidence, "job"), "oom_kills");
	SF_FREE struct sf_buf text = { 0 };

	sf_buf_printf(&text, "load %.0f", sf_json_real(node, "load"));
	for (size_t i = 0; i < SF_LEN(pressures); i++)
		if (sf_json_get(node, pressures[i][0]))
			sf_buf_printf(&text, "; %s pressure %lld%%", pressures[i][1],
				      (long long)sf_json_int(node, pressures[i][0]));
	if (own)
		sf_buf_printf(&text, "; %s in this job", sf_counted(own, "OOM kill").text);
	else if (kills)
		sf_buf_printf(&text, "; %s since boot", sf_counted(kills, "OOM kill").text);
	else if (sf_json_get(node, "oom_kills"))
		sf_buf_printf(&text, "; no OOM kill");
	return line_of(&text);
}

struct sf_line sf_report_verdict(json_object *evidence)
{
	SF_FREE struct sf_buf text = { 0 };
	bool slow = sf_json_is(evidence, "progress", "slow"), stuck = sf_json_is(evidence, "progress", "stuck");
	const char *how = slow ? "slow" : stuck ? "stuck" : "waiting";

	if (!evidence) {
		sf_buf_printf(&text, "No evidence was taken yet.");
	} else if (sf_json_is(evidence, "cause", "epilog")) {
		sf_buf_printf(&text, "The job's epilog has not ended.");
	} else if (sf_json_is(evidence, "cause", "slurmstepd")) {
		sf_buf_printf(&text, "slurmstepd %s; no task of the job is blocked.",
			      sf_json_bool(evidence, "stopped") ? "is stopped" : "has not finished the step");
	} else if (!sf_json_int(evidence, "waiting") && sf_json_is(evidence, "cause", "other")) {
		sf_buf_printf(&text, "No thread is blocked in the kernel.");
	} else {
		if (sf_json_is(evidence, "held_by", "slurmstepd"))
			sf_buf_printf(&text, "slurmstepd itself is %s in ", how);
		else
			sf_buf_printf(&text, "%c%s in ", how[0] & ~0x20, how + 1);
		sf_buf_printf(&text, "%s", sf_report_place(evidence).text);
		if (slow)
			sf_buf_printf(&text, ", not stuck: %s", sf_json_text(evidence, "progress_sign"));
		sf_buf_printf(&text, ".");
		if (stuck)
			sf_buf_printf(&text, " No progress in %.0f s.", sf_json_real(evidence, "sample_seconds"));
	}
	return line_of(&text);
}

struct sf_line sf_report_brief(json_object *evidence)
{
	const char *wchan = sf_json_text(evidence, "wchan");
	int64_t waiting = sf_json_int(evidence, "waiting"),
		tasks = waiting ? waiting : sf_json_int(evidence, "threads");
	json_object *where = sf_json_get(evidence, "where");
	const char *place = sf_json_text(where, *sf_json_text(where, "mount") ? "mount" : "device");
	char on[SF_PATH] = "";
	struct sf_line line;

	if (*place && sf_json_bool(where, "public"))
		SF_SET(on, " on %s", place);
	if (!evidence)
		SF_SET(line.text, "taking evidence");
	else if (sf_json_is(evidence, "cause", "epilog"))
		SF_SET(line.text, "the epilog has not ended");
	else if (sf_json_is(evidence, "cause", "slurmstepd"))
		SF_SET(line.text, "slurmstepd %s",
		       sf_json_bool(evidence, "stopped") ? "is stopped" : "has not finished");
	else if (sf_json_is(evidence, "held_by", "slurmstepd"))
		SF_SET(line.text, "slurmstepd in %s%s", *wchan ? wchan : "the kernel", on);
	else
		SF_SET(line.text, "%lld %stask%s in %s%s", (long long)tasks,
		       sf_json_is(evidence, "progress", "slow") ? "slow " : "", tasks == 1 ? "" : "s",
		       *wchan ? wchan : "the kernel", on);
	return line;
}

#include "incident/report.h"

#include "incident/cause.h"

#include <stdarg.h>
#include <time.h>

#define GROUPS_ON_FIRST_SCREEN 6
#define CHAIN_FRAMES 3

static SF_PRINTF(3, 4) void row(struct sf_buf *out, const char *label, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	sf_buf_printf(out, "%-11s%s\n", label, sf_plain(text));
}

static bool is(json_object *object, const char *key, const char *value)
{
	return strcmp(sf_json_text(object, key), value) == 0;
}

static void describe_wait(json_object *evidence, struct sf_buf *text)
{
	const struct sf_cause *cause = sf_cause_named(sf_json_text(evidence, "cause"));
	const char *wchan = sf_json_text(evidence, "wchan");

	if (is(evidence, "cause", "other"))
		sf_buf_printf(text, "%s", *wchan ? wchan : cause->place);
	else
		sf_buf_printf(text, "%s", cause->place);
}

struct sf_line sf_report_verdict(json_object *evidence)
{
	SF_FREE struct sf_buf text = { 0 };
	bool slow = is(evidence, "progress", "slow"), stuck = is(evidence, "progress", "stuck");
	const char *how = slow ? "slow" : stuck ? "stuck" : "waiting";
	struct sf_line line;

	if (!evidence) {
		sf_buf_printf(&text, "No evidence was taken yet.");
	} else if (is(evidence, "cause", "epilog")) {
		sf_buf_printf(&text, "The job's epilog has not ended.");
	} else if (is(evidence, "cause", "slurmstepd")) {
		sf_buf_printf(&text, "slurmstepd %s; no task of the job is blocked.",
			      sf_json_bool(evidence, "stopped") ? "is stopped" : "has not finished the step");
	} else if (!sf_json_int(evidence, "waiting") && is(evidence, "cause", "other")) {
		sf_buf_printf(&text, "No thread is blocked in the kernel.");
	} else {
		if (is(evidence, "held_by", "slurmstepd"))
			sf_buf_printf(&text, "slurmstepd itself is %s in ", how);
		else
			sf_buf_printf(&text, "%c%s in ", how[0] & ~0x20, how + 1);
		describe_wait(evidence, &text);
		if (slow)
			sf_buf_printf(&text, ", not stuck: %s", sf_json_text(evidence, "progress_sign"));
		sf_buf_printf(&text, ".");
		if (stuck)
			sf_buf_printf(&text, " No progress in %.0f s.", sf_json_real(evidence, "sample_seconds"));
	}
	SF_SET(line.text, "%s", sf_buf_text(&text));
	sf_plain(line.text);
	return line;
}

struct sf_line sf_report_brief(json_object *evidence)
{
	const char *wchan = sf_json_text(evidence, "wchan");
	int64_t waiting = sf_json_int(evidence, "waiting"),
		tasks = waiting ? waiting : sf_json_int(evidence, "threads");
	struct sf_line line;

	if (!evidence)
		SF_SET(line.text, "taking evidence");
	else if (is(evidence, "cause", "epilog"))
		SF_SET(line.text, "the epilog has not ended");
	else if (is(evidence, "cause", "slurmstepd"))
		SF_SET(line.text, "slurmstepd %s",
		       sf_json_bool(evidence, "stopped") ? "is stopped" : "has not finished");
	else if (is(evidence, "held_by", "slurmstepd"))
		SF_SET(line.text, "slurmstepd in %s", *wchan ? wchan : "the kernel");
	else
		SF_SET(line.text, "%lld %stask%s in %s", (long long)tasks,
		       is(evidence, "progress", "slow") ? "slow " : "", tasks == 1 ? "" : "s",
		       *wchan ? wchan : "the kernel");
	return line;
}

/* The wait itself, and then the frames that say most about it. */
static void add_chain(json_object *group, struct sf_buf *out)
{
	json_object *frames = sf_json_get(group, "frames");
	size_t shown = 0;

	for (size_t i = 0; i < sf_json_length(frames) && shown < CHAIN_FRAMES; i++) {
		const char *frame = sf_json_text(sf_json_at(frames, i), NULL);
		char symbol[SF_NAME];

		SF_SET(symbol, "%.*s", (int)strcspn(frame, " "), frame);
		if (!sf_is_scheduler_frame(symbol))
			sf_buf_printf(out, "%s%s", shown++ ? " < " : "", symbol);
	}
	if (!shown)
		sf_buf_printf(out, "%s", *sf_json_text(group, "wchan") ? sf_json_text(group, "wchan") : "(no stack)");
}

static void add_group_line(json_object *group, struct sf_buf *out)
{
	SF_FREE struct sf_buf chain = { 0 };
	char line[512], example[32] = "";

	add_chain(group, &chain);
	if (sf_json_int(group, "example"))
		SF_SET(example, "  e.g. %lld", (long long)sf_json_int(group, "example"));
	SF_SET(line, "%5lld  %.1s  %s  %s%s", (long long)sf_json_int(group, "count"), sf_json_text(group, "state"),
	       *sf_json_text(group, "name") ? sf_json_text(group, "name") : "-", sf_buf_text(&chain), example);
	sf_buf_printf(out, "%s\n", sf_plain(line));
}

static void add_groups(json_object *evidence, const char *label, struct sf_buf *out)
{
	json_object *groups = sf_json_get(evidence, "groups");
	int64_t shown = 0, more = 0;

	if (sf_json_get(evidence, "processes"))
		row(out, label, "%s in %s", sf_counted(sf_json_int(evidence, "threads"), "thread").text,
		    sf_counted(sf_json_int(evidence, "processes"), "process").text);
	else
		row(out, label, "%s", sf_counted(sf_json_int(evidence, "threads"), "stack").text);
	SF_JSON_EACH(group, groups) {
		bool daemon = is(group, "role", "slurmstepd") &&
			      (is(evidence, "held_by", "slurmstepd") || is(group, "state", "D"));

		if (!is(group, "role", "subject") && !daemon)
			continue;
		if (shown++ < GROUPS_ON_FIRST_SCREEN)
			add_group_line(group, out);
		else
			more += sf_json_int(group, "count");
	}
	if (more)
		sf_buf_printf(out, "%5lld  more, in %s\n", (long long)more,
			      sf_counted(shown - GROUPS_ON_FIRST_SCREEN, "other place").text);
}

static void add_surroundings(json_object *evidence, struct sf_buf *out)
{
	json_object *job = sf_json_get(evidence, "job"), *missing = sf_json_get(evidence, "missing");
	int64_t elsewhere = sf_json_int(evidence, "elsewhere");
	const char *shape = sf_json_text(job, "shape");

	if (elsewhere)
		row(out, "ELSEWHERE", "%s outside this job wait%s in the same place",
		    sf_counted(elsewhere, "task").text, elsewhere == 1 ? "s" : "");
	if (job)
		row(out, "JOB", "%s; peak %s%s%s%s", sf_counted(sf_json_int(job, "cpus"), "CPU").text,
		    sf_counted(sf_json_int(job, "pids_peak"), "process").text, *shape ? " (" : "", shape,
		    *shape ? ")" : "");
	SF_JSON_EACH(gap, missing)
		row(out, gap_index ? "" : "MISSING", "%s", sf_json_text(gap, NULL));
}

static void add_stacks(json_object *evidence, struct sf_buf *out)
{
	json_object *groups = sf_json_get(evidence, "groups");
	char line[512];

	SF_JSON_EACH(group, groups) {
		json_object *frames = sf_json_get(group, "frames");
		const char *whose = is(group, "role", "bystander") ? ", in another step of the job" :
				    is(group, "role", "elsewhere") ? ", outside the job" :
								     "";

		SF_SET(line, "%s in state %.1s%s: %s, cause %s", sf_counted(sf_json_int(group, "count"), "thread").text,
		       sf_json_text(group, "state"), whose,
		       *sf_json_text(group, "name") ? sf_json_text(group, "name") : "-", sf_json_text(group, "cause"));
		sf_buf_printf(out, "\n%s\n", sf_plain(line));
		SF_JSON_EACH(frame, frames) {
			SF_SET(line, "%s", sf_json_text(frame, NULL));
			sf_buf_printf(out, "    %s\n", sf_plain(line));
		}
	}
	if (sf_json_int(evidence, "ungrouped"))
		sf_buf_printf(out, "\n%s with yet other stacks\n",
			      sf_counted(sf_json_int(evidence, "ungrouped"), "thread").text);
}

static void add_advice(json_object *evidence, struct sf_buf *out)
{
	if (is(evidence, "progress", "slow"))
		row(out, "NEXT", "Wait. If jobs often take this long to end, raise UnkillableStepTimeout.");
	else if (sf_json_int(evidence, "waiting") || !is(evidence, "cause", "other"))
		row(out, "NEXT", "%s", sf_cause_named(sf_json_text(evidence, "cause"))->advice);
}

static void add_status(json_object *incident, struct sf_buf *out)
{
	int64_t killed = sf_json_int(incident, "killed"), cleared = sf_json_int(incident, "cleared"), now = time(NULL);
	int64_t since = killed ? killed : sf_json_int(incident, "opened");
	const char *event = is(incident, "trigger", "epilog") ? "the epilog began" :
			    killed                            ? "the kill" :
								"the incident opened";

	if (sf_json_bool(incident, "rebooted"))
		row(out, "STATUS", "Cleared by a reboot, before %s.", sf_utc(cleared, SF_DATE).text);
	else if (cleared)
		row(out, "STATUS", "Cleared %s after %s, at %s.", sf_span((double)(cleared - since)).text, event,
		    sf_utc(cleared, SF_DATE).text);
	else
		row(out, "STATUS", "Still %s %s after %s.", is(incident, "progress", "stuck") ? "stuck" : "there",
		    sf_span((double)(now - since)).text, event);
	if (sf_json_bool(incident, "partial"))
		row(out, "PARTIAL",
		    "The evidence is incomplete: it is still being written, or its writer was stopped.");
}

void sf_report_incident(json_object *incident, bool stacks, struct sf_buf *out)
{
	json_object *evidence = sf_json_get(incident, "evidence");
	char head[512], owner[32] = "";

	if (sf_json_int(incident, "uid") >= 0)
		SF_SET(owner, "  uid %lld", (long long)sf_json_int(incident, "uid"));
	SF_SET(head, "%s  job %lld.%s%s  %s", sf_json_text(incident, "node"),
	       (long long)sf_json_int(incident, "job_id"), sf_json_text(incident, "step"), owner,
	       sf_utc(sf_json_int(incident, "opened"), SF_DATE).text);
	sf_buf_printf(out, "%s\n", sf_plain(head));
	row(out, "VERDICT", "%s", sf_report_verdict(evidence).text);
	add_status(incident, out);
	row(out, "ACTION", "%s", sf_json_text(incident, "action_text"));
	if (*sf_json_text(incident, "earlier_reason"))
		row(out, "EARLIER", "%s", sf_json_text(incident, "earlier_reason"));
	if (!evidence)
		return;
	if (!sf_json_int(incident, "cleared"))
		add_advice(evidence, out);
	add_groups(evidence, "SURVIVORS", out);
	add_surroundings(evidence, out);
	if (stacks)
		add_stacks(evidence, out);
}

void sf_report_evidence(json_object *evidence, bool stacks, struct sf_buf *out)
{
	row(out, "VERDICT", "%s", sf_report_verdict(evidence).text);
	row(out, "CAUSE", "%s (%s)", sf_json_text(evidence, "cause"),
	    sf_cause_named(sf_json_text(evidence, "cause"))->tag);
	add_advice(evidence, out);
	add_groups(evidence, "THREADS", out);
	add_surroundings(evidence, out);
	if (stacks)
		add_stacks(evidence, out);
}

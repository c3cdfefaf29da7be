#include "lib/incident/report.h"

#include "lib/evidence/cause.h"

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

/* The wait itself, and then the frames from the one that gave the cause. */
static void add_chain(json_object *group, struct sf_buf *out)
{
	json_object *frames = sf_json_get(group, "frames");
	bool named = !*sf_json_text(group, "frame");
	size_t shown = 0;

	SF_JSON_EACH(frame, frames) {
		const char *text = sf_json_text(frame, NULL);
		char symbol[SF_NAME];

		SF_SET(symbol, "%.*s", (int)strcspn(text, " "), text);
		named = named || sf_json_is(group, "frame", symbol);
		if (shown < CHAIN_FRAMES && !sf_is_scheduler_frame(symbol) && (named || !shown))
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
		bool daemon = sf_json_is(group, "role", "slurmstepd") &&
			      (sf_json_is(evidence, "held_by", "slurmstepd") || sf_json_is(group, "state", "D"));

		if (!sf_json_is(group, "role", "subject") && !daemon)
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
	if (sf_json_get(evidence, "node"))
		row(out, "NODE", "%s", sf_report_node(evidence).text);
	SF_JSON_EACH(note, sf_json_get(evidence, "notes"))
		row(out, "", "%s", sf_json_text(note, NULL));
	SF_JSON_EACH(line, sf_json_get(evidence, "kernel_log"))
		row(out, line_index ? "" : "KERNEL", "%s", sf_json_text(line, NULL));
	SF_JSON_EACH(gap, missing)
		row(out, gap_index ? "" : "MISSING", "%s", sf_json_text(gap, NULL));
}

static void add_stacks(json_object *evidence, struct sf_buf *out)
{
	json_object *groups = sf_json_get(evidence, "groups");
	char line[512];

	SF_JSON_EACH(group, groups) {
		json_object *frames = sf_json_get(group, "frames");
		const char *whose = sf_json_is(group, "role", "bystander") ? ", a bystander" :
				    sf_json_is(group, "role", "elsewhere") ? ", outside the job" :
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
	struct sf_line advice = sf_report_advice(evidence);

	if (advice.text[0])
		row(out, "NEXT", "%s", advice.text);
}

static void add_status(json_object *incident, struct sf_buf *out)
{
	int64_t killed = sf_json_int(incident, "killed"), cleared = sf_json_int(incident, "cleared"), now = time(NULL);
	int64_t since = killed ? killed : sf_json_int(incident, "opened");
	const char *event = sf_json_is(incident, "trigger", "epilog") ? "the epilog began" :
			    killed                                    ? "the kill" :
									"the incident opened";

	if (sf_json_bool(incident, "rebooted"))
		row(out, "STATUS", "Cleared by a reboot, before %s.", sf_utc(cleared, SF_DATE).text);
	else if (cleared)
		row(out, "STATUS", "Cleared %s after %s, at %s.", sf_span((double)(cleared - since)).text, event,
		    sf_utc(cleared, SF_DATE).text);
	else
		row(out, "STATUS", "Still %s %s after %s.",
		    sf_json_is(incident, "progress", "stuck") ? "stuck" : "there", sf_span((double)(now - since)).text,
		    event);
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

#include "lib/incident/report.h"

#include "lib/evidence/verdict.h"

#include <stdarg.h>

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

static void rows(struct sf_buf *out, const char *label, const struct sf_lines *lines)
{
	SF_EACH(line, *lines)
		row(out, line == lines->at ? label : "", "%s", line->text);
}

static const char *name_of(const struct sf_group *group)
{
	return group->name[0] ? group->name : "-";
}

/* The wait itself, and then the frames from the one that gave the cause. */
static void add_chain(const struct sf_group *group, struct sf_buf *out)
{
	bool named = !group->diagnosis.frame[0];
	size_t shown = 0;

	for (const char *frame = group->frames; *frame; frame = strchr(frame, '\n') + 1) {
		char symbol[SF_NAME];

		SF_SET(symbol, "%.*s", (int)strcspn(frame, " \n"), frame);
		named = named || strcmp(group->diagnosis.frame, symbol) == 0;
		if (shown < CHAIN_FRAMES && !sf_is_scheduler_frame(symbol) && (named || !shown))
			sf_buf_printf(out, "%s%s", shown++ ? " < " : "", symbol);
	}
	if (!shown)
		sf_buf_printf(out, "%s", group->wchan[0] ? group->wchan : "(no stack)");
}

static void add_group_line(const struct sf_group *group, struct sf_buf *out)
{
	SF_FREE struct sf_buf chain = { 0 };
	char line[512], example[32] = "";

	add_chain(group, &chain);
	if (group->example)
		SF_SET(example, "  e.g. %lld", (long long)group->example);
	SF_SET(line, "%5lld  %.1s  %s  %s%s", (long long)group->count, &group->state, name_of(group),
	       sf_buf_text(&chain), example);
	sf_buf_printf(out, "%s\n", sf_plain(line));
}

static void add_groups(const struct sf_evidence *evidence, const char *label, struct sf_buf *out)
{
	int64_t shown = 0, more = 0;

	if (evidence->processes >= 0)
		row(out, label, "%s in %s", sf_counted(evidence->threads, "thread").text,
		    sf_counted(evidence->processes, "process").text);
	else
		row(out, label, "%s", sf_counted(evidence->threads, "stack").text);
	SF_EACH(group, evidence->groups) {
		bool daemon = group->role == SF_ROLE_DAEMON &&
			      (evidence->held_by == SF_HELD_BY_SLURMSTEPD || group->state == 'D');

		if (group->role != SF_ROLE_SUBJECT && !daemon)
			continue;
		if (shown++ < GROUPS_ON_FIRST_SCREEN)
			add_group_line(group, out);
		else
			more += group->count;
	}
	if (more)
		sf_buf_printf(out, "%5lld  more, in %s\n", (long long)more,
			      sf_counted(shown - GROUPS_ON_FIRST_SCREEN, "other place").text);
}

static void add_surroundings(const struct sf_evidence *evidence, struct sf_buf *out)
{
	const struct sf_evidence_job *job = &evidence->job;

	if (evidence->elsewhere)
		row(out, "ELSEWHERE", "%s outside this job wait%s in the same place",
		    sf_counted(evidence->elsewhere, "task").text, evidence->elsewhere == 1 ? "s" : "");
	if (job->known)
		row(out, "JOB", "%s; peak %s%s%s%s", sf_counted(job->cpus, "CPU").text,
		    sf_counted(job->pids_peak, "process").text, job->shape[0] ? " (" : "", job->shape,
		    job->shape[0] ? ")" : "");
	if (evidence->node.known)
		row(out, "NODE", "%s", sf_verdict_node(evidence).text);
	rows(out, "", &evidence->notes);
	rows(out, "KERNEL", &evidence->kernel_log);
	rows(out, "MISSING", &evidence->missing);
}

static void add_stacks(const struct sf_evidence *evidence, struct sf_buf *out)
{
	char line[512];

	SF_EACH(group, evidence->groups) {
		const char *whose = group->role == SF_ROLE_BYSTANDER ? ", a bystander" :
				    group->role == SF_ROLE_ELSEWHERE ? ", outside the job" :
								       "";

		SF_SET(line, "%s in state %.1s%s: %s, cause %s", sf_counted(group->count, "thread").text, &group->state,
		       whose, name_of(group), group->diagnosis.cause->name);
		sf_buf_printf(out, "\n%s\n", sf_plain(line));
		for (const char *frame = group->frames; *frame; frame = strchr(frame, '\n') + 1)
			sf_buf_printf(out, "    %.*s\n", (int)strcspn(frame, "\n"), frame);
	}
	if (evidence->ungrouped)
		sf_buf_printf(out, "\n%s with yet other stacks\n", sf_counted(evidence->ungrouped, "thread").text);
}

static void add_advice(const struct sf_evidence *evidence, struct sf_buf *out)
{
	struct sf_line advice = sf_verdict_advice(evidence);

	if (advice.text[0])
		row(out, "NEXT", "%s", advice.text);
}

/* Only the node itself, before it reboots, has a clock for this that cannot be set back. */
static double seconds_open(const struct sf_incident *incident)
{
	const struct sf_incident_state *state = &incident->state;
	double open = strcmp(incident->boot, sf_boot_id().text) == 0 ? sf_now() - state->opened_at :
								       (double)(sf_date() - state->opened);

	return open + (double)(state->killed ? state->opened - state->killed : 0);
}

static void add_status(const struct sf_incident *incident, struct sf_buf *out)
{
	const struct sf_incident_state *state = &incident->state;
	const char *event = incident->trigger == SF_TRIGGER_EPILOG ? "the epilog began" :
			    state->killed                          ? "the kill" :
								     "the incident opened";

	if (state->rebooted)
		row(out, "STATUS", "Cleared by a reboot, before %s.", sf_utc(state->cleared, SF_DATE).text);
	else if (state->cleared)
		row(out, "STATUS", "Cleared %s after %s, at %s.", sf_span((double)state->lasted).text, event,
		    sf_utc(state->cleared, SF_DATE).text);
	else
		row(out, "STATUS", "Still %s %s after %s.", state->progress == SF_PROGRESS_STUCK ? "stuck" : "there",
		    sf_span(seconds_open(incident)).text, event);
	if (state->partial)
		row(out, "PARTIAL",
		    "The evidence is incomplete: it is still being written, or its writer was stopped.");
}

void sf_report_incident(const struct sf_incident *incident, bool stacks, struct sf_buf *out)
{
	const struct sf_incident_state *state = &incident->state;
	const struct sf_evidence *evidence = &incident->evidence;
	char head[512], owner[32] = "";

	if (incident->uid >= 0)
		SF_SET(owner, "  uid %lld", (long long)incident->uid);
	SF_SET(head, "%s  job %lld.%s%s  %s", incident->node, (long long)state->job, state->step, owner,
	       sf_utc(state->opened, SF_DATE).text);
	sf_buf_printf(out, "%s\n", sf_plain(head));
	row(out, "VERDICT", "%s", sf_verdict(evidence).text);
	add_status(incident, out);
	row(out, "ACTION", "%s", state->note.text);
	if (incident->drain.earlier[0])
		row(out, "EARLIER", "%s", incident->drain.earlier);
	if (!evidence->taken)
		return;
	if (!state->cleared)
		add_advice(evidence, out);
	add_groups(evidence, "SURVIVORS", out);
	add_surroundings(evidence, out);
	if (stacks)
		add_stacks(evidence, out);
}

void sf_report_evidence(const struct sf_evidence *evidence, bool stacks, struct sf_buf *out)
{
	row(out, "VERDICT", "%s", sf_verdict(evidence).text);
	row(out, "CAUSE", "%s (%s)", sf_evidence_cause(evidence)->name, sf_evidence_cause(evidence)->tag);
	add_advice(evidence, out);
	add_groups(evidence, "THREADS", out);
	add_surroundings(evidence, out);
	if (stacks)
		add_stacks(evidence, out);
}

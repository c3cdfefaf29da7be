#include "lib/incident/report.h"

#include "lib/base/log.h"
#include "lib/evidence/verdict.h"
#include "lib/incident/incident_json.h"

#include <stdarg.h>

#define GROUPS_ON_FIRST_SCREEN 6
#define LOG_PAUSE 0.005

static SF_PRINTF(3, 4) void row(struct sf_buf *out, const char *label, const char *format, ...)
{
	char text[2048];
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

static void add_group_line(const struct sf_group *group, int64_t count, struct sf_buf *out)
{
	struct sf_line frames = sf_frames_brief(group->frames, group->diagnosis.frame);
	char line[1024], example[32] = "";

	if (group->example)
		SF_SET(example, "  e.g. %lld", (long long)group->example);
	SF_SET(line, "%5lld  %.1s  %s  %s%s", (long long)count, &group->state, name_of(group),
	       frames.text[0]  ? frames.text :
	       group->wchan[0] ? group->wchan :
				 "(no stack)",
	       example);
	sf_buf_printf(out, "%s\n", sf_plain(line));
}

/* The end of the run of groups that differ from this one only in what they wait for, and their threads. */
static const struct sf_group *end_of_alike(const struct sf_evidence *evidence, const struct sf_group *group,
					   int64_t *count)
{
	const struct sf_group *end = group;

	for (*count = 0; end < evidence->groups.at + evidence->groups.n && sf_groups_share_stack(group, end); end++)
		*count += end->count;
	return end;
}

#define EACH_STACK(group, count, evidence)                                      \
	for (const struct sf_group *group = (evidence)->groups.at, *next_stack; \
	     group && group < (evidence)->groups.at + (evidence)->groups.n &&   \
	     (next_stack = end_of_alike(evidence, group, &(count)));            \
	     group = next_stack)

static void add_groups(const struct sf_evidence *evidence, const char *label, struct sf_buf *out)
{
	int64_t shown = 0, more = 0, count;

	if (evidence->processes >= 0)
		row(out, label, "%s in %s", sf_counted(evidence->threads, "thread").text,
		    sf_counted(evidence->processes, "process").text);
	else if (evidence->threads)
		row(out, label, "%s", sf_counted(evidence->threads, "stack").text);
	EACH_STACK(group, count, evidence) {
		bool daemon = group->role == SF_ROLE_DAEMON &&
			      (evidence->held_by == SF_HELD_BY_SLURMSTEPD || group->state == 'D');

		if (group->role != SF_ROLE_SUBJECT && !daemon)
			continue;
		if (shown++ < GROUPS_ON_FIRST_SCREEN)
			add_group_line(group, count, out);
		else
			more += count;
	}
	if (more)
		sf_buf_printf(out, "%5lld  more, in %s\n", (long long)more,
			      sf_counted(shown - GROUPS_ON_FIRST_SCREEN, "other place").text);
}

static const char *file_of(const struct sf_group *group)
{
	return group->wait ? group->wait->where.file : "";
}

/* Names a holder's file unless it is the one that has been shown. */
static void add_holders(const struct sf_group *waiter, const char *label, const char *shown, struct sf_buf *out)
{
	for (size_t i = 0; waiter && i < waiter->wait->n; i++) {
		const struct sf_holder *holder = &waiter->wait->holders[i];
		const char *file = strcmp(holder->where.file, shown) != 0 ? holder->where.file : "";

		row(out, i ? "" : label, "%s%s%s", sf_verdict_holder(holder).text, *file ? " for " : "", file);
	}
}

/* What the first hang's threads wait for: the file, whoever holds its lock, and the server. */
static void add_waits(const struct sf_evidence *evidence, struct sf_buf *out)
{
	const char *file = evidence->groups.n && *file_of(evidence->groups.at) ? file_of(evidence->groups.at) :
										 evidence->where.file;
	int64_t elsewhere = 0;

	SF_EACH(group, evidence->groups)
		if (group->role <= SF_ROLE_DAEMON && *file_of(group) && strcmp(file_of(group), file) != 0)
			elsewhere += group->count;
	if (*file)
		row(out, "FILE", "%s", file);
	if (*file && elsewhere)
		row(out, "", "%s wait%s for other files, which --stacks lists", sf_counted(elsewhere, "thread").text,
		    elsewhere == 1 ? "s" : "");
	add_holders(sf_evidence_lock_waiter(evidence, 0), "HELD BY", file, out);
	if (sf_evidence_server(evidence)->text[0])
		row(out, evidence->where.device[0] ? "DEVICE" : "SERVER", "%s", sf_evidence_server(evidence)->text);
}

static void add_other_hangs(const struct sf_evidence *evidence, struct sf_buf *out)
{
	for (size_t i = 1; i < evidence->blocked_places.n; i++) {
		row(out, "ALSO", "%s", sf_verdict_blocked(&evidence->blocked_places.at[i]).text);
		add_holders(sf_evidence_lock_waiter(evidence, i), "", "", out);
	}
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
	rows(out, evidence->node.known ? "" : "LOG", &evidence->notes);
	rows(out, "KERNEL", &evidence->kernel_log);
	rows(out, "MISSING", &evidence->missing);
}

static void add_stacks(const struct sf_evidence *evidence, struct sf_buf *out)
{
	char line[1024];
	int64_t count;

	EACH_STACK(group, count, evidence) {
		const char *whose = group->role == SF_ROLE_BYSTANDER ? ", a bystander" :
				    group->role == SF_ROLE_ELSEWHERE ? ", outside the job" :
								       "";

		SF_SET(line, "%s in state %.1s%s: %s, cause %s", sf_counted(count, "thread").text, &group->state, whose,
		       name_of(group), group->diagnosis.cause->name);
		sf_buf_printf(out, "\n%s\n", sf_plain(line));
		for (const char *frame = group->frames; *frame; frame = strchr(frame, '\n') + 1)
			sf_buf_printf(out, "    %.*s\n", (int)strcspn(frame, "\n"), frame);
		for (const struct sf_group *part = group; part < next_stack; part++)
			if (*file_of(part) &&
			    SF_SET(line, "  %s for %s", sf_counted(part->count, "thread").text, file_of(part)))
				sf_buf_printf(out, "%s\n", sf_plain(line));
	}
	if (evidence->ungrouped)
		sf_buf_printf(out, "\n%s with other stacks\n", sf_counted(evidence->ungrouped, "thread").text);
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
			    state->hung                            ? "the hang was found" :
			    state->killed                          ? "the kill" :
								     "the incident opened";

	if (state->rebooted)
		row(out, "STATUS", "Cleared by a reboot, before %s.", sf_utc(state->cleared, SF_DATE).text);
	else if (state->cleared)
		row(out, "STATUS", "Cleared %s after %s, at %s.", sf_span((double)state->lasted).text, event,
		    sf_utc(state->cleared, SF_DATE).text);
	else
		row(out, "STATUS", "Still %s %s after %s.",
		    state->hung                          ? "hung" :
		    state->progress == SF_PROGRESS_STUCK ? "stuck" :
							   "there",
		    sf_span(seconds_open(incident)).text, event);
	if (state->partial)
		row(out, "PARTIAL",
		    "The evidence is incomplete: it is still being written, or its writer was stopped.");
}

/* A hang, and the stuck jobs that it has led to, each name the other. */
static void add_story(const struct sf_incident *incident, struct sf_buf *out)
{
	const struct sf_incident_hung_mount *blocked = &incident->hung_mount;

	if (!blocked->number)
		return;
	if (incident->state.hung) {
		row(out, "HUNG", "The first thread has waited since %s.", sf_utc(blocked->since, SF_DATE).text);
		if (blocked->related[0])
			row(out, "LATER", "Slurm then tried to end a job, and could not: see report %s.",
			    blocked->related);
		return;
	}
	row(out, "HUNG", "The job had hung since %s, before Slurm tried to end it.",
	    sf_utc(blocked->since, SF_DATE).text);
	if (blocked->related[0])
		row(out, "", "stepfence had drained the node for that: see report %s.", blocked->related);
}

static struct sf_line subject_of(const struct sf_incident *incident)
{
	struct sf_line line;

	if (incident->state.hung)
		SF_SET(line.text, "hung job%s %s", strchr(incident->hung_mount.jobs, ',') ? "s" : "",
		       incident->hung_mount.jobs);
	else
		SF_SET(line.text, "job %lld.%s", (long long)incident->state.job, incident->state.step);
	return line;
}

void sf_report_incident(const struct sf_incident *incident, bool stacks, struct sf_buf *out)
{
	const struct sf_incident_state *state = &incident->state;
	const struct sf_evidence *evidence = &incident->evidence;
	char head[512], owner[32] = "";

	if (incident->uid >= 0)
		SF_SET(owner, "  uid %lld", (long long)incident->uid);
	SF_SET(head, "%s  %s%s  %s", incident->node, subject_of(incident).text, owner,
	       sf_utc(state->opened, SF_DATE).text);
	sf_buf_printf(out, "%s\n", sf_plain(head));
	row(out, "VERDICT", "%s", sf_verdict(evidence).text);
	add_waits(evidence, out);
	add_story(incident, out);
	add_status(incident, out);
	row(out, "ACTION", "%s", incident->action_text);
	if (incident->reboot_text[0])
		row(out, "REBOOT", "%s", incident->reboot_text);
	if (incident->drain.earlier[0])
		row(out, "EARLIER", "%s", incident->drain.earlier);
	if (!evidence->taken)
		return;
	if (!state->cleared)
		add_advice(evidence, out);
	add_other_hangs(evidence, out);
	add_groups(evidence, state->hung ? "THREADS" : "SURVIVORS", out);
	add_surroundings(evidence, out);
	if (stacks)
		add_stacks(evidence, out);
}

void sf_report_evidence(const struct sf_evidence *evidence, bool stacks, struct sf_buf *out)
{
	row(out, "VERDICT", "%s", sf_verdict(evidence).text);
	row(out, "CAUSE", "%s (%s)", sf_evidence_cause(evidence)->name, sf_evidence_cause(evidence)->tag);
	add_waits(evidence, out);
	add_advice(evidence, out);
	add_other_hangs(evidence, out);
	add_groups(evidence, "THREADS", out);
	add_surroundings(evidence, out);
	if (stacks)
		add_stacks(evidence, out);
}

static void copy_without_private(const struct sf_incident *incident, struct sf_incident *copy)
{
	SF_JSON document = sf_incident_to_json(incident);

	sf_incident_from_json(document, copy);
	sf_evidence_remove_private(&copy->evidence);
}

void sf_report_log_verdict(const struct sf_incident *incident)
{
	SF_AUTO(sf_incident_free) struct sf_incident copy = { 0 };

	copy_without_private(incident, &copy);
	sf_log(LOG_ERR, "incident %s on %s: %s: %s", incident->state.id, incident->node, subject_of(incident).text,
	       sf_verdict(&copy.evidence).text);
}

void sf_report_log(const struct sf_incident *incident)
{
	SF_AUTO(sf_incident_free) struct sf_incident copy = { 0 };
	SF_FREE struct sf_buf screen = { 0 };

	copy_without_private(incident, &copy);
	sf_report_incident(&copy, false, &screen);
	for (char *rest = screen.data, *line; (line = strsep(&rest, "\n")) && *line;) {
		sf_log(LOG_WARNING, "report %s on %s: %s", incident->state.id, incident->node, line);
		/* Without systemd the log's socket holds only ten lines, and we never wait for it. */
		sf_sleep(LOG_PAUSE);
	}
}

#include "lib/evidence/verdict.h"

static struct sf_line line_of(const struct sf_buf *text)
{
	struct sf_line line;

	SF_SET(line.text, "%s", sf_buf_text(text));
	sf_plain(line.text);
	return line;
}

static bool is_daemons_own(const struct sf_evidence *evidence)
{
	return evidence->diagnosis.cause == sf_cause_named("slurmstepd");
}

struct sf_line sf_verdict_place(const struct sf_evidence *evidence)
{
	const struct sf_diagnosis *diagnosis = &evidence->diagnosis;
	const struct sf_cause *cause = sf_evidence_cause(evidence);
	const struct sf_where *where = &evidence->where;
	SF_FREE struct sf_buf text = { 0 };

	if (diagnosis->module[0])
		sf_buf_printf(&text, "the kernel module %s", diagnosis->module);
	else if (diagnosis->activity == SF_ACTIVITY_FREEZE)
		sf_buf_printf(&text, "a write to a frozen filesystem");
	else
		sf_buf_printf(&text, "%s%s", cause == sf_causes && evidence->wchan[0] ? evidence->wchan : cause->place,
			      cause->filesystems && diagnosis->activity == SF_ACTIVITY_WRITEBACK ? " writeback" : "");
	if (where->mount[0])
		sf_buf_printf(&text, " on %s (%s%s)", where->mount, where->device[0] ? where->device : where->source,
			      where->suspended ? ", suspended" : "");
	else if (where->device[0])
		sf_buf_printf(&text, " on %s%s", where->device, where->suspended ? " (suspended)" : "");
	else if (where->server[0])
		sf_buf_printf(&text, " on server %s", where->server);
	if (diagnosis->outer && !where->mount[0])
		sf_buf_printf(&text, ", called from %s", diagnosis->outer->place);
	return line_of(&text);
}

struct sf_line sf_verdict_advice(const struct sf_evidence *evidence)
{
	const struct sf_where *where = &evidence->where;
	SF_FREE struct sf_buf text = { 0 };

	if (evidence->progress.result == SF_PROGRESS_SLOW)
		sf_buf_printf(&text, "Wait. If jobs often take this long to end, raise UnkillableStepTimeout.");
	else if (where->suspended)
		sf_buf_printf(&text, "Find out who suspended %s; 'dmsetup resume' frees the tasks.", where->device);
	else if (evidence->diagnosis.activity == SF_ACTIVITY_FREEZE)
		sf_buf_printf(&text,
			      "Find out who froze it, a snapshot or backup perhaps; 'fsfreeze -u' frees the tasks.");
	else if (where->server[0])
		sf_buf_printf(&text, "Check server %s before rebooting.", where->server);
	else if (evidence->waiting || sf_evidence_cause(evidence) != sf_causes)
		sf_buf_printf(&text, "%s", sf_evidence_cause(evidence)->advice);
	return line_of(&text);
}

struct sf_line sf_verdict_node(const struct sf_evidence *evidence)
{
	const struct sf_evidence_node *node = &evidence->node;
	SF_FREE struct sf_buf text = { 0 };

	sf_buf_printf(&text, "load %.0f", node->load);
	if (node->io_pressure >= 0)
		sf_buf_printf(&text, "; I/O pressure %lld%%", (long long)node->io_pressure);
	if (node->memory_pressure >= 0)
		sf_buf_printf(&text, "; memory pressure %lld%%", (long long)node->memory_pressure);
	if (evidence->job.oom_kills > 0)
		sf_buf_printf(&text, "; %s in this job", sf_counted(evidence->job.oom_kills, "OOM kill").text);
	else if (node->oom_kills > 0)
		sf_buf_printf(&text, "; %s since boot", sf_counted(node->oom_kills, "OOM kill").text);
	else if (node->oom_kills == 0)
		sf_buf_printf(&text, "; no OOM kill");
	return line_of(&text);
}

static void add_wait(const struct sf_evidence *evidence, struct sf_buf *text)
{
	bool slow = evidence->progress.result == SF_PROGRESS_SLOW,
	     stuck = evidence->progress.result == SF_PROGRESS_STUCK;
	const char *how = slow ? "slow" : stuck ? "stuck" : "waiting";

	if (evidence->held_by == SF_HELD_BY_SLURMSTEPD)
		sf_buf_printf(text, "slurmstepd itself is %s in ", how);
	else
		sf_buf_printf(text, "%c%s in ", how[0] & ~0x20, how + 1);
	sf_buf_printf(text, "%s", sf_verdict_place(evidence).text);
	if (slow)
		sf_buf_printf(text, ", not stuck: %s", evidence->progress.sign);
	sf_buf_printf(text, ".");
	if (stuck)
		sf_buf_printf(text, " No progress in %.0f s.", evidence->progress.seconds);
}

struct sf_line sf_verdict(const struct sf_evidence *evidence)
{
	SF_FREE struct sf_buf text = { 0 };

	if (!evidence->taken)
		sf_buf_printf(&text, "No evidence was taken yet.");
	else if (evidence->held_by == SF_HELD_BY_EPILOG)
		sf_buf_printf(&text, "The job's epilog has not ended.");
	else if (evidence->tracer.pid)
		sf_buf_printf(&text,
			      "The job's tasks cannot end, because %s (pid %lld) traces them and does not let go.",
			      evidence->tracer.name, (long long)evidence->tracer.pid);
	else if (is_daemons_own(evidence))
		sf_buf_printf(&text, "slurmstepd %s; no task of the job is blocked.",
			      evidence->stopped ? "is stopped" : "has not finished the step");
	else if (!evidence->waiting && sf_evidence_cause(evidence) == sf_causes)
		sf_buf_printf(&text, "No thread is blocked in the kernel.");
	else
		add_wait(evidence, &text);
	return line_of(&text);
}

struct sf_line sf_verdict_brief(const struct sf_evidence *evidence)
{
	const char *wait = evidence->wchan[0] ? evidence->wchan : "the kernel";
	const char *place = evidence->where.mount[0] ? evidence->where.mount : evidence->where.device;
	int64_t tasks = evidence->waiting ? evidence->waiting : evidence->threads;
	char on[SF_PATH] = "";
	struct sf_line line;

	if (*place && evidence->where.public)
		SF_SET(on, " on %s", place);
	if (!evidence->taken)
		SF_SET(line.text, "taking evidence");
	else if (evidence->held_by == SF_HELD_BY_EPILOG)
		SF_SET(line.text, "the epilog has not ended");
	else if (evidence->tracer.pid)
		SF_SET(line.text, "held by a tracer, pid %lld", (long long)evidence->tracer.pid);
	else if (is_daemons_own(evidence))
		SF_SET(line.text, "slurmstepd %s", evidence->stopped ? "is stopped" : "has not finished");
	else if (evidence->held_by == SF_HELD_BY_SLURMSTEPD)
		SF_SET(line.text, "slurmstepd in %s%s", wait, on);
	else
		SF_SET(line.text, "%lld %stask%s in %s%s", (long long)tasks,
		       evidence->progress.result == SF_PROGRESS_SLOW ? "slow " : "", tasks == 1 ? "" : "s", wait, on);
	return line;
}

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
	return evidence->diagnosis.cause == &sf_cause_slurmstepd;
}

static struct sf_line place_of(const struct sf_diagnosis *diagnosis, const struct sf_where *where, const char *wchan)
{
	const struct sf_cause *cause = diagnosis->cause ? diagnosis->cause : &sf_cause_other;
	SF_FREE struct sf_buf text = { 0 };

	if (diagnosis->module[0])
		sf_buf_printf(&text, "the kernel module %s", diagnosis->module);
	else if (diagnosis->activity == SF_ACTIVITY_FREEZE)
		sf_buf_printf(&text, "a write to a frozen filesystem");
	else
		sf_buf_printf(&text, "%s%s", cause == &sf_cause_other && *wchan ? wchan : cause->place,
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

struct sf_line sf_verdict_place(const struct sf_evidence *evidence)
{
	return place_of(&evidence->diagnosis, &evidence->where, evidence->wchan);
}

static void advise_on_device(const struct sf_server *device, struct sf_buf *text)
{
	if (device->answer == SF_SERVER_SILENT)
		sf_buf_printf(text, "Check %s, its controller and its paths.", device->name);
	else if (device->waiting)
		sf_buf_printf(
			text,
			"%s completes requests, but some may still be stuck. Check the device and the kernel log before rebooting.",
			device->name);
	else
		sf_buf_printf(
			text,
			"%s works, so a layer above the device is stuck. Read the kernel log, and reboot if nothing moves.",
			device->name);
}

static void advise_on_server(const struct sf_server *server, struct sf_buf *text)
{
	static const char *const around_name[][2] = {
		[SF_SERVER_SILENT] = { "Check server ",
				       ". A reboot will not help while it is silent. Other nodes may still reach it, so check the network too." },
		[SF_SERVER_RECOVERING] = { "Wait for ", " to recover. A reboot would lose data." },
		[SF_SERVER_ANSWERING] = { "Check server ",
					  ". It answers without doing the work, so look at its threads and disks. A reboot will not help." },
		[SF_SERVER_WORKING] = { "Wait, because ",
					" is at work. If these tasks stay behind, look for their requests on the server." },
		[SF_SERVER_CLIENT_AT_FAULT] = { "",
						" answers, so this client is stuck. If nothing moves, reboot the node." },
	};

	if (server->advice[0])
		sf_buf_printf(text, "%s", server->advice);
	else
		sf_buf_printf(text, "%s%s%s", around_name[server->answer][0], server->name,
			      around_name[server->answer][1]);
}

static void add_advice(const struct sf_blocked_place *blocked, struct sf_buf *text)
{
	const struct sf_where *where = &blocked->where;
	const struct sf_cause *mounted = sf_cause_of_mount(where->type);
	size_t before = text->length;

	if (where->suspended)
		sf_buf_printf(text, "Find out who suspended %s; 'dmsetup resume' frees the tasks.", where->device);
	else if (blocked->diagnosis.activity == SF_ACTIVITY_FREEZE)
		sf_buf_printf(
			text,
			"Find out who froze the filesystem, perhaps a snapshot or backup; 'fsfreeze -u' frees the tasks.");
	else if (blocked->server.answer && where->device[0])
		advise_on_device(&blocked->server, text);
	else if (blocked->server.answer)
		advise_on_server(&blocked->server, text);
	else if (blocked->diagnosis.excuse)
		sf_buf_printf(text, "%s", blocked->diagnosis.excuse->advice);
	else if (mounted->advise)
		mounted->advise(where, text);
	if (text->length > before)
		return;
	if (where->server[0])
		sf_buf_printf(text, "Check server %s before rebooting.", where->server);
	else
		sf_buf_printf(text, "%s", blocked->diagnosis.cause->advice);
}

struct sf_line sf_verdict_advice(const struct sf_evidence *evidence)
{
	const struct sf_group *waiter = sf_evidence_lock_waiter(evidence, 0);
	struct sf_blocked_place blocked = { evidence->diagnosis, evidence->where, *sf_evidence_server(evidence), 0 };
	SF_FREE struct sf_buf text = { 0 };

	blocked.diagnosis.cause = sf_evidence_cause(evidence);
	if (evidence->progress.result == SF_PROGRESS_SLOW)
		sf_buf_printf(&text, "Wait. If jobs often take this long to end, raise UnkillableStepTimeout.");
	else if (evidence->advice.text[0])
		sf_buf_printf(&text, "%s", evidence->advice.text);
	else if (waiter && waiter == evidence->groups.at && waiter->wait->deadlock)
		sf_buf_printf(&text,
			      "The lock holders wait for each other. If none of them can be killed, reboot the node.");
	else if (evidence->waiting || blocked.diagnosis.cause != &sf_cause_other)
		add_advice(&blocked, &text);
	if (evidence->requeued_job)
		sf_buf_printf(&text,
			      "%sSlurm has requeued this job, and may do so again: hold it with 'scontrol hold %lld'.",
			      text.length ? " " : "", (long long)evidence->requeued_job);
	return line_of(&text);
}

struct sf_line sf_verdict_blocked_place(const struct sf_blocked_place *blocked)
{
	return place_of(&blocked->diagnosis, &blocked->where, "");
}

struct sf_line sf_verdict_blocked_advice(const struct sf_blocked_place *blocked)
{
	SF_FREE struct sf_buf text = { 0 };

	add_advice(blocked, &text);
	return line_of(&text);
}

struct sf_line sf_verdict_blocked(const struct sf_blocked_place *blocked)
{
	SF_FREE struct sf_buf text = { 0 };

	sf_buf_printf(&text, "%s in %s. ", sf_counted(blocked->threads, "thread").text,
		      place_of(&blocked->diagnosis, &blocked->where, "").text);
	add_advice(blocked, &text);
	return line_of(&text);
}

static struct sf_name holder_name(const struct sf_holder *holder)
{
	struct sf_name name;

	if (holder->job_id >= 0)
		SF_SET(name.text, "job %lld", (long long)holder->job_id);
	else
		SF_SET(name.text, "process %lld", (long long)holder->pid);
	return name;
}

static const char *lock_words(const struct sf_holder *holder)
{
	static const char *const words[][2] = { { "inode", "the lock on a file" },
						{ "mmap_lock", "the lock on a process's memory map" },
						{ "superblock", "the lock on a filesystem" } };

	for (size_t i = 0; i < SF_LEN(words); i++)
		if (strcmp(holder->lock, words[i][0]) == 0)
			return words[i][1];
	return "a lock in the kernel";
}

struct sf_line sf_verdict_holder(const struct sf_holder *holder)
{
	SF_FREE struct sf_buf text = { 0 };

	sf_buf_printf(&text, "%s%s (pid %lld%s%s) holds %s, and ", holder->probably ? "probably " : "", holder->name,
		      (long long)holder->pid, holder->job_id >= 0 ? ", " : "",
		      holder->job_id >= 0 ? holder_name(holder).text : "", lock_words(holder));
	if (holder->waits_in[0])
		sf_buf_printf(&text, "waits in %s", holder->waits_in);
	else
		sf_buf_printf(&text, "is running");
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

static void add_sentence_start(const char *words, struct sf_buf *text)
{
	sf_buf_printf(text, "%c%s", words[0] & ~0x20, words + 1);
}

/* Returns whether the sentence goes on with the place. */
static bool add_lock(const struct sf_evidence *evidence, const struct sf_wait *wait, const char *how,
		     struct sf_buf *text)
{
	const struct sf_holder *culprit = sf_wait_culprit(wait);

	sf_buf_printf(text, "%s for %s, which %s %sholds%s.",
		      evidence->held_by == SF_HELD_BY_SLURMSTEPD ? "slurmstepd itself waits" : "Waits",
		      lock_words(wait->holders), holder_name(wait->holders).text,
		      wait->holders->probably ? "probably " : "", wait->deadlock ? ", in a deadlock" : "");
	if (!culprit)
		return false;
	sf_buf_printf(text, " ");
	add_sentence_start(holder_name(culprit).text, text);
	sf_buf_printf(text, " is %s in ", how);
	return true;
}

static void add_wait(const struct sf_evidence *evidence, struct sf_buf *text)
{
	const struct sf_group *lead = evidence->groups.n ? evidence->groups.at : NULL;
	bool slow = evidence->progress.result == SF_PROGRESS_SLOW,
	     stuck = evidence->progress.result == SF_PROGRESS_STUCK, spins = lead && lead->spins, placed = true;
	const char *how = slow ? "slow" : stuck ? "stuck" : "waiting";

	if (lead && lead == sf_evidence_lock_waiter(evidence, 0))
		placed = add_lock(evidence, lead->wait, how, text);
	else if (evidence->held_by == SF_HELD_BY_SLURMSTEPD)
		sf_buf_printf(text, "slurmstepd itself is %s in ", how);
	else if (spins)
		sf_buf_printf(text, "A CPU is spinning, not waiting, in ");
	else if (!evidence->waiting && evidence->processes < 0)
		sf_buf_printf(text, "The log shows trouble in ");
	else
		sf_buf_printf(text, "%c%s in ", how[0] & ~0x20, how + 1);
	if (placed)
		sf_buf_printf(text, "%s%s%s.", sf_verdict_place(evidence).text, slow ? ", not stuck: " : "",
			      slow ? evidence->progress.sign : "");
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
	else if (!evidence->waiting && sf_evidence_cause(evidence) == &sf_cause_other && evidence->groups.n &&
		 evidence->groups.at->role == SF_ROLE_SUBJECT && evidence->groups.at->state == 'D')
		sf_buf_printf(&text,
			      "Tasks are blocked, and nothing shows where. Their stacks and WCHAN are for root only.");
	else if (!evidence->waiting && sf_evidence_cause(evidence) == &sf_cause_other)
		sf_buf_printf(&text, evidence->advice.text[0] ? "The log shows that tasks have hung, but not where." :
								"No thread is blocked in the kernel.");
	else
		add_wait(evidence, &text);
	return line_of(&text);
}

struct sf_public_place sf_verdict_public_place(const struct sf_evidence *evidence)
{
	return sf_public_place_of(&evidence->where, sf_evidence_server(evidence), evidence->xid);
}

struct sf_line sf_verdict_keys(const struct sf_evidence *evidence)
{
	const struct sf_public_place place = sf_verdict_public_place(evidence);
	const struct sf_cause *cause = sf_evidence_cause(evidence);
	SF_FREE struct sf_buf text = { 0 };

	sf_public_place_add(&text, " on ", place.mount);
	sf_public_place_add(&text, " server=", place.server);
	if (sf_cause_shares_tag(cause))
		sf_buf_printf(&text, " cause=%s", cause->name);
	if (place.xid)
		sf_buf_printf(&text, " xid=%lld", (long long)place.xid);
	return line_of(&text);
}

struct sf_line sf_verdict_brief(const struct sf_evidence *evidence)
{
	const char *wait = evidence->wchan[0] ? evidence->wchan : "the kernel";
	int64_t tasks = evidence->waiting ? evidence->waiting : evidence->threads;
	struct sf_line line, keys = sf_verdict_keys(evidence);

	if (!evidence->taken)
		SF_SET(line.text, "taking evidence");
	else if (evidence->held_by == SF_HELD_BY_EPILOG)
		SF_SET(line.text, "the epilog has not ended");
	else if (evidence->tracer.pid)
		SF_SET(line.text, "held by a tracer, pid %lld", (long long)evidence->tracer.pid);
	else if (is_daemons_own(evidence))
		SF_SET(line.text, "slurmstepd %s", evidence->stopped ? "is stopped" : "has not finished");
	else if (evidence->held_by == SF_HELD_BY_SLURMSTEPD)
		SF_SET(line.text, "slurmstepd in %s%s", wait, keys.text);
	else
		SF_SET(line.text, "%lld %stask%s in %s%s", (long long)tasks,
		       evidence->progress.result == SF_PROGRESS_SLOW ? "slow " : "", tasks == 1 ? "" : "s", wait,
		       keys.text);
	return line;
}

#include "lib/evidence/evidence.h"

#include "lib/jobs/census.h"
#include "lib/kernel/load.h"

#define SECOND_SAMPLE_SECONDS 1.5
#define MOST_STACKS_KEPT 200

void sf_evidence_free(struct sf_evidence *evidence)
{
	sf_group_list_cut(&evidence->groups, 0);
	free(evidence->groups.at);
	free(evidence->blocked_places.at);
	free(evidence->kernel_log.at);
	free(evidence->notes.at);
	free(evidence->missing.at);
	memset(evidence, 0, sizeof(*evidence));
}

const struct sf_cause *sf_evidence_cause(const struct sf_evidence *evidence)
{
	return evidence->diagnosis.cause ? evidence->diagnosis.cause : &sf_cause_other;
}

static void note_gaps(struct sf_evidence *evidence, const struct sf_sample *sample)
{
	int64_t reads[SF_STACK_DENIED + 1] = { 0 };

	SF_EACH(thread, sample->threads)
		reads[thread->read]++;
	if (sample->cut_short)
		sf_lines_add(&evidence->missing, "time ran out before every thread was listed");
	if (reads[SF_STACK_TIMED_OUT])
		sf_lines_add(&evidence->missing, "%s timed out", sf_counted(reads[SF_STACK_TIMED_OUT], "stack").text);
	if (reads[SF_STACK_UNREAD])
		sf_lines_add(&evidence->missing, "%s not read, because time ran out or no reader was free",
			     sf_counted(reads[SF_STACK_UNREAD], "stack").text);
	if (reads[SF_STACK_DENIED])
		sf_lines_add(&evidence->missing, "%s refused by the kernel%s",
			     sf_counted(reads[SF_STACK_DENIED], "stack").text,
			     geteuid() ? "; they are for root only" : "");
}

static void keep_each_once(struct sf_pids *pids)
{
	size_t kept = 0;

	SF_SORT(*pids, sf_pid_order);
	SF_EACH(pid, *pids)
		if (!kept || pids->at[kept - 1] != *pid)
			pids->at[kept++] = *pid;
	pids->n = kept;
}

static void add_counts(struct sf_evidence *evidence, const struct sf_sample *sample)
{
	SF_FREE struct sf_pids processes = { 0 };
	const bool daemon_holds = evidence->held_by == SF_HELD_BY_SLURMSTEPD;

	evidence->threads = 0;
	SF_EACH(thread, sample->threads) {
		if (thread->role != SF_ROLE_SUBJECT &&
		    !(thread->role == SF_ROLE_DAEMON && (daemon_holds || thread->task.state == 'D')))
			continue;
		evidence->threads++;
		sf_pids_add(&processes, thread->task.pid);
	}
	keep_each_once(&processes);
	evidence->processes = (int64_t)processes.n;
	note_gaps(evidence, sample);
}

/* The group that the verdict rests on; NULL if the daemon is to blame and waits for nothing in the kernel. */
static const struct sf_group *find_lead(const struct sf_groups *groups, enum sf_role *role, bool *stopped)
{
	const struct sf_group *lead =
		groups->list.n && groups->list.at->role <= SF_ROLE_DAEMON ? groups->list.at : NULL;
	bool daemon = false, user_held = false;

	SF_EACH(group, groups->list) {
		daemon = daemon || group->role == SF_ROLE_DAEMON;
		user_held = user_held || (group->role == SF_ROLE_SUBJECT && sf_group_is_held(group));
		*stopped = *stopped || (group->role == SF_ROLE_DAEMON && (group->state == 'T' || group->state == 't'));
	}
	*role = daemon && (*stopped || !user_held) ? SF_ROLE_DAEMON : SF_ROLE_SUBJECT;
	return *role == SF_ROLE_DAEMON && (*stopped || !lead || !sf_group_is_held(lead)) ? NULL : lead;
}

/* Groups that differ only in what they wait for count as one stack. */
static size_t groups_to_keep(const struct sf_group_list *list)
{
	size_t kept = 0;

	for (int stacks = 0; kept < list->n; kept++)
		if ((!kept || !sf_groups_share_stack(&list->at[kept - 1], &list->at[kept])) &&
		    ++stacks > MOST_STACKS_KEPT)
			break;
	return kept;
}

enum sf_role sf_evidence_diagnose(struct sf_evidence *evidence, const struct sf_sample *sample,
				  struct sf_groups *groups)
{
	enum sf_role role;
	const struct sf_group *lead = find_lead(groups, &role, &evidence->stopped);

	evidence->taken = true;
	evidence->held_by = role == SF_ROLE_DAEMON ? SF_HELD_BY_SLURMSTEPD : SF_HELD_BY_TASKS;
	if (lead)
		evidence->diagnosis = lead->diagnosis;
	else
		evidence->diagnosis.cause = role == SF_ROLE_DAEMON ? &sf_cause_slurmstepd : &sf_cause_other;
	if (lead && sf_group_is_held(lead)) {
		SF_SET(evidence->wchan, "%s", sf_group_wait(lead).text);
		sf_blocked_places_of_groups(&groups->list, &evidence->blocked_places);
	}
	if (evidence->blocked_places.n)
		evidence->where = evidence->blocked_places.at->where;
	SF_EACH(group, groups->list) {
		bool alike = evidence->blocked_places.n && evidence->wchan[0] &&
			     strcmp(sf_group_wait(group).text, evidence->wchan) == 0 &&
			     sf_blocked_place_holds(evidence->blocked_places.at, group);

		evidence->waiting += alike && group->role <= SF_ROLE_DAEMON ? group->count : 0;
		evidence->elsewhere += alike && group->role == SF_ROLE_ELSEWHERE ? group->count : 0;
	}
	evidence->threads = groups->threads;
	evidence->processes = -1;
	if (sample)
		add_counts(evidence, sample);
	evidence->ungrouped = groups->ungrouped + sf_group_list_cut(&groups->list, groups_to_keep(&groups->list));
	evidence->groups = groups->list;
	groups->list = (struct sf_group_list){ 0 };
	return role;
}

bool sf_evidence_missed_the_wait(const struct sf_evidence *evidence)
{
	const struct sf_group *lead = evidence->groups.at;

	if (!evidence->groups.n || lead->role > SF_ROLE_DAEMON || !lead->dying || sf_where_is_known(&evidence->where))
		return false;
	/* A slow thread wakes often, and may have run just when its file was looked for. */
	return lead->state == 'R' ||
	       (evidence->progress.result == SF_PROGRESS_SLOW && sf_evidence_cause(evidence)->read_targets);
}

void sf_evidence_add_clue(struct sf_evidence *evidence, const struct sf_clue *clue)
{
	evidence->advice = clue->advice;
	evidence->xid = clue->xid;
	if (clue->note.text[0])
		sf_lines_add(&evidence->notes, "%s", clue->note.text);
}

const struct sf_group *sf_evidence_lock_waiter(const struct sf_evidence *evidence, size_t blocked)
{
	SF_EACH(group, evidence->groups)
		if (group->role <= SF_ROLE_DAEMON && group->wait && group->wait->n &&
		    blocked < evidence->blocked_places.n &&
		    sf_blocked_place_holds(&evidence->blocked_places.at[blocked], group))
			return group;
	return NULL;
}

const struct sf_server *sf_evidence_server(const struct sf_evidence *evidence)
{
	static const struct sf_server unknown;

	return evidence->blocked_places.n ? &evidence->blocked_places.at->server : &unknown;
}

/* A wait for a page, on a mount that is not known, may be a wait for any server. */
static bool needs_server(const struct sf_cause *cause, const struct sf_where *where)
{
	return sf_cause_is_remote(cause) || (cause->any_filesystem && !where->device[0]);
}

enum sf_server_answer sf_evidence_servers(const struct sf_evidence *evidence)
{
	enum sf_server_answer least = SF_SERVER_CLIENT_AT_FAULT;

	if (!evidence->blocked_places.n && needs_server(sf_evidence_cause(evidence), &evidence->where))
		return SF_SERVER_UNKNOWN;
	SF_EACH(blocked, evidence->blocked_places) {
		if (!needs_server(blocked->diagnosis.cause, &blocked->where) &&
		    (!blocked->server.answer || blocked->where.device[0]))
			continue;
		if (blocked->server.answer == SF_SERVER_SILENT)
			return SF_SERVER_SILENT;
		least = SF_MIN(least, blocked->server.answer);
	}
	return least;
}

void sf_evidence_remove_private(struct sf_evidence *evidence)
{
	sf_where_remove_private(&evidence->where);
	evidence->job.shape[0] = '\0';
	SF_SET(evidence->tracer.name, "a process");
	/* The kernel quotes the names of processes and files. */
	evidence->kernel_log.n = 0;
	SF_EACH(blocked, evidence->blocked_places)
		sf_blocked_place_remove_private(blocked);
	SF_EACH(group, evidence->groups) {
		group->name[0] = '\0';
		for (size_t i = 0; group->wait && i < group->wait->n; i++) {
			SF_SET(group->wait->holders[i].name, "a process");
			sf_where_remove_private(&group->wait->holders[i].where);
		}
		if (group->wait)
			sf_where_remove_private(&group->wait->where);
	}
}

void sf_evidence_add_job(struct sf_evidence *evidence, const struct sf_job *job, const struct sf_sample *sample)
{
	SF_FREE struct sf_tasks tasks = { 0 };
	struct sf_census census;

	SF_EACH(thread, sample->threads) {
		struct sf_task *task = thread->role == SF_ROLE_SUBJECT ? SF_PUSH(tasks) : NULL;

		if (task)
			*task = thread->task;
	}
	sf_census_count(&tasks, &census);
	evidence->job = (struct sf_evidence_job){ .known = true,
						  .cpus = job->cpus,
						  .pids_peak = job->peak,
						  .oom_kills = sf_cgroup_memory(sf_job_counters(job)).oom_kills };
	evidence->requeued_job = job->requeues ? job->id : evidence->requeued_job;
	/* The kill has taken most of the tree, unless most of it is stuck. */
	SF_SET(evidence->job.shape, "%s",
	       job->shape[0] || census.largest.threads * 2 <= job->peak ? job->shape :
									  sf_workers_shape(&census.largest).text);
}

/* Jobs that are all being killed take turns on a slow link, and the last of them is judged alone. */
static bool is_alone(void)
{
	SF_FREE struct sf_names entries = { 0 };

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };
		bool has_incident = false;

		sf_job_read(entry->text, &job, NULL);
		SF_EACH(step, job.steps)
			has_incident |= step->raised;
		if (!has_incident)
			return entries.n == 1;
	}
	return true;
}

enum sf_progress sf_evidence_compare(struct sf_evidence *evidence, const struct sf_sample *first, enum sf_role role,
				     const char *memory_dir, double taken, double gap)
{
	SF_FREE struct sf_pids processes = { 0 };
	struct sf_sample second = { 0 };
	struct sf_evidence_progress *known = &evidence->progress;
	const char *sign;

	SF_EACH(thread, first->threads)
		if (thread->role == role)
			sf_pids_add(&processes, thread->task.pid);
	keep_each_once(&processes);
	sf_sleep(taken + gap - sf_now());
	gap = sf_now() - taken;
	second.deadline = sf_now() + SECOND_SAMPLE_SECONDS;
	second.memory = sf_memory_held(memory_dir);
	SF_EACH(pid, processes)
		sf_sample_process(&second, *pid, role);
	/* What blocked once would only cost another child. */
	SF_EACH(thread, second.threads) {
		const struct sf_thread *earlier = sf_sample_find(first, thread->task.tid);

		if (earlier && earlier->read == SF_STACK_TIMED_OUT)
			thread->read = SF_STACK_TIMED_OUT;
	}
	sf_sample_read(&second, true);

	if (!known->known || second.memory.unwritten < known->unwritten)
		known->unwritten_at = sf_now();

	/* A job that is alone has a mount's traffic to itself. */
	const struct sf_progress_context context = { &evidence->blocked_places, known->known ? known->unwritten : -1,
						     !is_alone() ? sf_now() - known->unwritten_at : 0 };

	known->result = sf_progress_between(first, &second, role, &context, &sign);
	known->known = true;
	known->seconds = gap;
	known->unwritten = second.memory.unwritten;
	SF_SET(known->sign, "%s", sign ? sign : "");
	sf_sample_free(&second);
	return known->result;
}

#include "cli/why/why.h"

#include "lib/kernel/cgroup.h"
#include "lib/ranks/stacks.h"

#define MOST_NOTES 8

static const struct {
	const char *name;
	const char *what; /* completes "It ...", unless the node has said more */
	const char *next;
} suspicions[] = {
	[SF_SUSPECT_BLOCKED] = { "blocked", "is blocked in the kernel", "Tell your administrators." },
	[SF_SUSPECT_STOPPED] = { "stopped", "is stopped",
				 "If nobody meant to stop it, let it go on with 'scancel --full --signal=CONT' and the job's id." },
	[SF_SUSPECT_SILENT] = { "silent", "does not answer",
				"This is probably the cluster's fault. Tell your administrators about that node." },
	[SF_SUSPECT_ENDED] = { "ended", "has ended",
			       "The job cannot finish without that rank. Look for its last words in the job's output, and cancel the job. "
			       "With 'srun --kill-on-bad-exit', Slurm ends a step as soon as a rank fails." },
	[SF_SUSPECT_DIFFERS] = { "differs", NULL,
				 "Ask again in a minute. If that rank is still in the same place, look at its code there; --stacks shows more." },
};

const char *sf_suspicion_name(enum sf_suspicion suspicion)
{
	return suspicions[suspicion].name;
}

const char *sf_why_node_of(const struct sf_why_view *view, const struct sf_rank *rank)
{
	return rank->node >= 0 ? view->ranks->nodes.at[rank->node].name : "";
}

/* "Rank 37 on gpu042" */
static struct sf_line name_of(const struct sf_why_view *view, const struct sf_rank *rank)
{
	const char *node = sf_why_node_of(view, rank), *on = *node ? " on " : "";
	struct sf_line name;

	if (rank->number != SF_NO_NUMBER)
		SF_SET(name.text, "Rank %lld%s%s", (long long)rank->number, on, node);
	else if (rank->pid && rank->name[0])
		SF_SET(name.text, "The process %s (pid %lld)%s%s", rank->name, (long long)rank->pid, on, node);
	else
		SF_SET(name.text, "A rank%s%s", on, node);
	return name;
}

static const char *what_it_does(const struct sf_suspect *suspect)
{
	const struct sf_rank *rank = suspect->rank;

	if (rank->remark && rank->remark->text[0])
		return rank->remark->text;
	if (rank->traced && rank->state == SF_RANK_STOPPED)
		return "is stopped in a debugger";
	if (suspicions[suspect->suspicion].what)
		return suspicions[suspect->suspicion].what;
	if (rank->peer_wait)
		return "waits in another place than the rest";
	return rank->state == SF_RANK_WAITING || rank->state == SF_RANK_SLEEPING ? "sleeps in its own code" :
										   "runs its own code";
}

static const char *members_of(const struct sf_comparison *comparison)
{
	return comparison->ranks->world.launcher ? "rank" : "process";
}

static void take_remark(struct sf_why_view *view, const struct sf_rank_remark *remark)
{
	if (!remark)
		return;
	SF_SET(view->file.text, "%s", remark->file);
	SF_SET(view->server.text, "%s", remark->server);
	if (remark->blame[0])
		SF_SET(view->next.text, "%s%s", remark->blame,
		       remark->server[0] ? " Tell your administrators. The job may go on when the server is back." :
					   "");
}

static void word_suspects(struct sf_why_view *view)
{
	const struct sf_comparison *comparison = &view->comparison;
	const struct sf_suspect *first = comparison->suspects.at;
	const struct sf_rank *rank = first->rank;
	SF_FREE struct sf_buf text = { 0 };
	size_t waiting = comparison->ranks->world.launcher ? comparison->waiting : 0, others = 0;

	SF_EACH(suspect, comparison->suspects) {
		waiting -= waiting && suspect->rank->peer_wait;
		others += suspect != first &&
			  (suspect->suspicion != SF_SUSPECT_SILENT || suspect->rank->node != rank->node);
	}
	if (first->suspicion == SF_SUSPECT_SILENT)
		sf_buf_printf(&text, "The node %s probably holds job %s up.", sf_why_node_of(view, rank), view->job);
	else
		sf_buf_printf(&text, "%s holds job %s up.", name_of(view, rank).text, view->job);
	sf_buf_printf(&text, " It %s", what_it_does(first));
	if (rank->state == SF_RANK_ENDED && rank->node >= 0 && view->ranks->nodes.at[rank->node].oom_kills > 0 &&
	    (rank->failed || !rank->remark))
		sf_buf_printf(&text, ", probably by the OOM killer");
	if (waiting)
		sf_buf_printf(&text, ", and %s wait%s for it", sf_counted((int64_t)waiting, "rank").text,
			      waiting == 1 ? "s" : "");
	sf_buf_printf(&text, ".");
	if (others)
		sf_buf_printf(&text, " There %s %s.", others == 1 ? "is" : "are",
			      sf_counted((int64_t)others, "more suspect").text);
	SF_SET(view->verdict.text, "%s", sf_buf_text(&text));
	SF_SET(view->next.text, "%s",
	       rank->traced ? "The job goes on when the debugger lets go." : suspicions[first->suspicion].next);
	take_remark(view, rank->remark);
}

static void word_progress(struct sf_why_view *view)
{
	const struct sf_comparison *comparison = &view->comparison;
	int64_t working = 0;

	for (const struct sf_rank *rank = comparison->ranks; rank < comparison->ranks + comparison->count; rank++) {
		working += rank->state == SF_RANK_WORKING;
		if (view->notes.n < MOST_NOTES && (rank->state == SF_RANK_STOPPED ||
						   (rank->remark && (rank->failed || rank->state != SF_RANK_ENDED))))
			sf_lines_add(&view->notes, "%s %s. %s", name_of(view, rank).text,
				     what_it_does(&(struct sf_suspect){ SF_SUSPECT_STOPPED, rank }),
				     rank->remark ? rank->remark->server : "");
	}
	SF_SET(view->verdict.text, "Job %s makes progress. In %.0f s, %s of its %s exchanged messages, read or wrote.",
	       view->job, SF_WATCH_SECONDS, sf_count(working).text,
	       sf_counted((int64_t)comparison->count, members_of(comparison)).text);
}

static void note_nodes(struct sf_why_view *view)
{
	const char *last_note = "";
	size_t left_out = 0;

	SF_EACH(node, view->ranks->nodes) {
		if (node->reply == SF_REPLY_ANSWERED && node->oom_kills <= 0 &&
		    (!node->note[0] || strcmp(node->note, last_note) == 0))
			continue;
		last_note = node->note;
		if (view->notes.n >= MOST_NOTES)
			left_out++;
		else if (node->reply != SF_REPLY_ANSWERED)
			sf_lines_add(&view->notes, "%s gave no answer%s%s.", node->name,
				     node->note[0] ? ": " : " in time", node->note);
		else if (node->oom_kills > 0)
			sf_lines_add(&view->notes, "On %s, the OOM killer has killed %s of the job.", node->name,
				     sf_counted(node->oom_kills, "process").text);
		else
			sf_lines_add(&view->notes, "On %s, %s.", node->name, node->note);
	}
	if (left_out)
		sf_lines_add(&view->notes, "There are such notes on %s.",
			     sf_counted((int64_t)left_out, "more node").text);
}

void sf_why_word_comparison(struct sf_why_view *view)
{
	const struct sf_comparison *comparison = &view->comparison;

	switch (comparison->outcome) {
	case SF_OUTCOME_NO_RANKS:
		SF_SET(view->verdict.text, "%s %s runs no program at the moment.", view->names_step ? "Step" : "Job",
		       view->job);
		break;
	case SF_OUTCOME_ALL_WAIT:
		SF_SET(view->verdict.text, "Job %s only waits or sleeps, and no %s stands out.", view->job,
		       members_of(comparison));
		SF_SET(view->next.text,
		       "If the job should be working, it may have deadlocked. The table shows where it waits; --stacks shows more.");
		break;
	case SF_OUTCOME_BUSY:
		SF_SET(view->verdict.text, "Job %s is computing, in %s of its %s. Nothing shows that it is held up.",
		       view->job, sf_count((int64_t)comparison->busy).text,
		       sf_counted((int64_t)comparison->count, members_of(comparison)).text);
		break;
	case SF_OUTCOME_PROGRESS:
		word_progress(view);
		break;
	case SF_OUTCOME_HELD_UP:
		word_suspects(view);
		break;
	}
	if (comparison->other_worlds)
		sf_lines_add(
			&view->notes,
			"This is about step %s. The job runs other steps too, which you can ask about as JOB.STEP.",
			sf_step_name((uint32_t)comparison->ranks->step).text);
	note_nodes(view);
}

struct fenced_search {
	struct sf_why_view *view;
	struct sf_names nodes;
};

static void note_node_out(const struct sf_slurm_record *record, void *data)
{
	struct fenced_search *search = data;

	SF_EACH(node, search->nodes)
		if ((record->reason[0] || record->unreachable) && search->view->notes.n < MOST_NOTES &&
		    strcmp(node->text, record->node) == 0)
			sf_lines_add(&search->view->notes, "%s is %s%s", record->node,
				     record->reason[0] ? "out of service: " : "not responding.", record->reason);
}

void sf_why_word_idle_job(const struct sf_job_parts *parts, struct sf_why_view *view)
{
	const struct sf_job_part *job = parts->at;
	struct fenced_search search = { .view = view };

	SF_EACH(part, *parts) {
		job = part->phase < job->phase ? part : job;
		sf_hostlist_expand(part->nodes, &search.nodes);
	}
	view->state = job->state;
	if (job->phase == SF_JOB_PENDING)
		SF_SET(view->verdict.text, "Job %s has not started. It is %s, and Slurm's reason is %s.", view->job,
		       job->state, job->reason);
	else if (job->phase == SF_JOB_SUSPENDED)
		SF_SET(view->verdict.text, "Slurm has suspended job %s, and none of its ranks runs.", view->job);
	else if (job->phase == SF_JOB_COMPLETING)
		SF_SET(view->verdict.text,
		       "Job %s has ended, and Slurm still waits for its processes or its epilog on %.400s.", view->job,
		       job->nodes);
	else
		SF_SET(view->verdict.text, "Job %s is over. It ended as %s at %s.", view->job, job->state,
		       sf_utc(job->ended, SF_DATE).text);
	if (job->phase >= SF_JOB_COMPLETING)
		SF_SET(view->next.text,
		       "'stepfence cluster --job %u' says whether it hung or could not be ended, and whose fault that was.",
		       job->id);
	if (search.nodes.n)
		sf_slurm_visit_nodes(note_node_out, &search, NULL);
	free(search.nodes.at);
}

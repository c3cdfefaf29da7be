/* Asks slurmctld and slurmdbd for as much as the question needs. The child's end frees all of it. */
#include "cli/cluster/view.h"

/* Where Slurm does not say when a job ran. */
#define JOB_PAST (30 * 86400L)
/* For slurmdbd to take a connection: when the question needs it, and when it would only make the answer better. */
#define NEEDED_SECONDS 60
#define HELPFUL_SECONDS 5

/* A notice in a node's comment. */
struct comment {
	const char *node;
	bool in_service;
	struct sf_notice notice;
	int64_t verdicts; /* that its node has opened and not closed */
};

static struct gathering {
	struct sf_cluster_view *view;
	struct sf_names wanted; /* sorted; empty for all nodes */
	struct sf_slurm_records records;
	struct SF_VEC(struct comment) comments;
	struct sf_slurm_runs runs;
	struct sf_mentions mentions;
	struct SF_VEC(uint32_t) named; /* the jobs that reasons name, sorted */
	bool hides_jobs, failed;
} gathering;

static int name_order(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_wanted(const char *node)
{
	return !gathering.wanted.n || SF_FIND(gathering.wanted, node, name_order);
}

static void take_record(const struct sf_slurm_record *record, void *data)
{
	(void)data;
	if (!record->reason[0] || !is_wanted(record->node))
		return;
	if (SF_GROW(gathering.records))
		SF_LAST(gathering.records) = *record;
	else
		gathering.failed = true;
}

/* A node that has died, or has booted since, has not been able to clear its comment yet. */
static void take_comment(const struct sf_slurm_record *record)
{
	const char *rest = record->comment;

	if (record->absent || (record->down && record->unreachable) || !sf_comment_is_ours(rest) ||
	    !is_wanted(record->node))
		return;
	for (struct sf_comment_part part; sf_comment_next(&rest, &part);) {
		if (part.notice.since < record->booted)
			continue;
		SF_SET(part.notice.node, "%s", record->node);
		if (SF_GROW(gathering.comments))
			SF_LAST(gathering.comments) =
				(struct comment){ record->node, !record->reason[0], part.notice, 0 };
		else
			gathering.failed = true;
	}
}

/* Beside slurmdbd's records, the present one comes last and adds no time: the node may still run jobs. */
static void take_present(const struct sf_slurm_record *record, void *data)
{
	struct sf_slurm_record present = *record;

	present.began = gathering.view->past ? gathering.view->now + 1 : record->began;
	take_record(&present, data);
	take_comment(record);
}

static void add_hang(const char *node, const struct sf_notice *notice, bool lasts)
{
	struct sf_cluster_view *view = gathering.view;

	gathering.failed |= !node || !sf_outages_add_hang(&view->outages, node, notice, lasts ? view->now : 0);
}

static void take_verdict(const char *text, void *since)
{
	for (struct sf_comment_part part; sf_comment_next(&text, &part);) {
		const struct sf_notice *notice = &part.notice;

		if (part.is_notice && !notice->unkillable && notice->node[0] && is_wanted(notice->node) &&
		    (notice->seconds == SF_NOTICE_LASTS ||
		     SF_MAX(notice->recovered, notice->since + notice->seconds) >= *(const int64_t *)since))
			add_hang(strdup(notice->node), notice, false);
	}
}

/* The jobs. */

/* slurmdbd has a PrivateData of its own, which a site may have left out. */
static void hide_others_jobs(void)
{
	size_t kept = 0;

	gathering.hides_jobs = sf_slurm_hides_jobs();
	SF_EACH(run, gathering.runs)
		if (!gathering.hides_jobs || run->from_controller || run->uid == geteuid())
			gathering.runs.at[kept++] = *run;
	gathering.runs.n = kept;
}

static bool only_counts_jobs(const struct comment *comment)
{
	return comment->notice.job_count && !comment->notice.jobs;
}

/* The date of the oldest hang whose comment does not name its jobs; or 0. */
static int64_t first_counted_comment(void)
{
	int64_t first = 0;

	SF_EACH(comment, gathering.comments)
		if (only_counts_jobs(comment) && (!first || comment->notice.since < first))
			first = comment->notice.since;
	return first;
}

static int id_order(const void *a, const void *b)
{
	return SF_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool may_be_hurt(const struct sf_slurm_run *run)
{
	return strstr(run->system_comment, SF_NOTICE_START) || SF_FIND(gathering.named, &run->id, id_order);
}

static int search_runs(struct sf_err *err)
{
	const struct sf_cluster_view *view = gathering.view;

	SF_EACH(outage, view->outages)
		for (size_t i = 0; i < outage->parts.job_count && SF_GROW(gathering.named); i++)
			SF_LAST(gathering.named) = outage->parts.jobs[i];
	SF_SORT(gathering.named, id_order);
	return sf_slurm_search_runs(view->now - view->question->past, may_be_hurt, &gathering.runs, err);
}

static int comment_order(const void *a, const void *b)
{
	return strcmp(((const struct comment *)a)->node, ((const struct comment *)b)->node);
}

static struct comment *comment_of(const char *node)
{
	return SF_FIND(gathering.comments, &(struct comment){ .node = node }, comment_order);
}

/* A change has the job's whole comment, and the last notice in that is the newest. */
static void count_verdict(const char *text, void *data)
{
	struct sf_notice last = { 0 };

	(void)data;
	for (struct sf_comment_part part; sf_comment_next(&text, &part);)
		last = part.is_notice && !part.notice.unkillable ? part.notice : last;

	struct comment *comment = comment_of(last.node);

	if (comment && last.since >= comment->notice.since)
		comment->verdicts += last.seconds == SF_NOTICE_LASTS ? 1 : -1;
}

static int gather_runs(struct sf_err *err)
{
	struct sf_cluster_view *view = gathering.view;
	const struct sf_cluster_question *question = view->question;
	struct sf_err note;

	if (sf_slurm_recent_runs(question->choice, &gathering.runs, err) < 0)
		return -1;
	if (question->job || question->past || gathering.comments.n) {
		view->has_past_jobs =
			(question->job ? sf_slurm_recorded_runs(question->choice, &gathering.runs, &note) :
					 search_runs(&note)) == 0;
		if (!view->has_past_jobs && (question->job || question->past))
			view->note = note;
	}
	sf_runs_merge(&gathering.runs);
	hide_others_jobs();
	return 0;
}

static void mention(uint32_t job, const struct sf_notice *notice, enum sf_mention_kind kind)
{
	const struct sf_slurm_job_choice choice = gathering.view->question->choice;
	const bool may_be_forgotten = !gathering.hides_jobs && (!choice.id || (choice.id == job && choice.task < 0));

	if (!may_be_forgotten && !sf_runs_find(&gathering.runs, job))
		return;
	if (SF_GROW(gathering.mentions))
		SF_LAST(gathering.mentions) = (struct sf_mention){ job, kind, *notice };
	else
		gathering.failed = true;
}

static void mention_jobs_of(const struct sf_outage *outage)
{
	const bool lasts = outage->open && outage->stage != SF_STAGE_CLEARED && outage->stage != SF_STAGE_REFUSED;
	struct sf_notice notice = { outage->parts.kind != SF_REASON_KIND_HUNG, .place = outage->parts.place,
				    .since = outage->wait.since,
				    .seconds = lasts ? SF_NOTICE_LASTS : outage->wait.until - outage->wait.since };

	/* The comment knows better which jobs still wait, and since when. */
	if (lasts && !notice.unkillable && comment_of(outage->node))
		return;
	if (notice.unkillable && outage->parts.opened)
		notice.since = outage->parts.opened;
	SF_SET(notice.cause, "%s", sf_outage_cause(outage));
	SF_SET(notice.node, "%s", outage->node);
	for (size_t i = 0; i < outage->parts.job_count; i++)
		mention(outage->parts.jobs[i], &notice, SF_MENTION_IN_REASON);
}

/* With PrivateData=jobs, and until the verdicts have reached slurmdbd, nothing says which of a node's jobs hang. */
static void mention_by_node(const struct sf_slurm_run *run)
{
	SF_FREE struct sf_names nodes = { 0 };

	if (run->began && !run->ended)
		sf_hostlist_expand(run->nodes, &nodes);
	SF_EACH(node, nodes) {
		const struct comment *comment = comment_of(node->text);

		if (comment && only_counts_jobs(comment) && comment->verdicts < comment->notice.job_count)
			mention(run->id, &comment->notice, SF_MENTION_DOUBTFUL);
	}
}

static bool ran_on_wanted_node(const struct sf_hurt_job *job)
{
	SF_FREE struct sf_names nodes = { 0 };

	if (is_wanted(job->chief.node))
		return true;
	sf_hostlist_expand(job->run.nodes, &nodes);
	SF_EACH(node, nodes)
		if (is_wanted(node->text))
			return true;
	return false;
}

static void find_hurt_jobs(int64_t since)
{
	struct sf_cluster_view *view = gathering.view;
	const bool only_now = !view->question->past && !view->question->job;
	size_t kept = 0;

	SF_SORT(gathering.comments, comment_order);
	SF_EACH(outage, view->outages)
		mention_jobs_of(outage);
	SF_EACH(comment, gathering.comments) {
		const char *rest = comment->notice.jobs;

		for (struct sf_listed_job job; (job = sf_notice_next_job(&rest)).id;) {
			struct sf_notice own = comment->notice;

			own.since += job.later;
			if (sf_runs_find(&gathering.runs, job.id))
				mention(job.id, &own, SF_MENTION_LISTED);
		}
	}
	if (first_counted_comment() && view->has_past_jobs)
		sf_slurm_visit_system_comments(first_counted_comment(), SF_NOTICE_START, count_verdict, NULL, NULL);
	if (first_counted_comment())
		SF_EACH(run, gathering.runs)
			mention_by_node(run);
	gathering.failed |= !sf_hurt_jobs_find(&gathering.runs, &gathering.mentions, view->now, &view->jobs);
	SF_EACH(job, view->jobs)
		if ((job->hangs_now || (!only_now && job->last_date >= since)) && ran_on_wanted_node(job))
			view->jobs.at[kept++] = *job;
	view->jobs.n = kept;
}

static void keep_outages_of_job(void)
{
	struct sf_cluster_view *view = gathering.view;
	size_t kept = 0;

	SF_EACH(outage, view->outages) {
		bool named = false;

		SF_EACH(job, view->jobs)
			named |= sf_outage_names_job(outage, job->run.id);
		if (named)
			memmove(&view->outages.at[kept++], outage, sizeof(*outage));
	}
	view->outages.n = kept;
	SF_EACH(job, view->jobs)
		SF_EACH(notice, job->notices)
			if (!notice->unkillable && !job->doubtful)
				add_hang(notice->node, notice, notice->seconds == SF_NOTICE_LASTS);
}

static void add_comments(void)
{
	SF_EACH(comment, gathering.comments) {
		add_hang(comment->node, &comment->notice, true);
		if (!gathering.failed)
			SF_LAST(gathering.view->outages).in_service = comment->in_service;
	}
}

static int64_t first_date(void)
{
	const struct sf_cluster_view *view = gathering.view;
	int64_t first = gathering.runs.n ? view->now : view->now - JOB_PAST;

	SF_EACH(run, gathering.runs)
		first = run->began > 0 ? SF_MIN(first, run->began) : first;
	return view->question->past ? view->now - view->question->past : first;
}

static int refuse_job(const struct sf_cluster_view *view, struct sf_err *err)
{
	return sf_fail(err, "Slurm has no record of job %s%s%s%s", view->question->job,
		       gathering.hides_jobs ? " that it shows to you" : "", view->note.text[0] ? "; " : "",
		       view->note.text);
}

int sf_cluster_gather(struct sf_cluster_view *view, struct sf_err *err)
{
	const struct sf_cluster_question *question = view->question;

	gathering.view = view;
	sf_slurm_limit_wait_for_database(question->past || question->job ? NEEDED_SECONDS : HELPFUL_SECONDS);
	if (question->nodes && (!sf_hostlist_expand(question->nodes, &gathering.wanted) || !gathering.wanted.n))
		return sf_fail(err, "--node takes a list such as gpu[001-200],cpu7, not \"%.40s\"", question->nodes);
	SF_SORT(gathering.wanted, name_order);
	if (question->job && gather_runs(err) < 0)
		return -1;

	int64_t since = first_date();

	view->past =
		(question->past || question->job) && sf_slurm_visit_past(since, take_record, NULL, &view->note) == 0;
	if (sf_slurm_visit_nodes(take_present, NULL, err) < 0)
		return -1;
	gathering.failed |= !sf_outages_find(
		&gathering.records, (struct sf_outage_period){ since, view->now, question->all }, &view->outages);
	if (question->jobs && !question->job && gather_runs(err) < 0)
		return -1;
	if (question->actions)
		gathering.failed |= !sf_cluster_actions_find(&gathering.records, since, &view->actions);
	if (question->job || question->jobs)
		find_hurt_jobs(since);
	if (question->job)
		keep_outages_of_job();
	else
		add_comments();
	if (view->past && !question->job)
		sf_slurm_visit_system_comments(since, SF_NOTICE_START, take_verdict, &since, &view->note);
	sf_outages_fold(&view->outages);
	if (gathering.failed)
		return sf_fail(err, "no memory for the answer; ask for a shorter time or fewer nodes");
	return question->job && !gathering.runs.n && !view->jobs.n ? refuse_job(view, err) : 0;
}

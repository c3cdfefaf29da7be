#include "cli/cluster/hurt_jobs.h"

#include "cli/events.h"

/* Between a node's clock and slurmctld's. */
#define CLOCK_SECONDS 10
/* The nodes of one run give up on it within this time of each other. */
#define SAME_KILL_SECONDS 60

void sf_hurt_jobs_free(struct sf_hurt_jobs *jobs)
{
	SF_EACH(job, *jobs)
		free(job->notices.at);
	free(jobs->at);
}

/* slurmctld has only a job's last run. */
static int run_order(const void *a, const void *b)
{
	const struct sf_slurm_run *x = a, *y = b;

	if (x->id != y->id || x->from_controller != y->from_controller)
		return x->id != y->id ? SF_ORDER(x->id, y->id) : SF_ORDER(x->from_controller, y->from_controller);
	return SF_ORDER((uint64_t)x->began - 1, (uint64_t)y->began - 1);
}

void sf_runs_merge(struct sf_slurm_runs *runs)
{
	size_t kept = 0;

	SF_SORT(*runs, run_order);
	SF_EACH(run, *runs) {
		struct sf_slurm_run merged = *run;
		const struct sf_slurm_run *recorded = kept ? &runs->at[kept - 1] : NULL;

		if (recorded && recorded->id == run->id && recorded->began == run->began) {
			merged.system_comment = recorded->system_comment;
			merged.nodes = recorded->nodes[0] ? recorded->nodes : run->nodes;
			kept--;
		}
		runs->at[kept++] = merged;
	}
	runs->n = kept;
}

static int id_order(const void *a, const void *b)
{
	return SF_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

const struct sf_slurm_run *sf_runs_find(const struct sf_slurm_runs *runs, uint32_t job)
{
	const struct sf_slurm_run *run = SF_FIND(*runs, &job, id_order);

	while (run && run > runs->at && run[-1].id == job)
		run--;
	return run;
}

static bool lasts(const struct sf_notice *notice)
{
	return notice->seconds == SF_NOTICE_LASTS;
}

/* Cuts a hang down to the time in which the job ran, and leaves out one that has no part in it. */
static bool add_notice(struct sf_hurt_job *job, struct sf_notice notice)
{
	if (!notice.unkillable) {
		int64_t end = lasts(&notice) ? INT64_MAX : notice.since + notice.seconds;

		end = job->run.ended ? SF_MIN(end, job->run.ended) : end;
		notice.since = SF_MAX(notice.since, job->run.began);
		if (end <= notice.since)
			return true;
		notice.seconds = end == INT64_MAX ? SF_NOTICE_LASTS : end - notice.since;
	}
	if (!SF_GROW(job->notices))
		return false;
	SF_LAST(job->notices) = notice;
	return true;
}

/* The verdict is the job's own, and a node's words are about all of the node's jobs. */
static bool verdict_covers(const struct sf_hurt_job *job, const struct sf_mention *mention)
{
	const struct sf_notice *mentioned = &mention->notice;
	const char *rest = job->run.system_comment;

	for (struct sf_comment_part part; sf_comment_next(&rest, &part);)
		if (part.is_notice && part.notice.unkillable == mentioned->unkillable &&
		    (mention->kind == SF_MENTION_IN_REASON || job->run.ended || lasts(&part.notice)))
			return true;
	return false;
}

static bool take_mention(struct sf_hurt_job *job, const struct sf_mention *mention)
{
	const size_t before = job->notices.n;

	job->hangs_now |= mention->notice.unkillable && lasts(&mention->notice);
	if (verdict_covers(job, mention))
		return true;
	if (!add_notice(job, mention->notice))
		return false;
	if (job->notices.n > before)
		job->doubtful = mention->kind == SF_MENTION_DOUBTFUL && (job->doubtful || !before);
	return true;
}

static struct sf_hurt_job *add_run(struct sf_hurt_jobs *jobs, const struct sf_slurm_run *run)
{
	struct sf_hurt_job *job = SF_PUSH(*jobs);
	const char *rest = run->system_comment;

	if (job)
		job->run = *run;
	for (struct sf_comment_part part; job && sf_comment_next(&rest, &part);)
		if (part.is_notice && !add_notice(job, part.notice))
			return NULL;
	return job;
}

/* The last of the job's runs that had begun by then. Without slurmdbd, a run that is forgotten is made up for it. */
static struct sf_hurt_job *run_of(struct sf_hurt_jobs *jobs, size_t first, const struct sf_mention *mention)
{
	const struct sf_notice *notice = &mention->notice;
	const int64_t date = notice->unkillable ? notice->since + CLOCK_SECONDS :
			     lasts(notice)      ? INT64_MAX :
						  notice->since + notice->seconds;
	struct sf_slurm_run forgotten = { mention->job, .uid = (uid_t)-1, .state = "UNKNOWN" };
	struct sf_hurt_job *found = NULL;

	for (struct sf_hurt_job *job = jobs->at + first; first < jobs->n && job < jobs->at + jobs->n; job++) {
		const bool is_made_up = !job->run.began && job->notices.n;

		if (is_made_up ?
			    !notice->unkillable || notice->since <= SF_LAST(job->notices).since + SAME_KILL_SECONDS :
			    job->run.began && job->run.began <= date)
			found = !found || job->run.began >= found->run.began ? job : found;
		if (!is_made_up) {
			forgotten = job->run;
			forgotten.state = "REQUEUED";
		}
	}
	if (found)
		return found;
	forgotten.nodes = forgotten.system_comment = "";
	forgotten.began = 0;
	forgotten.ended = notice->unkillable ? notice->since : 0;
	return add_run(jobs, &forgotten);
}

static int notice_order(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_notice *)a)->since, ((const struct sf_notice *)b)->since);
}

/* Time in which it waited for two servers at once is lost only once. */
static void sum_up(struct sf_hurt_job *job, int64_t now)
{
	int64_t counted_until = 0, longest = -2;

	SF_SORT(job->notices, notice_order);
	SF_EACH(notice, job->notices) {
		const int64_t end = !lasts(notice)     ? notice->since + notice->seconds :
				    notice->unkillable ? notice->since :
							 now;
		const int64_t length = notice->unkillable ? -1 : SF_MAX(end - notice->since, 0);

		if (length > longest) {
			longest = length;
			job->chief = *notice;
		}
		job->last_date = SF_MAX(job->last_date, end);
		job->unkillable |= notice->unkillable;
		if (notice->unkillable)
			continue;
		job->hangs_now |= lasts(notice);
		job->hung_seconds += SF_MAX(end - SF_MAX(notice->since, counted_until), 0);
		counted_until = SF_MAX(counted_until, end);
	}
}

static uint32_t family_of(const struct sf_hurt_job *job)
{
	return job->run.array_id ? job->run.array_id : job->run.id;
}

static int family_order(const void *a, const void *b)
{
	const struct sf_hurt_job *x = a, *y = b;

	if (family_of(x) != family_of(y))
		return SF_ORDER(family_of(x), family_of(y));
	return x->run.task != y->run.task ? SF_ORDER(x->run.task, y->run.task) :
					    SF_ORDER(x->chief.since, y->chief.since);
}

/* One bad node or one dead server stops many tasks of an array, and that is no fault of the array's. */
static void count_drains(struct sf_hurt_job *first, struct sf_hurt_job *end)
{
	const struct sf_hurt_job *before = NULL;
	int64_t drains = 0;

	for (const struct sf_hurt_job *job = first; job < end; job++) {
		if (!job->unkillable)
			continue;
		drains += !before || before->run.id == job->run.id ||
			  (strcmp(before->chief.node, job->chief.node) != 0 &&
			   !sf_is_servers_outage(job->chief.cause, &job->chief.place));
		before = job;
	}
	for (struct sf_hurt_job *job = first; job < end; job++)
		job->drains = drains > 1 && job->unkillable ? drains : 0;
}

static int mention_order(const void *a, const void *b)
{
	const struct sf_mention *x = a, *y = b;

	return x->job != y->job ? SF_ORDER(x->job, y->job) : notice_order(&x->notice, &y->notice);
}

static void drop_unhurt(struct sf_hurt_jobs *jobs, size_t first, int64_t now)
{
	size_t kept = first;

	for (size_t i = first; i < jobs->n; i++) {
		sum_up(&jobs->at[i], now);
		if (jobs->at[i].notices.n)
			memmove(&jobs->at[kept++], &jobs->at[i], sizeof(*jobs->at));
	}
	jobs->n = kept;
}

bool sf_hurt_jobs_find(const struct sf_slurm_runs *runs, struct sf_mentions *mentions, int64_t now,
		       struct sf_hurt_jobs *jobs)
{
	SF_SORT(*mentions, mention_order);
	for (size_t run = 0, mention = 0; run < runs->n || mention < mentions->n;) {
		const uint32_t id = SF_MIN(run < runs->n ? runs->at[run].id : UINT32_MAX,
					   mention < mentions->n ? mentions->at[mention].job : UINT32_MAX);
		const size_t first = jobs->n;

		for (; run < runs->n && runs->at[run].id == id; run++)
			if (!add_run(jobs, &runs->at[run]))
				return false;
		for (; mention < mentions->n && mentions->at[mention].job == id; mention++) {
			struct sf_hurt_job *job = run_of(jobs, first, &mentions->at[mention]);

			if (!job || !take_mention(job, &mentions->at[mention]))
				return false;
		}
		drop_unhurt(jobs, first, now);
	}
	SF_SORT(*jobs, family_order);
	for (size_t first = 0, end = 0; first < jobs->n; first = end) {
		while (end < jobs->n && family_of(&jobs->at[end]) == family_of(&jobs->at[first]))
			end++;
		count_drains(&jobs->at[first], jobs->at + end);
	}
	return true;
}

struct sf_word sf_hurt_job_name(const struct sf_hurt_job *job)
{
	struct sf_word name;

	if (job->run.array_id)
		SF_SET(name.text, "%u_%lld", job->run.array_id, (long long)job->run.task);
	else
		SF_SET(name.text, "%u", job->run.id);
	return name;
}

static struct sf_line advice_while_it_runs(const struct sf_hurt_job *job, int64_t now)
{
	struct sf_line line;

	if (job->doubtful)
		SF_SET(line.text, "It runs on %s, where a job hangs, and may be that job.", job->chief.node);
	else if (job->run.limit)
		SF_SET(line.text, "It has %s left. scontrol update job %s TimeLimit+=%lld",
		       sf_span((double)(job->run.began + job->run.limit - now)).text, sf_hurt_job_name(job).text,
		       (long long)(job->hung_seconds + 59) / 60);
	else
		SF_SET(line.text, "It has no time limit, and %s.",
		       job->hangs_now ? "can wait for the hang to end" : "has gone on");
	return line;
}

struct sf_line sf_hurt_job_advice(const struct sf_hurt_job *job, int64_t now)
{
	const struct sf_word lost = sf_span((double)job->hung_seconds);
	const char *state = job->run.state;
	struct sf_line line;

	if (job->drains)
		SF_SET(line.text, "It has drained a node %lld times. scontrol hold %u", (long long)job->drains,
		       family_of(job));
	else if (job->run.began && !job->run.ended && !job->chief.unkillable)
		line = advice_while_it_runs(job, now);
	else if (job->chief.unkillable)
		SF_SET(line.text, "It could not be ended on %s. There, run: stepfence report %u", job->chief.node,
		       job->run.id);
	else if (strcmp(state, "TIMEOUT") == 0)
		SF_SET(line.text, "It lost %s of its %s. Submit it again.", lost.text,
		       sf_span((double)job->run.limit).text);
	else
		SF_SET(line.text, "It lost %s. %s", lost.text,
		       !strcmp(state, "COMPLETED") ? "It has finished all the same." :
		       !strcmp(state, "REQUEUED")  ? "Slurm has requeued it." :
						     "Submit it again if it is still needed.");
	return line;
}

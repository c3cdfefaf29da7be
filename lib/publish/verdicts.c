#include "lib/publish/verdicts.h"

#include "lib/base/log.h"
#include "lib/publish/verdict_text.h"
#include "lib/slurm/comments.h"

#define CALL_SECONDS 15.0
#define ROUND_SECONDS 2
#define FIRST_RETRY 8
#define LONGEST_RETRY 3600.0
/* For a job that slurmdbd does not have yet, or whose end it has not heard of. */
#define MOST_TRIES 12
#define GIVE_UP_SECONDS (7 * 86400)
/* The longest that a trouble is taken to have lasted after it was last seen. */
#define UNSEEN_SECONDS 30
/* Between this node's clock and slurmctld's. */
#define CLOCK_SECONDS 10
/* The wait grows by this part of FindingHold each time that the node's place in the job doubles. */
#define WAITS_PER_HOLD 12

static double wait_of(const struct sf_job_trouble *trouble, const struct sf_config *config)
{
	int64_t first = 1, doublings = 0;

	for (; 2 * first <= trouble->node_index + 1; first *= 2)
		doublings++;

	/* The random part spreads the calls of the many jobs that one outage hits. */
	double place =
		(double)doublings + (double)(trouble->node_index + 1 - first) / (double)first + 4 * (sf_jitter() - 1);

	return place * SF_MAX((double)config->finding_hold / WAITS_PER_HOLD, 1.0);
}

static void make_due(struct sf_verdict_record *record, const struct sf_config *config)
{
	if (!record->unsent)
		record->due_at = sf_now() + wait_of(&record->trouble, config);
	record->unsent = true;
	record->tries = 0;
	record->changed_at = sf_now();
}

static struct sf_verdict_record *record_for(struct sf_publication *publication, const struct sf_job_trouble *trouble,
					    const struct sf_config *config)
{
	SF_EACH(record, publication->verdicts)
		if (record->trouble.key == trouble->key && record->trouble.job == trouble->job)
			return record;

	struct sf_verdict_record *record = SF_PUSH(publication->verdicts);

	if (record) {
		record->trouble = *trouble;
		make_due(record, config);
	}
	return record;
}

static void take_trouble(struct sf_verdict_record *record, const struct sf_job_trouble *trouble,
			 const struct sf_config *config)
{
	struct sf_notice *notice = &record->trouble.notice;
	const bool closes = notice->seconds == SF_NOTICE_LASTS && trouble->notice.seconds != SF_NOTICE_LASTS;

	if (closes || !sf_notice_is_like(notice, &trouble->notice))
		make_due(record, config);
	memcpy(notice->cause, trouble->notice.cause, sizeof(notice->cause));
	notice->place = trouble->notice.place;
	if (closes)
		notice->seconds = SF_MAX(trouble->notice.since + trouble->notice.seconds - notice->since, 1);
	record->source_is_here = true;
	record->seen_at = sf_now();
}

/* A hang ends for a job when the job leaves the node, or the mount answers. An incident ends when it clears. */
static void follow_end(struct sf_verdict_record *record, bool source_has_gone, bool job_is_here,
		       const struct sf_config *config)
{
	struct sf_notice *notice = &record->trouble.notice;
	const int64_t date = sf_date() - (int64_t)SF_MAX(sf_now() - record->seen_at - UNSEEN_SECONDS, 0);

	/* The register can lack a job for a while, as after an upgrade. */
	if (!notice->unkillable && record->source_is_here && job_is_here && !record->trouble.job_is_here)
		notice->seconds = SF_NOTICE_LASTS;
	if (notice->seconds == SF_NOTICE_LASTS && (source_has_gone || (!job_is_here && !notice->unkillable))) {
		notice->seconds = SF_MAX(date - notice->since, 1);
		make_due(record, config);
	}
	if (source_has_gone && !notice->unkillable) {
		notice->recovered = SF_MAX(date, notice->since + notice->seconds);
		make_due(record, config);
	}
	record->trouble.job_is_here = job_is_here;
}

void sf_verdicts_follow(struct sf_publication *publication, const struct sf_job_troubles *troubles,
			bool (*job_is_here)(int64_t job, const char *node), const struct sf_config *config)
{
	const double began = sf_now();

	if (!sf_config_may_publish(config)) {
		publication->verdicts.n = 0;
		return;
	}
	SF_EACH(trouble, *troubles) {
		struct sf_verdict_record *record = record_for(publication, trouble, config);

		if (record)
			take_trouble(record, trouble, config);
	}
	SF_EACH(record, publication->verdicts) {
		const bool source_has_gone = record->source_is_here && record->seen_at < began;

		record->source_is_here &= !source_has_gone;
		follow_end(record, source_has_gone, job_is_here(record->trouble.job, publication->node), config);
	}
}

/* A SystemComment that slurmctld holds, such as a burst buffer's, replaces ours when the job ends. */
static bool needs_call(const struct sf_verdict_record *record)
{
	return record->unsent || (record->written && !record->trouble.job_is_here);
}

static struct sf_verdict_record *most_overdue(const struct sf_publication *publication)
{
	struct sf_verdict_record *first = NULL;

	SF_EACH(record, publication->verdicts)
		if (needs_call(record) && record->due_at <= sf_now() && (!first || record->due_at < first->due_at))
			first = record;
	return first;
}

static bool amend(const char *before, int64_t ended, const void *news, struct sf_buf *after)
{
	return sf_verdict_text_amend(before, ended, news, after);
}

static void take_answer(struct sf_verdict_record *record, const struct sf_amendment *answer)
{
	record->unsent = answer->result == SF_AMENDMENT_NO_RUN && record->unsent;
	record->written = (record->written || answer->result == SF_AMENDMENT_WRITTEN) && !answer->has_ended;
	record->due_at = sf_now() + sf_back_off(FIRST_RETRY, record->tries, LONGEST_RETRY);
	if (++record->tries >= MOST_TRIES || answer->result == SF_AMENDMENT_NO_DATABASE)
		record->unsent = record->written = false;
}

static void send_one(struct sf_publication *publication, struct sf_verdict_record *record,
		     const struct sf_config *config)
{
	const struct sf_notice *notice = &record->trouble.notice;
	struct sf_amendment amendment = { (uint32_t)record->trouble.job, notice->since + CLOCK_SECONDS, amend,
					  .data = notice };
	struct sf_err err;

	if (sf_slurm_amend_job(&(struct sf_slurm){ config, publication->node, sf_now() + CALL_SECONDS }, &amendment,
			       &err) == 0) {
		publication->database_failures = 0;
		take_answer(record, &amendment);
		return;
	}
	if (!publication->database_failures)
		sf_log(LOG_ERR, "job %u's verdict: %s; will try again", amendment.job, err.text);
	publication->database_retry_at =
		sf_now() + sf_back_off(FIRST_RETRY, publication->database_failures++, (double)config->recheck_interval);
	/* The write may have arrived. Another job goes first, in case the fault lies with this one. */
	record->written = true;
	record->due_at = publication->database_retry_at;
	if (sf_now() > record->changed_at + GIVE_UP_SECONDS)
		record->unsent = record->written = false;
}

void sf_verdicts_send(struct sf_publication *publication, const struct sf_config *config)
{
	const double end = sf_now() + ROUND_SECONDS;
	size_t kept = 0;

	for (struct sf_verdict_record *record;
	     sf_now() < end && sf_now() >= publication->database_retry_at && (record = most_overdue(publication));)
		send_one(publication, record, config);
	SF_EACH(record, publication->verdicts)
		if (record->source_is_here || record->unsent || record->written)
			publication->verdicts.at[kept++] = *record;
	publication->verdicts.n = kept;
}

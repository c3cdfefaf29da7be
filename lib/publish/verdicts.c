#include "lib/publish/verdicts.h"

#include "lib/base/log.h"
#include "lib/publish/verdict_text.h"
#include "lib/slurm/comments.h"

#include <math.h>

#define CALL_SECONDS 15.0
#define FIRST_RETRY 8
#define LONGEST_RETRY 3600.0
/* For a job that slurmdbd does not have yet, or whose end it has not heard of. */
#define MOST_TRIES 12
#define MOST_RECORDS 4096
#define GIVE_UP_SECONDS (7 * 86400)
/* The longest that a trouble is taken to have lasted after it was last seen. */
#define UNSEEN_SECONDS 30
/* Between this node's clock and slurmctld's. */
#define CLOCK_SECONDS 10
/* The wait grows by this part of FindingHold each time that the node's place in the job doubles. */
#define WAITS_PER_HOLD 12
/* And so that no more than this many nodes of one job call within a second. */
#define NODES_A_SECOND 50

/* One outage hits many jobs at once, so each job's nodes share a delay of up to half of FindingHold. */
static double wait_of(const struct sf_job_trouble *trouble, const struct sf_config *config)
{
	const double hold = (double)config->finding_hold, index = (double)trouble->node_index;
	const double share = (double)(sf_hash((const char *)&trouble->job, sizeof(trouble->job)) % 1000) / 1000;

	return share * hold / 2 + log2(index + 1) * SF_MAX(hold / WAITS_PER_HOLD, 1.0) + index / NODES_A_SECOND;
}

static void make_due(struct sf_verdict_record *record, const struct sf_config *config)
{
	if (!record->unsent)
		record->due_at = sf_now() + wait_of(&record->trouble, config);
	record->unsent = true;
	record->tries = 0;
	record->changed_at = sf_now();
}

static bool has_same_source(const struct sf_verdict_record *record, const struct sf_job_trouble *trouble)
{
	return record->trouble.key == trouble->key && record->trouble.job == trouble->job;
}

static void update(struct sf_verdict_record *record, const struct sf_notice *news, const struct sf_config *config)
{
	struct sf_notice *notice = &record->trouble.notice;
	const bool closes = notice->seconds == SF_NOTICE_LASTS && news->seconds != SF_NOTICE_LASTS;
	const bool names_fault =
		strcmp(sf_notice_fault(notice), "unknown") == 0 && strcmp(sf_notice_fault(news), "unknown") != 0;

	if (closes || names_fault || !sf_notice_is_like(notice, news))
		make_due(record, config);
	if (names_fault || strcmp(notice->cause, news->cause) != 0)
		memcpy(notice->fault, news->fault, sizeof(notice->fault));
	memcpy(notice->cause, news->cause, sizeof(notice->cause));
	notice->place = news->place;
	if (closes)
		notice->seconds = SF_MAX(news->since + news->seconds - notice->since, 1);
}

static int64_t last_date(const struct sf_verdict_record *record)
{
	return sf_date() - (int64_t)SF_MAX(sf_now() - record->seen_at - UNSEEN_SECONDS, 0);
}

static void close_at(struct sf_verdict_record *record, int64_t date, const struct sf_config *config)
{
	struct sf_notice *notice = &record->trouble.notice;

	if (notice->seconds != SF_NOTICE_LASTS)
		return;
	notice->seconds = SF_MAX(date - notice->since, 1);
	make_due(record, config);
}

/* A job that waits for the same mount once more, perhaps in its next run, gets another record. */
static void take_trouble(struct sf_publication *publication, const struct sf_job_trouble *trouble,
			 const struct sf_config *config)
{
	bool is_known = false;

	SF_EACH(record, publication->verdicts) {
		if (!has_same_source(record, trouble))
			continue;
		if (trouble->notice.unkillable || record->trouble.notice.since == trouble->notice.since) {
			update(record, &trouble->notice, config);
			is_known = true;
		} else {
			close_at(record, SF_MIN(last_date(record), trouble->notice.since - 1), config);
		}
		record->source_is_here = true;
		record->seen_at = sf_now();
	}
	if (is_known || !sf_config_may_publish(config) || publication->verdicts.n >= MOST_RECORDS ||
	    !SF_GROW(publication->verdicts))
		return;
	SF_LAST(publication->verdicts) = (struct sf_verdict_record){ *trouble, true, .seen_at = sf_now() };
	make_due(&SF_LAST(publication->verdicts), config);
}

/* The mount answers again, or the incident has closed. */
static void take_end(struct sf_verdict_record *record, const struct sf_config *config)
{
	struct sf_notice *notice = &record->trouble.notice;

	record->source_is_here = false;
	close_at(record, last_date(record), config);
	if (notice->unkillable)
		return;
	notice->recovered = SF_MAX(last_date(record), notice->since + notice->seconds);
	make_due(record, config);
}

void sf_verdicts_follow(struct sf_publication *publication, const struct sf_job_troubles *troubles,
			bool (*job_is_here)(int64_t job, const char *node), const struct sf_config *config)
{
	const double began = sf_now();
	size_t kept = 0;

	SF_EACH(trouble, *troubles)
		take_trouble(publication, trouble, config);
	SF_EACH(record, publication->verdicts) {
		if (record->source_is_here && record->seen_at < began)
			take_end(record, config);
		record->trouble.job_is_here = job_is_here(record->trouble.job, publication->node);
		/* A verdict from before publishing was turned off is still closed. */
		if (sf_config_may_publish(config) || record->written)
			publication->verdicts.at[kept++] = *record;
	}
	publication->verdicts.n = kept;
}

/* Another node may close the verdict meanwhile, because that node has stopped waiting. */
static bool waits_with_others(const struct sf_job_trouble *trouble)
{
	return trouble->job_has_other_nodes && !trouble->notice.unkillable &&
	       trouble->notice.seconds == SF_NOTICE_LASTS;
}

/* A SystemComment that slurmctld holds, such as a burst buffer's, replaces ours when the job ends. */
static bool needs_call(const struct sf_verdict_record *record)
{
	return record->unsent || waits_with_others(&record->trouble) ||
	       (record->written && !record->trouble.job_is_here);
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

/* With publishing turned off, a job that has no verdict gets none. */
static bool amend_own(const char *before, int64_t ended, const void *news, struct sf_buf *after)
{
	return strstr(before, SF_NOTICE_START) && amend(before, ended, news, after);
}

static void take_answer(struct sf_verdict_record *record, const struct sf_amendment *answer,
			const struct sf_config *config)
{
	record->unsent = answer->result == SF_AMENDMENT_NO_RUN && record->unsent;
	record->written = (record->written || answer->result == SF_AMENDMENT_WRITTEN) && !answer->has_ended;

	const bool rechecks = !record->unsent && waits_with_others(&record->trouble);

	record->due_at = sf_now() + sf_back_off(rechecks ? (double)config->recheck_interval : FIRST_RETRY,
						record->tries, LONGEST_RETRY);
	if ((++record->tries >= MOST_TRIES && !rechecks) || answer->result == SF_AMENDMENT_NO_DATABASE)
		record->unsent = record->written = false;
}

static void send_one(struct sf_publication *publication, struct sf_verdict_record *record,
		     const struct sf_config *config)
{
	const struct sf_notice *notice = &record->trouble.notice;
	struct sf_amendment amendment = { (uint32_t)record->trouble.job, notice->since + CLOCK_SECONDS,
					  sf_config_may_publish(config) ? amend : amend_own, .data = notice };
	const bool was_written = record->written;
	struct sf_err err;

	/* The write may arrive although its answer is lost, or this process dies. */
	record->written = true;
	sf_publication_save(publication);
	if (sf_slurm_amend_job(&(struct sf_slurm){ config, publication->node, sf_now() + CALL_SECONDS }, &amendment,
			       &err) == 0) {
		publication->database_failures = 0;
		record->written = was_written;
		take_answer(record, &amendment, config);
		return;
	}
	if (!publication->database_failures)
		sf_log(LOG_ERR, "job %u's verdict: %s; will try again", amendment.job, err.text);
	publication->database_retry_at =
		sf_now() + sf_back_off(FIRST_RETRY, publication->database_failures++, (double)config->recheck_interval);
	/* Another job goes first, in case the fault lies with this one. */
	record->due_at = publication->database_retry_at;
	if (sf_now() > record->changed_at + GIVE_UP_SECONDS)
		record->unsent = record->written = false;
}

void sf_verdicts_send(struct sf_publication *publication, const struct sf_config *config)
{
	struct sf_verdict_record *due = most_overdue(publication);
	size_t kept = 0;

	if (due && sf_now() >= publication->database_retry_at)
		send_one(publication, due, config);
	SF_EACH(record, publication->verdicts)
		if (record->source_is_here || record->unsent || record->written)
			publication->verdicts.at[kept++] = *record;
	publication->verdicts.n = kept;
}

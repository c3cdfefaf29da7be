#include "lib/publish/node_comment.h"

#include "lib/base/log.h"
#include "lib/slurm/comments.h"

#define CALL_SECONDS 12.0
#define FIRST_RETRY 4
/* Changes to a comment that stands leave this much of the ration for clearing it. */
#define KEPT_FOR_CLEARING 8

static void add_all(const struct sf_notices *hangs, bool with_ids, struct sf_buf *text)
{
	SF_EACH(hang, *hangs) {
		struct sf_notice shown = *hang;

		shown.jobs = with_ids ? shown.jobs : NULL;
		sf_notice_add(&shown, text);
	}
}

static void compose(const struct sf_notices *hangs, bool private_jobs, struct sf_buf *text)
{
	add_all(hangs, !private_jobs, text);
	if (text->length >= SF_COMMENT_BYTES) {
		text->length = 0;
		add_all(hangs, false, text);
	}
}

static int64_t hash_of(const struct sf_notices *hangs)
{
	SF_FREE struct sf_buf text = { 0 };

	add_all(hangs, true, &text);
	return (int64_t)(sf_hash(sf_buf_text(&text), text.length) >> 1);
}

static bool is_outdated(const struct sf_comment_record *record, const struct sf_notices *hangs, bool may_publish)
{
	switch (record->holder) {
	case SF_COMMENT_UNKNOWN:
		return may_publish;
	case SF_COMMENT_NOT_OURS:
		return hangs->n;
	case SF_COMMENT_OURS:
		return record->hash != hash_of(hangs);
	default:
		return record->holder == SF_COMMENT_SENT;
	}
}

/* Jobs run into a dead server one by one, so changes are gathered for a while. */
static bool may_call(const struct sf_comment_record *record, const struct sf_notices *hangs,
		     const struct sf_config *config)
{
	const bool is_change = hangs->n && record->holder == SF_COMMENT_OURS;

	return sf_now() >= record->retry_at &&
	       (!is_change || sf_now() >= record->written_at + (double)config->finding_hold / 2) &&
	       sf_ration_allows(&record->ration, 2, hangs->n ? KEPT_FOR_CLEARING : 0, sf_now(),
				(double)config->recheck_interval);
}

/* The record is saved first, so that a crash forgets neither the call nor a comment that it may leave. */
static struct sf_slurm begin_call(struct sf_publication *publication, const struct sf_config *config)
{
	sf_ration_spend(&publication->comment.ration, sf_now(), (double)config->recheck_interval);
	sf_publication_save(publication);
	return (struct sf_slurm){ config, publication->node, sf_now() + CALL_SECONDS };
}

static int bring_up_to_date(struct sf_publication *publication, const struct sf_notices *hangs,
			    const struct sf_config *config, struct sf_err *err)
{
	struct sf_comment_record *record = &publication->comment;
	struct sf_slurm slurm = begin_call(publication, config);
	struct sf_slurm_comment found;
	SF_FREE struct sf_buf wanted = { 0 };

	if (sf_slurm_read_comment(&slurm, &found, err) < 0)
		return -1;
	if (found.no_such_node || found.cut || !sf_comment_is_ours(found.text) ||
	    (record->holder == SF_COMMENT_OURS && !found.text[0])) {
		record->holder = SF_COMMENT_YIELDED;
		return 0;
	}
	compose(hangs, found.private_jobs, &wanted);
	if (wanted.failed)
		return sf_fail(err, "no memory for the node's comment");
	if (strcmp(found.text, sf_buf_text(&wanted)) != 0) {
		record->holder = SF_COMMENT_SENT;
		slurm = begin_call(publication, config);
		if (sf_slurm_write_comment(&slurm, sf_buf_text(&wanted), err) < 0)
			return -1;
	}
	record->holder = hangs->n ? SF_COMMENT_OURS : SF_COMMENT_NOT_OURS;
	record->hash = hash_of(hangs);
	record->written_at = sf_now();
	return 0;
}

bool sf_node_comment_keep(struct sf_publication *publication, const struct sf_notices *hangs,
			  const struct sf_config *config)
{
	struct sf_comment_record *record = &publication->comment;
	const bool may_publish = sf_config_may_publish(config);
	struct sf_err err;

	/* A comment from before publishing was turned off is still cleared. */
	hangs = may_publish ? hangs : &(const struct sf_notices){ 0 };
	if (record->ration.earned_at == 0)
		record->ration.earned_at = sf_now();
	if (is_outdated(record, hangs, may_publish) && may_call(record, hangs, config)) {
		if (bring_up_to_date(publication, hangs, config, &err) == 0) {
			record->failures = 0;
		} else {
			/* After a boot, slurmd itself complains of a slurmctld that is away. */
			if (!record->failures && (hangs->n || record->holder != SF_COMMENT_UNKNOWN))
				sf_log(LOG_ERR, "node %s: %s; will try again", publication->node, err.text);
			record->retry_at = sf_now() + sf_back_off(FIRST_RETRY, record->failures++,
								  (double)config->recheck_interval);
		}
	}
	/* The next hang starts afresh. */
	if (!hangs->n && (record->holder == SF_COMMENT_NOT_OURS || record->holder == SF_COMMENT_YIELDED))
		*record = (struct sf_comment_record){ .holder = SF_COMMENT_NOT_OURS };
	return is_outdated(record, hangs, may_publish);
}

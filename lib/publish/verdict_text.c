#include "lib/publish/verdict_text.h"

#include "lib/causes/cause.h"

#define MOST_NOTICES 64
/* Each node sees a hang begin and end at its own time. A difference within both of these is not worth a write. */
#define NEAR_SECONDS 60
#define NEAR_SHARE 10

static bool lasts(const struct sf_notice *notice)
{
	return notice->seconds == SF_NOTICE_LASTS;
}

static int64_t end_of(const struct sf_notice *notice)
{
	return lasts(notice) ? INT64_MAX : notice->since + notice->seconds;
}

/* A job loses no more time once it has ended. Returns whether that has closed the notice. */
static bool end_with_job(struct sf_notice *notice, int64_t ended)
{
	const bool lasted = lasts(notice);

	if (!ended || notice->unkillable || end_of(notice) <= ended)
		return false;
	notice->seconds = SF_MAX(ended - notice->since, 0);
	return lasted;
}

/* A run is killed only once. A hang may be seen under two names, as when Lustre's target becomes known. */
static bool is_same_trouble(const struct sf_notice *old, const struct sf_notice *news)
{
	const bool same_mount = !old->unkillable && !news->unkillable && strcmp(old->cause, news->cause) == 0 &&
				strcmp(old->place.mount, news->place.mount) == 0;

	if (old->unkillable && news->unkillable)
		return true;
	return (sf_notice_is_like(old, news) || same_mount) && news->since <= end_of(old) &&
	       old->since <= end_of(news) && (!old->recovered || news->since < old->recovered);
}

static bool take_place(struct sf_notice *old, const struct sf_notice *news)
{
	const bool names_cause = strcmp(old->cause, sf_cause_other.name) == 0 && strcmp(news->cause, old->cause) != 0;
	const bool names_server = !old->place.server[0] && news->place.server[0] && !strcmp(old->cause, news->cause);
	const bool names_fault =
		strcmp(sf_notice_fault(old), "unknown") == 0 && strcmp(sf_notice_fault(news), "unknown") != 0;

	if (names_cause || names_fault)
		memcpy(old->fault, news->fault, sizeof(old->fault));
	if (!names_cause && !names_server)
		return names_fault;
	memcpy(old->cause, news->cause, sizeof(old->cause));
	memcpy(old->node, news->node, sizeof(old->node));
	old->place = news->place;
	return true;
}

static bool take_times(struct sf_notice *old, const struct sf_notice *news, bool has_ended)
{
	const int64_t since = SF_MIN(old->since, news->since);
	const int64_t end = lasts(news) ? end_of(old) : lasts(old) ? end_of(news) : SF_MAX(end_of(old), end_of(news));
	/* One node may stop waiting while another goes on. The notice names a node that waits for as long as it is
	 * open. */
	const bool closes =
		lasts(old) && !lasts(news) && (news->recovered || strcmp(old->node, news->node) == 0 || has_ended);
	const bool grows = !lasts(old) && end - since - old->seconds > SF_MAX(NEAR_SECONDS, old->seconds / NEAR_SHARE);

	if (lasts(news) && !lasts(old) && !old->unkillable && !old->recovered && strcmp(old->node, news->node) != 0) {
		old->seconds = SF_NOTICE_LASTS;
		memcpy(old->node, news->node, sizeof(old->node));
		return true;
	}
	if (!closes && !grows && (old->recovered || !news->recovered))
		return false;
	old->since = since;
	old->seconds = end - since;
	old->recovered = news->recovered ? news->recovered : grows ? 0 : old->recovered;
	return true;
}

bool sf_verdict_text_amend(const char *before, int64_t ended, const struct sf_notice *news, struct sf_buf *after)
{
	struct sf_notice own = *news;
	bool changed = false, taken = false;
	size_t notices = 0;

	end_with_job(&own, ended);
	for (struct sf_comment_part part; sf_comment_next(&before, &part);) {
		if (!part.is_notice) {
			sf_buf_add(after, part.text, part.length);
		} else {
			SF_FREE struct sf_buf text = { 0 };

			changed |= end_with_job(&part.notice, ended);
			if (!taken && (taken = is_same_trouble(&part.notice, &own))) {
				changed |= take_place(&part.notice, &own);
				changed |= take_times(&part.notice, &own, ended);
			}
			sf_notice_add(&part.notice, &text);
			sf_buf_add(after, text.data, text.length);
			after->failed |= text.failed;
			notices++;
		}
		if (before && *before)
			sf_buf_printf(after, SF_NOTICE_SEPARATOR);
	}
	/* A wait that began after the job's end has cost the job nothing. */
	if (taken || notices >= MOST_NOTICES || (!own.unkillable && own.seconds == 0))
		return changed;
	sf_notice_add(&own, after);
	return true;
}

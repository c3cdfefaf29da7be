#include "lib/publish/notice.h"

#include "lib/causes/cause.h"

#include <ctype.h>

#define LONGEST_NUMBER 4000000000
/* A job that began to wait this soon after the first is listed without its own time. */
#define TOGETHER_SECONDS 30

static const char *usual_fault(const struct sf_notice *notice)
{
	return sf_cause_fault(sf_cause_named(notice->cause), notice->place.mount[0]);
}

const char *sf_notice_fault(const struct sf_notice *notice)
{
	return notice->fault[0] ? notice->fault : usual_fault(notice);
}

void sf_notice_blame(struct sf_notice *notice, enum sf_server_answer answer, bool is_sites)
{
	const bool is_remote = sf_cause_is_remote(sf_cause_named(notice->cause));

	SF_SET(notice->fault, "%s",
	       strcmp(usual_fault(notice), "cluster") != 0      ? "" :
	       !is_sites                                        ? "unknown" :
	       is_remote && answer == SF_SERVER_CLIENT_AT_FAULT ? "node" :
								  "");
}

void sf_notice_add(const struct sf_notice *notice, struct sf_buf *text)
{
	sf_buf_printf(text, "%s" SF_NOTICE_START "%s", text->length ? SF_NOTICE_SEPARATOR : "",
		      notice->unkillable ? "unkillable" : "hung");
	sf_public_place_add(text, " cause=", notice->cause);
	sf_public_place_add(text, " mount=", notice->place.mount);
	sf_public_place_add(text, " server=", notice->place.server);
	if (notice->place.xid)
		sf_buf_printf(text, " xid=%lld", (long long)notice->place.xid);
	sf_public_place_add(text, " node=", notice->node);
	sf_buf_printf(text, " since=%s", sf_utc(notice->since, SF_ISO_DATE).text);
	if (notice->seconds != SF_NOTICE_LASTS)
		sf_buf_printf(text, " seconds=%lld", (long long)notice->seconds);
	if (notice->recovered)
		sf_buf_printf(text, " recovered=%s", sf_utc(notice->recovered, SF_ISO_DATE).text);
	if (notice->node[0] || notice->fault[0])
		sf_public_place_add(text, " fault=", sf_notice_fault(notice));
	if (notice->jobs)
		sf_buf_printf(text, " jobs=%s", notice->jobs);
	else if (notice->job_count)
		sf_buf_printf(text, " job_count=%lld", (long long)notice->job_count);
}

void sf_notice_list_job(struct sf_listed_job job, struct sf_buf *list)
{
	sf_buf_printf(list, "%s%u", list->length ? "," : "", job.id);
	if (job.later > TOGETHER_SECONDS)
		sf_buf_printf(list, "+%lld", (long long)job.later);
}

struct sf_listed_job sf_notice_next_job(const char **rest)
{
	struct sf_listed_job job = { 0 };
	char *end;

	if (!*rest || **rest < '1' || **rest > '9')
		return job;
	job.id = (uint32_t)strtoul(*rest, &end, 10);
	if (*end == '+' && isdigit((unsigned char)end[1]))
		job.later = (uint32_t)strtoul(end + 1, &end, 10);
	*rest = *end == ',' ? end + 1 : NULL;
	return job;
}

enum value_type { NAME, NUMBER, DATE };

#define AT(member) offsetof(struct sf_notice, member), sizeof(((struct sf_notice *)0)->member)

static const struct key {
	const char *name;
	enum value_type type;
	size_t offset, size;
} keys[] = {
	{ "cause=", NAME, AT(cause) },
	{ "mount=", NAME, AT(place.mount) },
	{ "server=", NAME, AT(place.server) },
	{ "xid=", NUMBER, AT(place.xid) },
	{ "node=", NAME, AT(node) },
	{ "since=", DATE, AT(since) },
	{ "seconds=", NUMBER, AT(seconds) },
	{ "recovered=", DATE, AT(recovered) },
	{ "job_count=", NUMBER, AT(job_count) },
	{ "fault=", NAME, AT(fault) },
};

static bool read_jobs(const char *list, size_t length, struct sf_notice *notice)
{
	notice->jobs = list;
	notice->job_count = 0;
	for (const char *rest = list; sf_notice_next_job(&rest).id;)
		notice->job_count++;
	return notice->job_count && strspn(list, "0123456789,+") == length;
}

static bool read_value(const struct key *key, char *value, void *member)
{
	if (key->type == NAME)
		return sf_format(member, key->size, "%s", sf_unescape(value));
	if (key->type == DATE)
		return (*(int64_t *)member = sf_parse_date(value));
	return sf_parse_count(value, LONGEST_NUMBER, member);
}

static bool read_word(const char *start, size_t length, struct sf_notice *notice)
{
	char word[2 * SF_NAME];

	if (sf_starts(start, "jobs="))
		return read_jobs(start + strlen("jobs="), length - strlen("jobs="), notice);
	if (length >= sizeof(word))
		return false;
	SF_SET(word, "%.*s", (int)length, start);
	for (const struct key *key = keys; key < keys + SF_LEN(keys); key++)
		if (sf_starts(word, key->name))
			return read_value(key, word + strlen(key->name), (char *)notice + key->offset);
	return false;
}

static bool read_notice(const char *text, const char *end, struct sf_notice *notice)
{
	*notice = (struct sf_notice){ sf_starts(text, SF_NOTICE_START "unkillable "), .seconds = SF_NOTICE_LASTS };
	if (!notice->unkillable && !sf_starts(text, SF_NOTICE_START "hung "))
		return false;
	for (const char *word = strchr(text + strlen(SF_NOTICE_START), ' ') + 1; word <= end;) {
		size_t length = SF_MIN(strcspn(word, " "), (size_t)(end - word));

		if (!read_word(word, length, notice))
			return false;
		word += length + 1;
	}
	return notice->cause[0] && notice->since;
}

bool sf_comment_next(const char **rest, struct sf_comment_part *part)
{
	if (!*rest || !**rest)
		return false;

	const char *separator = strstr(*rest, SF_NOTICE_SEPARATOR);
	const char *next = separator ? separator + strlen(SF_NOTICE_SEPARATOR) : NULL;

	part->text = *rest;
	/* A separator at the very end is someone's text, and is kept with the last part. */
	part->length = next && *next ? (size_t)(separator - *rest) : strlen(*rest);
	part->is_notice = read_notice(part->text, part->text + part->length, &part->notice);
	*rest = next;
	return true;
}

bool sf_comment_is_ours(const char *text)
{
	for (struct sf_comment_part part; sf_comment_next(&text, &part);)
		if (!part.is_notice)
			return false;
	return true;
}

bool sf_notice_is_like(const struct sf_notice *one, const struct sf_notice *other)
{
	return one->unkillable == other->unkillable && strcmp(one->cause, other->cause) == 0 &&
	       strcmp(sf_public_place_name(&one->place).text, sf_public_place_name(&other->place).text) == 0;
}

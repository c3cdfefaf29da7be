/* From a node's reason back to its parts. */
#include "lib/fence/reason.h"

#include <ctype.h>
#include <time.h>

#define WORD_ENDS " ;"

static void read_jobs(const char *list, struct sf_reason_parts *parts)
{
	for (char *end; list && *list >= '1' && *list <= '9' && parts->job_count < SF_LEN(parts->jobs);
	     list = *end == ',' ? end + 1 : NULL)
		parts->jobs[parts->job_count++] = (uint32_t)strtoul(list, &end, 10);
}

/* Up to 0.3.0, a mount's name can hold spaces, so it runs to the next key. slurmdbd keeps those reasons. */
static void read_place(const char *text, struct sf_public_place *place)
{
	static const char *const keys[] = { " server=", " cause=",  " xid=",    " jobs=",
					    " since=",  " resume=", " reboot=", " report=" };
	const char *mount = strstr(text, " on /");
	char word[SF_NAME];

	mount = mount ? mount + strlen(" on ") : "";

	size_t length = strlen(mount);

	for (size_t i = 0; i < SF_LEN(keys); i++) {
		const char *end = strstr(mount, keys[i]);

		length = end ? SF_MIN(length, (size_t)(end - mount)) : length;
	}
	SF_SET(place->mount, "%.*s", (int)length, mount);
	sf_unescape(place->mount);
	SF_COPY_AFTER(place->server, text, " server=", WORD_ENDS);
	*strchrnul(sf_unescape(place->server), ' ') = '\0';
	SF_COPY_AFTER(word, text, " xid=", WORD_ENDS);
	if (!sf_parse_count(word, INT32_MAX, &place->xid))
		place->xid = 0;
}

/* A tag that several causes share stands for all of them, if the reason does not say which it is. */
static void read_cause(const char *text, const char *tag, struct sf_reason_parts *parts)
{
	const struct sf_cause *tagged = sf_cause_tagged(tag);
	char name[sizeof(parts->cause)];

	SF_COPY_AFTER(name, text, parts->cleared ? "; cause was " : " cause=", WORD_ENDS);
	SF_SET(parts->cause, "%s",
	       name[0]                     ? sf_cause_named(name)->name :
	       sf_cause_shares_tag(tagged) ? tag :
					     tagged->name);
	for (char *letter = parts->cause; *letter; letter++)
		*letter = (char)tolower(*letter);
}

static void read_ours(const char *rest, struct sf_reason_parts *parts)
{
	char text[SF_REASON_SIZE], word[SF_REASON_SIZE], *earlier;
	struct tm date = { 0 };

	SF_SET(text, "%s", rest);
	sf_plain(text);
	if ((earlier = strstr(text, "; was: ")))
		*earlier = '\0';
	SF_COPY_AFTER(word, text, ":", WORD_ENDS);
	parts->cleared = strcmp(word, "OK") == 0;
	parts->resume_refused = strstr(text, SF_REASON_REFUSED);
	parts->reboot_failed |= strstr(text, SF_REASON_NO_REBOOT) != NULL;
	read_cause(text, word, parts);
	read_place(text, &parts->place);
	SF_COPY_AFTER(word, text, " since=", WORD_ENDS);
	parts->hung_since = sf_parse_date(word);
	SF_COPY_AFTER(word, text, parts->kind == SF_REASON_KIND_HUNG ? " jobs=" : " job=", WORD_ENDS);
	read_jobs(word, parts);
	SF_COPY_AFTER(parts->report, text, " report=", WORD_ENDS);

	const char *job = strptime(parts->report, "%Y%m%dT%H%M%S-", &date);

	parts->opened = job ? timegm(&date) : 0;
	if (!parts->job_count)
		read_jobs(job, parts);
}

void sf_reason_parse(const char *reason, struct sf_reason_parts *parts)
{
	const char *job = strstr(reason, "(JobId=");

	memset(parts, 0, offsetof(struct sf_reason_parts, jobs));
	parts->reboot_failed = sf_reason_has_timed_out(reason);
	if (sf_starts(reason, SF_REASON_STUCK ":") || sf_starts(reason, SF_REASON_HUNG ":")) {
		parts->kind = sf_starts(reason, SF_REASON_HUNG) ? SF_REASON_KIND_HUNG : SF_REASON_KIND_STUCK;
		read_ours(strchr(reason, ':'), parts);
	} else if (sf_starts(reason, SF_REASON_STUCK)) {
		parts->kind = SF_REASON_KIND_BARE;
		read_jobs(job ? job + strlen("(JobId=") : NULL, parts);
	}
}

/* From a node's reason back to its parts. */
#include "lib/fence/reason.h"

#include <time.h>

/* Copies the word that follows key. */
static void copy_word(const char *text, const char *key, char *word, size_t size)
{
	const char *at = strstr(text, key);

	at = at ? at + strlen(key) : "";
	sf_format(word, size, "%.*s", (int)strcspn(at, " ;"), at);
}

static void read_jobs(const char *list, struct sf_reason_parts *parts)
{
	for (char *end; list && *list >= '1' && *list <= '9' && parts->job_count < SF_LEN(parts->jobs);
	     list = *end == ',' ? end + 1 : NULL)
		parts->jobs[parts->job_count++] = (uint32_t)strtoul(list, &end, 10);
}

/* A mount's name can hold spaces, so it runs to the next key. */
static void read_mount(const char *text, struct sf_reason_parts *parts)
{
	static const char *const keys[] = { " server=", " cause=", " xid=", " jobs=", " reboot=", " report=" };
	const char *at = strstr(text, " on /");

	SF_SET(parts->mount, "%s", at ? at + strlen(" on ") : "");
	for (size_t i = 0; i < SF_LEN(keys); i++) {
		char *end = at ? strstr(at, keys[i]) : NULL;

		if (end && (size_t)(end - at) - strlen(" on ") < strlen(parts->mount))
			parts->mount[(size_t)(end - at) - strlen(" on ")] = '\0';
	}
}

static void read_cause(const char *text, const char *tag, struct sf_reason_parts *parts)
{
	char name[sizeof(parts->cause)];

	copy_word(text, parts->cleared ? "; cause was " : " cause=", name, sizeof(name));
	SF_SET(parts->cause, "%s", sf_cause_named(name)->name);
	SF_EACH_CAUSE(cause)
		if (!name[0] && strcmp(cause->tag, tag) == 0)
			SF_SET(parts->cause, "%s", sf_cause_shares_tag(cause) ? "gpu" : cause->name);
}

static void read_ours(const char *rest, struct sf_reason_parts *parts)
{
	char text[SF_REASON_SIZE], word[SF_REASON_SIZE], *earlier;
	struct tm date = { 0 };

	SF_SET(text, "%s", rest);
	sf_plain(text);
	if ((earlier = strstr(text, "; was: ")))
		*earlier = '\0';
	copy_word(text, ":", word, sizeof(word));
	parts->cleared = strcmp(word, "OK") == 0;
	parts->resume_refused = strstr(text, SF_REASON_REFUSED);
	parts->reboot_failed |= strstr(text, SF_REASON_NO_REBOOT) != NULL;
	read_cause(text, word, parts);
	read_mount(text, parts);
	copy_word(text, " server=", parts->server, sizeof(parts->server));
	copy_word(text, " xid=", word, sizeof(word));
	if (!sf_parse_count(word, INT32_MAX, &parts->xid))
		parts->xid = 0;
	copy_word(text, parts->kind == SF_REASON_KIND_HUNG ? " jobs=" : " job=", word, sizeof(word));
	read_jobs(word, parts);
	copy_word(text, " report=", parts->report, sizeof(parts->report));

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

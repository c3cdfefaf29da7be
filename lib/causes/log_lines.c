#include "lib/causes/log_lines.h"

#include "lib/causes/block.h"

#include <ctype.h>

#define MOST_LINES 5
#define OLDEST (6 * 3600.0)

static const char about_node[] = "blocked for more than|soft lockup|hard LOCKUP|Out of memory: |out of memory: ";
/* What these have broken stays broken. */
static const char lasting[] = "BUG: |Oops: |general protection|Hardware Error";

struct subject {
	const struct sf_cause *cause;
	const char *server, *devices;
	double began;
};

static bool names_one_of(const char *line, const char *names)
{
	for (size_t length; (length = strcspn(names, " ")); names += length + 1)
		for (const char *at = line; (at = memmem(at, strlen(at), names, length)); at++)
			if ((at == line || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length]))
				return true;
	return false;
}

static bool bears_on(const struct subject *subject, const char *line)
{
	bool recent = strtod(line + 1, NULL) >= subject->began;
	const char *before_server = subject->cause->log_before_server;
	const char *server = before_server ? strstr(line, before_server) : NULL;

	if (sf_mentions(line, "+0x|Modules linked"))
		return false;
	if (sf_mentions(line, about_node))
		return recent;
	SF_EACH_CAUSE(cause)
		if (sf_mentions(line, cause->lasting_log_words))
			return true;
	if (sf_mentions(line, lasting))
		return true;
	if (!sf_mentions(line, subject->cause->log_words))
		return false;
	if (server && subject->server[0])
		return sf_starts(server += strlen(before_server), subject->server) &&
		       server[strlen(subject->server)] == ' ';
	if (subject->devices[0])
		return names_one_of(line, subject->devices);
	return recent || !subject->cause->logs_any_disk;
}

static bool is_kept(const struct sf_lines *kept, const char *line)
{
	SF_EACH(other, *kept)
		if (strcmp(strchrnul(other->text, ']'), strchrnul(line, ']')) == 0)
			return true;
	return false;
}

void sf_log_lines_choose(const char *log, const struct sf_cause *cause, const struct sf_where *where, double began,
			 struct sf_lines *lines)
{
	SF_FREE struct sf_lines kept = { 0 };
	SF_FREE struct sf_buf devices = { 0 };
	char text[201];

	if (where->device[0] && where->number[0])
		sf_block_names(where->number, &devices);

	const struct subject subject = { cause, where->server, sf_buf_text(&devices), began };

	/* From the end, so that of a message that repeats we keep the latest. */
	for (const char *end = log + strlen(log), *line; end > log && kept.n < MOST_LINES; end = line) {
		line = memrchr(log, '\n', (size_t)(end - 1 - log));
		line = line ? line + 1 : log;

		size_t length = SF_MIN(strcspn(line, "\n"), sizeof(text) - 1);

		memcpy(text, line, length);
		text[length] = '\0';
		if (text[0] != '[' || !bears_on(&subject, text) || is_kept(&kept, text))
			continue;
		if (sf_now() - strtod(text + 1, NULL) > OLDEST)
			break;
		sf_lines_add(&kept, "%s", text);
	}
	while (kept.n)
		sf_lines_add(lines, "%s", kept.at[--kept.n].text);
}

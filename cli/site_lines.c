#include "cli/site_lines.h"

#include <strings.h>

/* Copies the next word, and returns what follows it. */
static const char *take_word(const char *at, char *word, size_t size)
{
	at += strspn(at, " \t\r");

	size_t length = strcspn(at, " \t\r");

	sf_format(word, size, "%.*s", (int)SF_MIN(length, size), at);
	return at + length;
}

enum sf_line_kind sf_plugstack_line(char *line, char name[SF_PATH])
{
	static const char *const kinds[] = {
		[SF_LINE_INCLUDE] = "include", [SF_LINE_OPTIONAL] = "optional", [SF_LINE_REQUIRED] = "required"
	};
	char word[16];

	*strchrnul(line, '#') = '\0';
	take_word(take_word(line, word, sizeof(word)), name, SF_PATH);
	for (enum sf_line_kind kind = SF_LINE_INCLUDE; *name && kind <= SF_LINE_REQUIRED; kind++)
		if (strcmp(word, kinds[kind]) == 0)
			return kind;
	return SF_LINE_OTHER;
}

bool sf_pam_line_includes(char *line, char name[SF_NAME])
{
	char word[16];

	*strchrnul(line, '#') = '\0';

	const char *rest = take_word(line, word, sizeof(word));

	if (strcasecmp(word, "@include") != 0) {
		rest = take_word(rest, word, sizeof(word));
		if (strcasecmp(word, "include") != 0 && strcasecmp(word, "substack") != 0)
			return false;
	}
	take_word(rest, name, SF_NAME);
	return *name;
}

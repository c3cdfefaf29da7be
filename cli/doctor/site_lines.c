#include "cli/doctor/site_lines.h"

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

void sf_pam_line(char *line, struct sf_pam_line *parts)
{
	char control[16];

	*parts = (struct sf_pam_line){ 0 };
	*strchrnul(line, '#') = '\0';
	line += strspn(line, " \t-");

	const char *rest = take_word(line, parts->type, sizeof(parts->type));

	if (strcasecmp(parts->type, "@include") == 0) {
		parts->type[0] = '\0';
		parts->includes = true;
	} else if (rest[strspn(rest, " \t")] == '[') {
		for (; *rest && *rest != ']'; rest++)
			if (*rest == '=')
				parts->jump = SF_MAX(parts->jump, strtol(rest + 1, NULL, 10));
		rest += *rest == ']';
	} else {
		rest = take_word(rest, control, sizeof(control));
		parts->includes = strcasecmp(control, "include") == 0 || strcasecmp(control, "substack") == 0;
	}
	take_word(rest, parts->name, sizeof(parts->name));
}

#include "lib/config/config_text.h"

#include <ctype.h>
#include <strings.h>

static void from_utf16(const unsigned char *bytes, size_t length, bool big_endian, struct sf_buf *out)
{
	for (size_t i = 0; i + 1 < length; i += 2) {
		unsigned code = (unsigned)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
		const char two[] = { (char)(0xc0 | code >> 6), (char)(0x80 | (code & 0x3f)) };
		const char three[] = { (char)(0xe0 | code >> 12), (char)(0x80 | (code >> 6 & 0x3f)), two[1] };

		if (code < 0x80)
			sf_buf_add(out, &(char){ (char)code }, 1);
		else
			sf_buf_add(out, code < 0x800 ? two : three, code < 0x800 ? 2 : 3);
	}
}

void sf_config_normalise(const char *bytes, size_t length, struct sf_buf *out)
{
	static const struct {
		const char *from, *to;
	} forms[] = {
		{ "\r\n", "\n" },         { "\r", "\n" },           { "\t", " " },
		{ "\xef\xbb\xbf", "" },   { "\xe2\x80\x8b", "" },   { "\xc2\xa0", " " },
		{ "\xe2\x80\x9c", "\"" }, { "\xe2\x80\x9d", "\"" }, { "\xe2\x80\x98", "'" },
		{ "\xe2\x80\x99", "'" },  { "\x1a", "" },
	};
	SF_FREE struct sf_buf decoded = { 0 };

	if (length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
		from_utf16((const unsigned char *)bytes, length, bytes[0] == '\xfe', &decoded);
		bytes = sf_buf_text(&decoded);
		length = decoded.length;
	}
	for (size_t at = 0; at < length;) {
		size_t i = 0, size = 0;

		for (; i < SF_LEN(forms); i++) {
			size = strlen(forms[i].from);
			if (size <= length - at && memcmp(bytes + at, forms[i].from, size) == 0)
				break;
		}
		if (i < SF_LEN(forms))
			sf_buf_add(out, forms[i].to, strlen(forms[i].to));
		else
			sf_buf_add(out, bytes[at] ? bytes + at : "\x01", 1);
		at += i < SF_LEN(forms) ? size : 1;
	}
}

/* Where the line's comment begins, or else where it ends. A quote counts only at the start of a value. */
static char *end_of_settings(char *at)
{
	for (char before = ' '; *at && *at != '\n' && *at != '#'; at++) {
		char *close = (*at == '"' || *at == '\'') && before != 'x' ?
				      strpbrk(at + 1, (const char[]){ *at, '\n', '\0' }) :
				      NULL;

		at = close && *close != '\n' ? close : at;
		before = *at == '=' || *at == ' ' ? ' ' : 'x';
	}
	return at;
}

char *sf_config_next_line(char **rest, int *line_count)
{
	char *line = *rest;

	for (char *part = line; part; part = *rest) {
		char *end = end_of_settings(part), *newline = strchr(end, '\n'), *last = end;

		++*line_count;
		*rest = newline ? newline + 1 : NULL;
		while (last > part && last[-1] == ' ')
			last--;
		if (last == part || last[-1] != '\\' || !newline) {
			*end = '\0';
			break;
		}
		memset(last - 1, ' ', (size_t)(newline - last) + 2);
	}
	return line;
}

static const char *skip_spaces(const char *at)
{
	return at + strspn(at, " ");
}

static bool starts_setting(const char *at)
{
	return isalpha((unsigned char)*at) && *skip_spaces(at + strcspn(at, " =")) == '=';
}

/* A bare value runs to the next setting, so that "5 m" and "4 096" are judged whole. */
static const char *bare_value_end(const char *at, bool spaced)
{
	const char *end = at;

	for (; *at && strcmp(at, "\\") != 0 && !(spaced && starts_setting(at)); spaced = true) {
		end = at + strcspn(at, " ");
		at = skip_spaces(end);
	}
	return end;
}

enum sf_tristate sf_config_next_setting(const char **rest, struct sf_setting *setting, struct sf_err *err)
{
	const char *at = *rest + strspn(*rest, " ,;\\");
	size_t length = strcspn(at, " =");

	setting->value = NULL;
	if (!*at)
		return SF_NO;
	SF_SET(setting->name, "%.*s", (int)length, at);
	at = skip_spaces(at + length);
	if (*at != '=') {
		*rest = bare_value_end(at, true);
		sf_fail(err, "expected Key=Value, but \"%.40s\" has no \"=\" after it", setting->name);
		return SF_UNKNOWN;
	}

	const char *start = skip_spaces(at + 1);
	bool quoted = *start == '"' || *start == '\'';
	const char *end = quoted ? strchr(start + 1, *start) : bare_value_end(start, start != at + 1);

	*rest = end ? end + quoted : "";
	if (!end) {
		sf_fail(err, "the value of %.40s has no closing quote", setting->name);
		return SF_UNKNOWN;
	}
	start = skip_spaces(start + quoted);
	while (end > start && (end[-1] == ' ' || (!quoted && (end[-1] == ',' || end[-1] == ';'))))
		end--;
	setting->value = strndup(start, (size_t)SF_MAX(end - start, 0));
	if (!setting->value)
		sf_fail(err, "no memory for the value of %.40s", setting->name);
	else if (!quoted && setting->value[0] == '/' && strchr(setting->value, ' '))
		sf_fail(err, "%.40s takes one path and no arguments; put a path with spaces in quotes", setting->name);
	else
		return SF_YES;
	return SF_UNKNOWN;
}

bool sf_config_is_include(const char *line, char path[SF_PATH])
{
	const char *word = skip_spaces(line);

	if (strncasecmp(word, "include", strlen("include")) != 0 || !strchr(" =", word[strlen("include")]))
		return false;

	const char *start = word + strlen("include") + strspn(word + strlen("include"), " ="),
		   *end = start + strlen(start);

	while (end > start && end[-1] == ' ')
		end--;

	bool quoted = end - start >= 2 && (*start == '"' || *start == '\'') && end[-1] == *start;

	sf_format(path, SF_PATH, "%.*s", (int)(end - start) - 2 * quoted, start + quoted);
	return true;
}

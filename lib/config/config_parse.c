/* From a file as people type it to keys and values. */
#include "lib/config/config.h"

#include "lib/base/file.h"
#include "lib/base/log.h"

#include <ctype.h>
#include <errno.h>

#define MAX_COMPLAINTS 50

struct parser {
	struct sf_config *config;
	const char *origin;
	enum sf_source source;
	sf_config_complaint *complain;
	int line;
};

void sf_config_log_complaint(const char *text)
{
	sf_log(LOG_ERR, "%s; that setting is ignored", text);
}

static void report(const struct parser *parser, const char *cause)
{
	char text[SF_PATH + sizeof(struct sf_err)];

	if (!parser->origin)
		SF_SET(text, "%s", cause);
	else if (parser->source == SF_FROM_FILE)
		SF_SET(text, "%s:%d: %s", parser->origin, parser->line, cause);
	else
		SF_SET(text, "%s: %s", parser->origin, cause);
	if (++parser->config->problems <= MAX_COMPLAINTS && parser->complain)
		parser->complain(sf_plain(text));
}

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

/* Undoes what editors and web pages do to plain text. */
static void normalise(const char *bytes, size_t length, struct sf_buf *out)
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

static const char *skip_spaces(const char *at)
{
	return at + strspn(at, " ");
}

static bool starts_setting(const char *at)
{
	return isalpha((unsigned char)*at) && *skip_spaces(at + strcspn(at, " =#")) == '=';
}

/* A bare value runs to the next setting or comment, so that "5 m" and "4 096" are judged whole. */
static const char *bare_value_end(const char *at, bool spaced)
{
	const char *end = at;

	for (; *at && *at != '#' && strcmp(at, "\\") != 0 && !(spaced && starts_setting(at)); spaced = true) {
		end = at + strcspn(at, " #");
		at = skip_spaces(end);
	}
	return end;
}

/* Applies the setting at the start of the text, and returns what follows it. */
static const char *parse_setting(struct parser *parser, const char *at)
{
	char name[64], value[SF_PATH];
	size_t length = strcspn(at, " =#");
	struct sf_err err;

	SF_SET(name, "%.*s", (int)length, at);
	at = skip_spaces(at + length);
	if (*at != '=') {
		sf_fail(&err, "expected Key=Value, but \"%.40s\" has no \"=\" after it", name);
		report(parser, err.text);
		return bare_value_end(at, true);
	}

	const char *start = skip_spaces(at + 1), *end;
	bool quoted = *start == '"' || *start == '\'';

	end = quoted ? strchr(start + 1, *start) : bare_value_end(start, start != at + 1);
	if (!end) {
		sf_fail(&err, "the value of %.40s has no closing quote", name);
		report(parser, err.text);
		return "";
	}
	at = end + quoted;
	start = skip_spaces(start + quoted);
	while (end > start && (end[-1] == ' ' || (!quoted && (end[-1] == ',' || end[-1] == ';'))))
		end--;
	SF_SET(value, "%.*s", (int)SF_MAX(end - start, 0), start);
	if (!quoted && value[0] == '/' && strchr(value, ' ')) {
		sf_fail(&err, "%.40s takes one path and no arguments; put a path with spaces in quotes", name);
		report(parser, err.text);
	} else if (sf_config_set(parser->config, name, value, parser->source, &err) < 0) {
		report(parser, err.text);
	}
	return at;
}

void sf_config_parse(struct sf_config *config, const char *bytes, size_t length, const char *origin,
		     enum sf_source source, sf_config_complaint *complain)
{
	struct parser parser = { config, origin, source, complain, 0 };
	SF_FREE struct sf_buf text = { 0 };

	normalise(bytes, length, &text);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		parser.line++;
		for (const char *at = line; at += strspn(at, " ,;\\"), *at && *at != '#';)
			at = parse_setting(&parser, at);
	}
}

void sf_config_read(struct sf_config *config, const char *path, bool required, sf_config_complaint *complain)
{
	SF_FREE struct sf_buf text = { 0 };
	struct sf_err err;

	if (sf_file_load(path, NULL, SF_CONFIG_BYTES, &text, &err) == 0) {
		sf_config_parse(config, text.data, text.length, path, SF_FROM_FILE, complain);
	} else if (required || errno != ENOENT) {
		config->unreadable = true;
		report(&(struct parser){ .config = config, .complain = complain }, err.text);
	}
}

void sf_config_read_published(struct sf_config *config, sf_config_complaint *complain)
{
	SF_FREE struct sf_buf text = { 0 };

	if (sf_file_load(sf_roots.run, "plugstack", SF_CONFIG_BYTES, &text, NULL) == 0)
		sf_config_parse(config, text.data, text.length, "plugstack.conf", SF_FROM_PLUGSTACK, complain);
}

void sf_config_load(struct sf_config *config, sf_config_complaint *complain)
{
	sf_config_defaults(config);
	sf_config_read(config, sf_roots.config, false, complain);
	sf_config_read_published(config, complain);
}

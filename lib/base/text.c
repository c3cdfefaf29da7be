#include "lib/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <time.h>

#define READ_BYTES ((size_t)1024)

static bool reserve(struct sf_buf *buf, size_t extra)
{
	if (buf->failed)
		return false;
	if (buf->length + extra < buf->room)
		return true;

	size_t room = SF_MAX(buf->room * 2, buf->length + extra + 64);
	char *data = realloc(buf->data, room);

	buf->failed = !data;
	if (!data)
		return false;
	buf->data = data;
	buf->room = room;
	return true;
}

void sf_buf_add(struct sf_buf *buf, const char *bytes, size_t length)
{
	if (!reserve(buf, length))
		return;
	memcpy(buf->data + buf->length, bytes, length);
	buf->length += length;
	buf->data[buf->length] = '\0';
}

ssize_t sf_buf_read(struct sf_buf *buf, int fd)
{
	if (!reserve(buf, READ_BYTES))
		return -1;

	ssize_t length = read(fd, buf->data + buf->length, SF_MIN(buf->room - buf->length - 1, 64 * READ_BYTES));

	buf->length += (size_t)SF_MAX(length, 0);
	buf->data[buf->length] = '\0';
	return length;
}

void sf_buf_printf(struct sf_buf *buf, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		buf->failed = true;
		return;
	}
	sf_buf_add(buf, text, (size_t)length);
	free(text);
}

const char *sf_buf_text(const struct sf_buf *buf)
{
	return buf->data ? buf->data : "";
}

struct sf_word sf_count(int64_t n)
{
	struct sf_word word = { 0 };
	char digits[24];
	size_t at = 0;

	SF_SET(digits, "%" PRId64, n);
	for (size_t i = 0, length = strlen(digits); i < length; i++) {
		if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0)
			word.text[at++] = ',';
		word.text[at++] = digits[i];
	}
	return word;
}

struct sf_word sf_counted(int64_t n, const char *thing)
{
	struct sf_word word;
	const char *plural = thing[strlen(thing) - 1] == 's' ? "es" : "s";

	SF_SET(word.text, "%s %s%s", sf_count(n).text, thing, n == 1 ? "" : plural);
	return word;
}

struct sf_word sf_span(double seconds)
{
	struct sf_word word;
	int64_t whole = seconds > 0 && seconds < 1e12 ? (int64_t)(seconds + 0.5) : 0;

	if (whole < 120)
		SF_SET(word.text, "%" PRId64 "s", whole);
	else if (whole < 7200)
		SF_SET(word.text, "%" PRId64 "m", whole / 60);
	else
		SF_SET(word.text, "%" PRId64 "h%02" PRId64 "m", whole / 3600, whole / 60 % 60);
	return word;
}

struct sf_word sf_utc(int64_t epoch, const char *format)
{
	struct sf_word word = { "?" };
	time_t when = (time_t)epoch;
	struct tm parts;

	if (gmtime_r(&when, &parts))
		strftime(word.text, sizeof(word.text), format, &parts);
	return word;
}

void sf_lines_add(struct sf_lines *lines, const char *format, ...)
{
	struct sf_line *line = SF_PUSH(*lines);
	va_list args;

	if (!line)
		return;
	va_start(args, format);
	vsnprintf(line->text, sizeof(line->text), format, args);
	va_end(args);
	sf_plain(line->text);
}

char *sf_plain(char *text)
{
	for (char *at = text; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	return text;
}

/* FNV-1a. */
int64_t sf_parse_date(const char *text)
{
	struct tm date = { 0 };
	const char *rest = strptime(text, SF_ISO_DATE, &date);

	return rest && !*rest ? SF_MAX(timegm(&date), 0) : 0;
}

char *sf_escape(char *word, size_t size, const char *name)
{
	size_t length = 0;

	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		bool plain = *at > ' ' && *at <= '~' && !strchr("%=;|\\'\"", *at);

		if (!sf_format(word + length, size - length, plain ? "%c" : "%%%02X", *at))
			break;
		length += strlen(word + length);
	}
	word[length] = '\0';
	return word;
}

char *sf_unescape(char *word)
{
	char *to = word;

	for (const char *at = word; *at; to++) {
		bool escaped = *at == '%' && strspn(at + 1, "0123456789ABCDEF") >= 2 && !sf_starts(at, "%00");

		*to = (char)(escaped ? strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at);
		at += escaped ? 3 : 1;
	}
	*to = '\0';
	return sf_plain(word);
}

uint64_t sf_hash(const char *bytes, size_t length)
{
	uint64_t hash = 14695981039346656037ULL;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)bytes[i]) * 1099511628211ULL;
	return hash ^ hash >> 32;
}

bool sf_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool sf_parse_count(const char *text, int64_t max, int64_t *value)
{
	int64_t sum = 0;

	if (!*text)
		return false;
	for (; *text; text++) {
		int digit = *text - '0';

		if (digit < 0 || digit > 9 || digit > max || sum > (max - digit) / 10)
			return false;
		sum = sum * 10 + digit;
	}
	*value = sum;
	return true;
}

const char *sf_field(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (*line == *key && strncmp(line, key, length) == 0)
			return line + length + strspn(line + length, " \t");
	}
	return NULL;
}

void sf_copy_after(char *value, size_t size, const char *text, const char *key, const char *ends)
{
	const char *at = strstr(text, key);

	at = at ? at + strlen(key) : "";
	sf_format(value, size, "%.*s", (int)strcspn(at, ends), at);
}

int64_t sf_field_number(const char *text, const char *key)
{
	const char *value = sf_field(text, key);

	return value && isdigit((unsigned char)*value) ? strtoll(value, NULL, 10) : -1;
}

int64_t sf_range_size(const char *list)
{
	int64_t size = 0;

	for (;;) {
		char *end;

		if (!isdigit((unsigned char)*list))
			return -1;

		int64_t first = strtoll(list, &end, 10), last = first;

		if (*end == '-' && isdigit((unsigned char)end[1]))
			last = strtoll(end + 1, &end, 10);
		if (last < first || last > INT32_MAX)
			return -1;
		size += last - first + 1;
		if (*end != ',')
			return *end == '\0' || *end == '\n' ? size : -1;
		list = end + 1;
	}
}

bool sf_list_has(const char *list, char separator, const char *word)
{
	size_t length = strlen(word);

	for (const char *item = list; item; item = strchr(item, separator)) {
		item += *item == separator;
		if (strncmp(item, word, length) == 0 &&
		    (item[length] == separator || item[length] == '\0' || item[length] == '\n'))
			return true;
	}
	return false;
}

bool sf_matches(const char *list, const char *word)
{
	for (const char *end; list && *word; list = *end ? end + 1 : NULL) {
		bool exception = *list == '!';

		list += exception;
		end = strchrnul(list, ' ');

		size_t length = (size_t)(end - list);
		bool prefix = end[-1] == '*';

		if (*list == *word && strncmp(list, word, length - prefix) == 0 && (prefix || !word[length]))
			return !exception;
	}
	return false;
}

bool sf_mentions(const char *text, const char *phrases)
{
	size_t length = strlen(text);

	for (const char *end; phrases; phrases = *end ? end + 1 : NULL) {
		end = strchrnul(phrases, '|');
		if (memmem(text, length, phrases, (size_t)(end - phrases)))
			return true;
	}
	return false;
}

size_t sf_read_numbers(const char *at, int64_t *numbers, size_t count)
{
	size_t n = 0;

	for (char *end; n < count && *(at += strspn(at, " \t")) >= '0' && *at <= '9'; at = end)
		numbers[n++] = (int64_t)(strtoull(at, &end, 10) & (INT64_MAX >> 16));
	return n;
}

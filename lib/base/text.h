/* Building text, reading numbers out of it, and making other people's text harmless. */
#ifndef SF_TEXT_H
#define SF_TEXT_H

#include "lib/base/util.h"

/* A growing string. Without memory it stops growing and sets failed. SF_FREE releases one. */
struct sf_buf {
	char *data;
	size_t length, room;
	bool failed;
};

void sf_buf_add(struct sf_buf *buf, const char *bytes, size_t length);
/* Appends what one read gives, and returns what read does. */
ssize_t sf_buf_read(struct sf_buf *buf, int fd);
void sf_buf_printf(struct sf_buf *buf, const char *format, ...) SF_PRINTF(2, 3);
/* Never NULL. */
const char *sf_buf_text(const struct sf_buf *buf);

/* A short string by value, for use inside a printf call. */
struct sf_word {
	char text[40];
};

struct sf_word sf_count(int64_t n);                      /* 8,192 */
struct sf_word sf_counted(int64_t n, const char *thing); /* 1 task, 2 processes */
struct sf_word sf_span(double seconds);                  /* 45s, 6m, 2h05m */
struct sf_word sf_utc(int64_t epoch, const char *format);
#define SF_DATE "%Y-%m-%d %H:%M:%S UTC"
#define SF_ISO_DATE "%Y-%m-%dT%H:%M:%SZ"
/* Reads a whole string of that second form. Returns 0 for anything else. */
int64_t sf_parse_date(const char *text);

/* A sentence or two, by value. */
struct sf_line {
	char text[640];
};
struct sf_lines SF_VEC(struct sf_line);

void sf_lines_add(struct sf_lines *lines, const char *format, ...) SF_PRINTF(2, 3);

/* Replaces every byte that is not printable ASCII with '?', in place. */
char *sf_plain(char *text);
/*
 * Makes a name one word that no text around it can be taken for: a space, a quote, one of "%=;|\" or a byte that is not
 * printable becomes %XX. What does not fit is left out.
 */
char *sf_escape(char *word, size_t size, const char *name);
/* Undoes that in place, and gives plain text. */
char *sf_unescape(char *word);

uint64_t sf_hash(const char *bytes, size_t length);
bool sf_starts(const char *text, const char *prefix);
/* Reads a whole string of decimal digits that is at most max. */
bool sf_parse_count(const char *text, int64_t max, int64_t *value);
/* What follows "key" at the start of a line, or NULL. */
const char *sf_field(const char *text, const char *key);
/* The number there, or -1. */
int64_t sf_field_number(const char *text, const char *key);
/* Copies what follows the first key anywhere in text, up to one of the bytes in ends. No key gives "". */
void sf_copy_after(char *value, size_t size, const char *text, const char *key, const char *ends);
#define SF_COPY_AFTER(array, ...) sf_copy_after(array, sizeof(array), __VA_ARGS__)
/* Reads up to count numbers from one line, and returns how many there were. */
size_t sf_read_numbers(const char *at, int64_t *numbers, size_t count);
/* How many numbers a list like "0-3,8" holds, or -1. */
int64_t sf_range_size(const char *list);
/* Whether word is one of the items of a list parted by separator. */
bool sf_list_has(const char *list, char separator, const char *word);
/*
 * Whether the word is in a list of words with spaces between them, which may be NULL. There a word that ends in '*' is
 * a prefix, and one that starts with '!' an exception.
 */
bool sf_matches(const char *list, const char *word);
/* Whether the text holds one of the phrases, which have '|' between them and may be NULL. */
bool sf_mentions(const char *text, const char *phrases);

#endif

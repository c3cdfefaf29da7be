/* From a file as people type it to lines, and from a line to keys and values. */
#ifndef SF_CONFIG_TEXT_H
#define SF_CONFIG_TEXT_H

#include "lib/base/text.h"

/* Undoes what editors and web pages do to plain text. */
void sf_config_normalise(const char *bytes, size_t length, struct sf_buf *out);
/* Cuts the next line off that text, without its comment, and joined with those that backslashes add. NULL at the end.
 */
char *sf_config_next_line(char **rest, int *line_count);

struct sf_setting {
	char name[64];
	char *value;
};

/*
 * Reads the setting at *at, and moves past it. Returns SF_NO at the end of the line, and SF_UNKNOWN with err filled for
 * a malformed one. The name is filled then too. Free the value before the next call.
 */
enum sf_tristate sf_config_next_setting(const char **at, struct sf_setting *setting, struct sf_err *err);
/* Whether the line is "Include PATH", and if so the path. */
bool sf_config_is_include(const char *line, char path[SF_PATH]);

#endif

/* Lines of the site's plugstack.conf and PAM files, as far as doctor needs them. Nothing here reads a file. */
#ifndef SF_SITE_LINES_H
#define SF_SITE_LINES_H

#include "lib/base/util.h"

enum sf_line_kind { SF_LINE_OTHER, SF_LINE_INCLUDE, SF_LINE_OPTIONAL, SF_LINE_REQUIRED };

/* name is the plugin, or the pattern of the files to include. Both of these cut off the line's comment. */
enum sf_line_kind sf_plugstack_line(char *line, char name[SF_PATH]);

struct sf_pam_line {
	char type[16];      /* such as "session"; empty for @include, which takes every type */
	char name[SF_PATH]; /* the module or the included file; empty if the line has neither */
	bool includes;
	long jump; /* the most lines that it can skip */
};

void sf_pam_line(char *line, struct sf_pam_line *parts);

#endif

/* What the unit tests share: a scratch folder that stands for /proc, /sys and /run, and seeded randomness. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "lib/base/text.h"

#include <criterion/criterion.h>

/* For .init and .fini. Points sf_roots into the folder. */
void scratch_begin(void);
void scratch_end(void);
/* The path of a name in the folder. Valid for the next seven calls. */
const char *scratch(const char *name);
/* Writes a file there, and makes its folders. */
void put(const char *name, const char *format, ...) SF_PRINTF(2, 3);
const char *content(const char *name);

unsigned pick(unsigned below);
/* Changes a few bytes, and may cut the text short. */
void mangle(char *text);

#define assert_has(text, part) cr_assert(strstr(text, part), "\"%s\" is not in: %s", part, text)

#endif

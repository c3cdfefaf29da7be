/* What every module uses: errors, scope-exit cleanup, and growing arrays. */
#ifndef SF_UTIL_H
#define SF_UTIL_H

#include "lib/base/clock.h"

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#define SF_FORMAT 1 /* of every JSON document and stored record */
#define SF_PATH 512
#define SF_NAME 128

#define SF_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define SF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SF_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* What a reader of the node answers. "Could not read" is never "not there". */
enum sf_tristate { SF_NO, SF_YES, SF_UNKNOWN };

struct sf_err {
	char text[384];
};

/* Fills err, which may be NULL, and returns -1. Understands %m and keeps errno. */
int sf_fail(struct sf_err *err, const char *format, ...) SF_PRINTF(2, 3);

/* Like snprintf. Returns false if the text was cut. */
bool sf_format(char *out, size_t size, const char *format, ...) SF_PRINTF(3, 4);
#define SF_SET(array, ...) sf_format(array, sizeof(array), __VA_ARGS__)

void sf_cleanup_free(void *pointer);
void sf_cleanup_close(const int *fd);
void sf_cleanup_closedir(DIR **dir);
#define SF_AUTO(function) __attribute__((cleanup(function)))
#define SF_FREE SF_AUTO(sf_cleanup_free)
#define SF_CLOSE SF_AUTO(sf_cleanup_close)
#define SF_CLOSEDIR SF_AUTO(sf_cleanup_closedir)

/* A growing array. SF_FREE releases one, since the pointer comes first. */
#define SF_VEC(type)            \
	{                       \
		type *at;       \
		size_t n, room; \
	}
/* Appends a zeroed item and gives its address, or NULL without memory. */
#define SF_PUSH(vec) (sf_vec_grow(&(vec).at, &(vec).room, (vec).n, sizeof(*(vec).at)) ? &(vec).at[(vec).n++] : NULL)
/* The same, for a caller that wants only to know whether it has worked. SF_LAST is then the item. */
#define SF_GROW(vec) (sf_vec_grow(&(vec).at, &(vec).room, (vec).n, sizeof(*(vec).at)) && ++(vec).n)
#define SF_LAST(vec) ((vec).at[(vec).n - 1])
#define SF_EACH(item, vec) for (__typeof__(*(vec).at) *item = (vec).at; item && item < (vec).at + (vec).n; item++)
#define SF_SORT(vec, compare) ((vec).at ? qsort((vec).at, (vec).n, sizeof(*(vec).at), compare) : (void)0)
#define SF_FIND(vec, key, compare) ((vec).at ? bsearch(key, (vec).at, (vec).n, sizeof(*(vec).at), compare) : NULL)
#define SF_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
bool sf_vec_grow(void *items, size_t *room, size_t used, size_t item_size);

struct sf_pids SF_VEC(pid_t);
void sf_pids_add(struct sf_pids *pids, pid_t pid);
/* Orders anything that starts with a pid_t. */
int sf_pid_order(const void *a, const void *b);

/* Where the kernel's files and ours are. Only tests change it. */
extern struct sf_roots {
	const char *proc, *sys, *run, *config, *libexec;
} sf_roots;

#endif

/* What stepfence knows of launchers and of the libraries through which ranks wait for each other. It reads nothing. */
#ifndef SF_LIBRARIES_H
#define SF_LIBRARIES_H

#include "lib/ranks/rank.h"

struct sf_rank_identity {
	struct sf_world world;
	int64_t number;
	int64_t on_node; /* how many ranks the launcher has started here, or 0 if it does not say */
	int64_t task;    /* the pid of Slurm's task, or 0 */
};

/* From an environment as /proc gives it, with a NUL after its end. Fails if the process has written over it. */
bool sf_rank_identify(const char *environment, size_t length, uint32_t step, struct sf_rank_identity *identity);
/* Whether a process of that name only starts others, and waits for them. */
bool sf_is_launcher(const char *name);

/* Whether a line of /proc/PID/maps, or a file's name, is that of such a library. */
bool sf_is_rank_library(const char *path);
bool sf_is_library_frame(const char *function, const char *file);

enum sf_call_kind {
	SF_CALL_OWN,   /* no part of such a library, or a part that never waits */
	SF_CALL_WAITS, /* returns when the other ranks have done their part */
	SF_CALL_POLLS, /* returns at once, and the program calls it again */
};

/* For the outermost frame of such a library. */
enum sf_call_kind sf_call_kind_of(const char *function);

#endif

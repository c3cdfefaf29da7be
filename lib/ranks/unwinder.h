/*
 * Turning a copied stack into frames. That means parsing the user's programs, so the program stepfence-unwind does it,
 * with the user's rights and with nothing of root's but a socket. Its replies are a user's text.
 */
#ifndef SF_UNWINDER_H
#define SF_UNWINDER_H

#include "lib/kernel/user_stack.h"

#define SF_MOST_USER_FRAMES 160
#define SF_MOST_SKIPPED_FILES 3

/* The first message to the program. Each later one is a struct sf_user_stack, up to the end of the bytes that it uses.
 */
struct sf_unwind_setup {
	uid_t uid;
	struct sf_groups_of_thread groups;
	uint64_t skipped[SF_MOST_SKIPPED_FILES]; /* hashes of the paths that have hung or crashed an earlier run */
};

struct sf_user_frame {
	uint64_t pc;
	char function[96]; /* without arguments and template parameters; or "FILE+0xOFFSET" */
	char file[32];     /* without its folder */
};

enum sf_unwind_news { SF_UNWIND_OPENS, SF_UNWIND_READS, SF_UNWIND_DONE };

/* The program sends one before it works on a file, and one with the frames, up to the last that it uses. */
struct sf_unwound {
	uint32_t news;
	uint32_t n;
	uint64_t path; /* the file's hash */
	struct sf_user_frame at[SF_MOST_USER_FRAMES];
};

/* Starts with only setup filled. */
struct sf_unwinder {
	struct sf_unwind_setup setup;
	bool runs;
	int socket;
	size_t failures;
	struct sf_err trouble; /* the last failure */
};

/* Innermost first. Starts the program when it is needed, and again without a file that it has hung or crashed on. */
bool sf_unwind(struct sf_unwinder *unwinder, const struct sf_user_stack *stack, struct sf_unwound *frames);

#endif

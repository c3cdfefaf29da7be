/* Kernel stacks as text, from /proc/PID/stack or from any log. */
#ifndef SF_STACK_H
#define SF_STACK_H

#include "lib/base/text.h"

struct sf_frame {
	char symbol[128]; /* without .isra.N and the like */
	char module[32];
	bool doubtful; /* marked "?": left on the stack by an earlier call */
};

/* Innermost first. Deeper frames than fit are dropped. */
struct sf_stack {
	size_t n;
	struct sf_frame at[96];
};

/* Finds the first symbol+0xN/0xN in a line, whatever stands before it. Returns where it ends, or NULL. */
const char *sf_frame_parse(const char *line, size_t length, struct sf_frame *frame);
/* Takes "[nfs]", or with a build id "[nfs 5c1b...]", if the text starts with that. */
bool sf_frame_take_module(const char *at, const char *end, struct sf_frame *frame);
void sf_stack_push(struct sf_stack *stack, const struct sf_frame *frame);
void sf_stack_parse(const char *text, struct sf_stack *stack);
/*
 * The frame of a /proc/PID/stack that wchan would name. On aarch64 and ppc64le, __switch_to or a bare address comes
 * before it. wait_woken is passed over too, because sockets, terminals and filesystems all wait there. Returns its
 * line, or NULL.
 */
const char *sf_stack_innermost(const char *text, struct sf_frame *frame);
/* Appends the reliable frames without their offsets, a line each. */
void sf_stack_list(const struct sf_stack *stack, struct sf_buf *frames);

#endif

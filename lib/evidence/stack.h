/* Kernel stacks as text, from /proc/PID/stack or from any log. */
#ifndef SF_STACK_H
#define SF_STACK_H

#include "lib/base/util.h"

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
void sf_stack_push(struct sf_stack *stack, const struct sf_frame *frame);
void sf_stack_parse(const char *text, struct sf_stack *stack);

#endif

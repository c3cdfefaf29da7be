#include "lib/evidence/stack.h"

#include "lib/base/text.h"

#include <ctype.h>

static bool is_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

static const char *skip_hex(const char *at, const char *end)
{
	while (at < end && isxdigit((unsigned char)*at))
		at++;
	return at;
}

/* "[nfs]", or with a build id "[nfs 5c1b...]". */
static void find_module(const char *at, const char *end, struct sf_frame *frame)
{
	while (at < end && *at == ' ')
		at++;
	if (at == end || *at++ != '[')
		return;

	const char *name = at;

	while (at < end && (is_word(*at) || *at == '-'))
		at++;
	if (at > name && !isdigit((unsigned char)*name) && (at == end || *at == ']' || *at == ' '))
		SF_SET(frame->module, "%.*s", (int)(at - name), name);
}

const char *sf_frame_parse(const char *line, size_t length, struct sf_frame *frame)
{
	const char *end = line + length;

	for (const char *plus = line; (plus = memmem(plus, (size_t)(end - plus), "+0x", 3)); plus += 3) {
		const char *slash = skip_hex(plus + 3, end), *start = plus;

		if (slash == plus + 3 || end - slash < 4 || memcmp(slash, "/0x", 3) != 0)
			continue;
		while (start > line && (is_word(start[-1]) || start[-1] == '.' || start[-1] == '$'))
			start--;

		const char *before = start;

		/* ppc64 starts function names with a dot. */
		while (*start == '.')
			start++;
		if (start == plus || isdigit((unsigned char)*start))
			continue;

		const char *stop = start, *after = skip_hex(slash + 3, end);

		while (is_word(*stop))
			stop++;
		while (before > line && before[-1] == ' ')
			before--;
		frame->doubtful =
			(before > line && before[-1] == '?') ||
			memmem(after, (size_t)SF_MIN(end - after, 48), "(unreliable)", strlen("(unreliable)"));
		frame->module[0] = '\0';
		length = SF_MIN((size_t)(stop - start), sizeof(frame->symbol) - 1);
		memcpy(frame->symbol, start, length);
		frame->symbol[length] = '\0';
		find_module(after + (after < end && *after == ')'), end, frame);
		return after;
	}
	return NULL;
}

void sf_stack_push(struct sf_stack *stack, const struct sf_frame *frame)
{
	if (stack->n < SF_LEN(stack->at))
		stack->at[stack->n++] = *frame;
}

void sf_stack_parse(const char *text, struct sf_stack *stack)
{
	struct sf_frame frame;

	stack->n = 0;
	while (*text) {
		size_t length = strcspn(text, "\n");

		if (sf_frame_parse(text, length, &frame))
			sf_stack_push(stack, &frame);
		text += length + (text[length] == '\n');
	}
}

#include "lib/kernel/stack.h"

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

bool sf_frame_take_module(const char *at, const char *end, struct sf_frame *frame)
{
	while (at < end && *at == ' ')
		at++;
	if (at == end || *at++ != '[')
		return false;

	const char *name = at;

	while (at < end && (is_word(*at) || *at == '-'))
		at++;
	return at > name && !isdigit((unsigned char)*name) && (at == end || *at == ']' || *at == ' ') &&
	       SF_SET(frame->module, "%.*s", (int)(at - name), name);
}

const char *sf_frame_parse(const char *line, size_t length, struct sf_frame *frame)
{
	const char *end = line + length;

	for (const char *plus = line; (plus = memchr(plus, '+', (size_t)(end - plus))); plus++) {
		/* Some tools put spaces around the plus. */
		const char *offset = plus + 1 + (end - plus > 1 && plus[1] == ' ');

		if (end - offset < 3 || memcmp(offset, "0x", 2) != 0)
			continue;

		const char *slash = skip_hex(offset + 2, end), *name_end = plus - (plus > line && plus[-1] == ' '),
			   *start = name_end;

		if (slash == offset + 2 || end - slash < 4 || memcmp(slash, "/0x", 3) != 0)
			continue;
		while (start > line && (is_word(start[-1]) || start[-1] == '.' || start[-1] == '$'))
			start--;

		const char *before = start;

		/* ppc64 starts function names with a dot. */
		while (*start == '.')
			start++;
		if (start == name_end || isdigit((unsigned char)*start))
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
		sf_frame_take_module(after + (after < end && *after == ')'), end, frame);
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

void sf_stack_list(const struct sf_stack *stack, struct sf_buf *frames)
{
	sf_buf_add(frames, "", 0);
	for (const struct sf_frame *frame = stack->at; frame < stack->at + stack->n; frame++) {
		if (frame->doubtful)
			continue;
		sf_buf_add(frames, frame->symbol, strlen(frame->symbol));
		if (frame->module[0]) {
			sf_buf_add(frames, " [", 2);
			sf_buf_add(frames, frame->module, strlen(frame->module));
			sf_buf_add(frames, "]", 1);
		}
		sf_buf_add(frames, "\n", 1);
	}
}

const char *sf_stack_innermost(const char *text, struct sf_frame *frame)
{
	for (size_t length; *text; text += length + (text[length] == '\n')) {
		length = strcspn(text, "\n");
		if (sf_frame_parse(text, length, frame) && !sf_matches("__switch_to* wait_woken", frame->symbol))
			return text;
	}
	return NULL;
}

#include "lib/pasted/typed_frames.h"

#include <ctype.h>

#define MOST_WORDS 32
#define DIGITS "0123456789"
#define SYMBOL_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define SHORT_ROW 7
#define CUT_WCHAN 6 /* the width of the column unless one is asked for */

struct words {
	size_t n;
	struct word {
		char text[64];
		size_t offset;
	} at[MOST_WORDS];
};

static void split(const char *line, struct words *words)
{
	words->n = 0;
	for (const char *at = line; words->n < MOST_WORDS && *(at += strspn(at, " ")); at += strcspn(at, " ")) {
		struct word *word = &words->at[words->n++];
		size_t length = SF_MIN(strcspn(at, " "), sizeof(word->text) - 1);

		memcpy(word->text, at, length);
		word->text[length] = '\0';
		word->offset = (size_t)(at - line);
	}
}

static bool is_all(const char *text, const char *bytes)
{
	return *text && !text[strspn(text, bytes)];
}

static bool read_heading(struct sf_typed_frames *typed, const struct words *words)
{
	size_t wchan = MOST_WORDS;
	bool pid = false, state = false;

	for (size_t i = 0; i < words->n; i++) {
		pid |= sf_matches("PID TID LWP SPID COMMAND CMD", words->at[i].text);
		state |= sf_matches("S STAT STATE", words->at[i].text);
		wchan = strstr(words->at[i].text, "WCHAN") ? i : wchan;
	}
	if (!pid || (!state && wchan == MOST_WORDS))
		return false;
	typed->heading = wchan < MOST_WORDS ? SF_PS_WITH_WCHAN : SF_PS_WITHOUT_WCHAN;
	typed->wchan_column = wchan;
	typed->wchan_offset = wchan < MOST_WORDS ? words->at[wchan].offset : 0;
	typed->shows_state = state;
	return true;
}

static bool is_symbol(const char *text)
{
	return !isdigit((unsigned char)*text) && is_all(text, SYMBOL_BYTES ".");
}

/* Under a heading, the word that stands in its column, or else in its turn. A command can hold spaces. */
static const char *under_heading(const struct sf_typed_frames *typed, const struct words *words)
{
	for (const struct word *word = words->at; word < words->at + words->n; word++)
		if (word->offset == typed->wchan_offset && is_symbol(word->text))
			return word->text;
	return typed->wchan_column < words->n && is_symbol(words->at[typed->wchan_column].text) ?
		       words->at[typed->wchan_column].text :
		       NULL;
}

static bool is_wait_like(const char *text)
{
	return strchr(text, '_') && sf_mentions(text, "wait|Wait|lock|sleep|schedule|down_");
}

/*
 * A filter has dropped the heading, so a user's or a command's name may look like a WCHAN. A word that a cause owns
 * counts before one that only sounds like a wait. Where a user or a command usually stands, it must be both.
 */
static const char *without_heading(const struct words *words, size_t state)
{
	const char *best = NULL;
	int best_score = 0;
	bool past_time = false;

	for (size_t i = 0; i < words->n; i++) {
		const char *text = words->at[i].text;

		/* In "ps -l" and "ps l", the column comes before the terminal's. */
		bool cut = strlen(text) == CUT_WCHAN && i > 4 && i + 1 < words->n && !past_time;
		int score = is_symbol(text) ?
				    2 * (sf_cause_of_wchan(text) != &sf_cause_other) + (is_wait_like(text) || cut) :
				    0;

		/* "ps -o stat,pid,etime,comm,wchan" has it last, after one word for the command. */
		bool after_command =
			i + 1 == words->n && words->n <= SHORT_ROW && i >= 2 && strchr(words->at[i - 2].text, ':');

		score = ((past_time && !after_command) || (!i && i < state)) && score < 3 ? 0 : score;
		past_time |= i > state && strchr(text, ':') && is_all(text, DIGITS ":-");
		best = score > best_score ? text : best;
		best_score = SF_MAX(score, best_score);
	}
	return best;
}

static bool read_row(struct sf_typed_frames *typed, const struct words *words)
{
	static const struct sf_stack none;
	struct sf_group like = { .count = 1, .state = '?' };
	size_t state = MOST_WORDS;
	bool numbered = false;

	for (size_t i = 0; i < words->n; i++) {
		const char *text = words->at[i].text;

		numbered |= is_all(text, DIGITS);
		if (state == MOST_WORDS && strchr("DSIRTZ", *text) && !text[1 + strspn(text + 1, "<NLsl+")])
			state = i;
	}
	if (state < MOST_WORDS)
		like.state = words->at[state].text[0];

	bool headed = typed->heading == SF_PS_WITH_WCHAN;

	if (headed ? (typed->shows_state ? state == MOST_WORDS : !numbered) : like.state != 'D' || !numbered)
		return false;

	const char *wchan = headed         ? under_heading(typed, words) :
			    typed->heading ? NULL :
					     without_heading(words, state);

	if (like.state == 'R' || (!wchan && !(headed && like.state == 'D')))
		return true;
	SF_SET(like.wchan, "%.*s", wchan ? (int)strcspn(wchan, ".") : 0, wchan ? wchan : "");
	/* Idle kernel threads sleep in every subsystem, so other rows count only if none shows a wait in state D. */
	like.role = like.state == 'D' && wchan ? SF_ROLE_SUBJECT : SF_ROLE_BYSTANDER;
	sf_groups_add(&typed->groups, &like, &none);
	return true;
}

static void reverse(struct sf_frame *first, struct sf_frame *end)
{
	for (; end - first > 1; first++) {
		struct sf_frame kept = *first;

		*first = *--end;
		*end = kept;
	}
}

void sf_typed_frames_end_stack(struct sf_typed_frames *typed)
{
	struct sf_stack *stack = &typed->stack;
	struct sf_diagnosis diagnosis;
	bool waits = false;

	if (!stack->n)
		return;
	/* People also write a chain of calls from the system call inwards. */
	if (sf_is_wait_frame(stack->at[stack->n - 1].symbol) && !sf_is_wait_frame(stack->at[0].symbol))
		reverse(stack->at, stack->at + stack->n);
	for (size_t i = 0; i < stack->n; i++)
		waits |= sf_is_wait_frame(stack->at[i].symbol);
	sf_diagnose(stack, "", &diagnosis);
	if (waits || (diagnosis.weight && !diagnosis.module[0]))
		sf_groups_add(&typed->groups, &(struct sf_group){ .count = 1, .state = '?', .dying = true }, stack);
	stack->n = 0;
}

static bool is_plain_symbol(const char *word)
{
	SF_EACH_CAUSE(cause)
		if (sf_matches(cause->plain_symbols, word))
			return true;
	return sf_matches("schedule kthread", word);
}

/* Takes the symbols that the line starts with, and their modules. What follows them may be a remark. */
static bool read_frames(struct sf_stack *stack, const char *line)
{
	const char *prefix = strstr(line, "kernel: "), *at = prefix ? prefix + strlen("kernel: ") : line;
	size_t before = stack->n;

	for (size_t length; *(at += strcspn(at, SYMBOL_BYTES)); at += length) {
		struct sf_frame frame = { .doubtful = at - line >= 2 && at[-2] == '?' };

		length = strspn(at, SYMBOL_BYTES);
		SF_SET(frame.symbol, "%.*s", (int)length, at);
		if (isdigit((unsigned char)*at) || (length > 6 && is_all(frame.symbol, DIGITS "abcdef")) ||
		    (at > line && at[-1] == '.'))
			continue;
		if (at > line && at[-1] == '[' && at[length] == ']' && stack->n > before)
			SF_SET(stack->at[stack->n - 1].module, "%s", frame.symbol);
		else if (at[length] != ':' && at[length] != '=' &&
			 (strchr(frame.symbol, '_') || at[length] == '+' || is_plain_symbol(frame.symbol)))
			sf_stack_push(stack, &frame);
		else
			break;
	}
	if (strstr(line, "->"))
		reverse(stack->at + before, stack->at + stack->n);
	return stack->n > before;
}

void sf_typed_frames_read_line(struct sf_typed_frames *typed, const char *line)
{
	struct words words;

	split(line, &words);
	/* Frames that were left out do not end the stack. */
	if (!line[strspn(line, " .>[]()")])
		return;
	if (read_heading(typed, &words) || read_row(typed, &words) || !read_frames(&typed->stack, line))
		sf_typed_frames_end_stack(typed);
}

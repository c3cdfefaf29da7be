#include "lib/pasted/saved_text.h"

#include "lib/pasted/clues.h"
#include "lib/pasted/typed_frames.h"

#include <ctype.h>

#define LINE_BYTES 8192
#define STREAMS 64
#define NARROWEST_WRAP 55
#define WIDEST_WRAP 85UL

/* pdsh and clush mix the lines of many hosts, so each "host: " has a stack of its own under way. */
struct stream {
	char host[64];
	struct sf_group like;
	struct sf_stack stack;
	bool interrupted; /* a line that is no frame has come since the last frame */
	bool past_scheduler;
	int blank_lines, last_blank_lines; /* before this frame, and before the last */
	/* What a line that a mailer has wrapped says about the frame on the next. */
	enum { RELIABLE, DOUBTFUL, NO_FRAME } next;
};

struct reader {
	struct sf_groups groups;
	struct sf_clues clues;
	struct sf_typed_frames typed;
	char unwrapped[1024]; /* the last lines that were no frames, if a mailer may have wrapped them */
	struct stream streams[STREAMS];
	char line[LINE_BYTES];
	size_t length;
	enum { TEXT, ESCAPE, SEQUENCE } colour;
};

static const char outermost[] =
	"entry_SYSCALL_64* entry_SYSENTER_* entry_INT80_* system_call_fastpath system_call_common "
	"tracesys int_signal ret_from_fork_asm el0t_64_sync el0_sync el0_svc_naked ret_fast_syscall";
/* No other frame is ever inside one of these. */
static const char innermost[] = "schedule mutex_lock* __mutex_lock* rwsem_down_* call_rwsem_*";

static void finish(struct reader *reader, struct stream *stream)
{
	char state = stream->like.state;

	stream->like.count = 1;
	stream->like.state = (char)(state ? state : '?');
	/* Someone saved this stack because it hung, unless it says that it sleeps. */
	stream->like.dying = state != 'S' && state != 'I';
	/* Kernel threads of every subsystem sleep while they have no work. */
	for (size_t i = 0; !stream->like.dying && i < stream->stack.n; i++)
		if (strcmp(stream->stack.at[i].symbol, "kthread") == 0)
			stream->like.role = SF_ROLE_BYSTANDER;
	if (stream->stack.n)
		sf_groups_add(&reader->groups, &stream->like, &stream->stack);
	stream->like = (struct sf_group){ 0 };
	stream->stack.n = 0;
	stream->past_scheduler = false;
}

static struct stream *stream_of(struct reader *reader, const char *line)
{
	line += strspn(line, "> ");

	size_t length = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789-._");

	if (!islower((unsigned char)*line) || line[length] != ':' || line[length + 1] != ' ' ||
	    strcspn(line, "0123456789") > length || length >= sizeof(reader->streams->host))
		return reader->streams;

	struct stream *stream = &reader->streams[1 + sf_hash(line, length) % (STREAMS - 1)];

	if (strncmp(stream->host, line, length) != 0 || stream->host[length]) {
		finish(reader, stream);
		SF_SET(stream->host, "%.*s", (int)length, line);
	}
	return stream;
}

static void set_name(struct sf_group *like, const char *start, const char *end)
{
	while (end > start && end[-1] == ' ')
		end--;
	SF_SET(like->name, "%.*s", (int)(end - start), start);
	sf_plain(like->name);
}

/* Before Linux 5.9: "NAME STATE [ADDRESS] FREE PID PARENT 0xFLAGS". Returns where the state stands, or NULL. */
static const char *old_heading(const char *line)
{
	const char *flags = strstr(line, " 0x"), *at = flags;

	if (!flags || strspn(flags + 3, "0123456789abcdef") != 8)
		return NULL;
	while (at > line && strchr("0123456789abcdef ", at[-1]))
		at--;
	return flags - at >= 6 && at - line >= 3 && *at == ' ' && at[-2] == ' ' && strchr("DSIRTZ", at[-1]) ? at - 1 :
													      NULL;
}

/* Ends the stack under way if the line starts another task, and takes what it says of that task. */
static bool read_heading(struct reader *reader, struct stream *stream, const char *line)
{
	const char *task = strstr(line, "task"), *mark;

	if (task && task[4] == ':' && (mark = strstr(task, " state:"))) {
		finish(reader, stream);
		set_name(&stream->like, task + strlen("task:"), mark);
		stream->like.state = (char)(isalpha((unsigned char)mark[7]) ? mark[7] : 0);
		if ((mark = strstr(mark, " pid:")))
			stream->like.example = (pid_t)(strtol(mark + strlen(" pid:"), NULL, 10) & 0x3fffff);
	} else if (task && task[4] == ' ' &&
		   ((mark = strstr(task + 4, " blocked for")) || (mark = strstr(task + 4, " blocked in I/O"))) &&
		   mark > task + 4) {
		const char *colon = memrchr(task, ':', (size_t)(mark - task));

		finish(reader, stream);
		set_name(&stream->like, task + strlen("task "), colon ? colon : mark);
		stream->like.state = 'D';
	} else if ((mark = strstr(line, " wchan ")) && mark - line > 7 && sf_starts(mark - 7, "state ")) {
		/* Our own threads.txt. */
		const char *name = strstr(mark, " name ");

		finish(reader, stream);
		stream->like.state = (char)(isalpha((unsigned char)mark[-1]) ? mark[-1] : 0);
		if (name)
			set_name(&stream->like, name + strlen(" name "), name + strlen(name));
	} else if ((mark = old_heading(line))) {
		const char *end = mark, *name;

		while (end > line && end[-1] == ' ')
			end--;
		for (name = end; name > line && name[-1] != ' ';)
			name--;
		finish(reader, stream);
		set_name(&stream->like, name, end);
		stream->like.state = *mark;
	} else if ((mark = strstr(line, "COMMAND: \"")) && strstr(line, "TASK: ")) {
		/* From crash. */
		finish(reader, stream);
		set_name(&stream->like, mark + strlen("COMMAND: \""), strchrnul(mark + strlen("COMMAND: \""), '"'));
	} else if (sf_mentions(line, "soft lockup - CPU|hard LOCKUP|self-detected stall on CPU")) {
		const char *name = strstr(line, "! ["), *colon = strrchr(line, ':');

		finish(reader, stream);
		if (name && colon > name)
			set_name(&stream->like, name + strlen("! ["), colon);
		stream->like.state = 'R';
		stream->like.spins = true;
	} else if (sf_mentions(line, "] 0xffffffffffffffff|cat /proc/")) {
		/* The end of one /proc/PID/stack, or the start of the next. */
		if (stream->stack.n)
			finish(reader, stream);
	} else if (strstr(line, "WARNING: CPU") || strstr(line, "invoked oom-killer") ||
		   strstr(line, "page allocation failure")) {
		/* The kernel reports in passing, perhaps days before anything hung. */
		finish(reader, stream);
		stream->like.role = SF_ROLE_BYSTANDER;
	} else if (stream->like.spins && sf_mentions(line, "</IRQ>|<EOI>|</NMI>")) {
		/* The frames so far are those of whatever has interrupted the task that spins. */
		for (size_t i = 0; i < stream->stack.n; i++)
			stream->stack.at[i].doubtful |= i > 0;
	} else if (strstr(line, "Call Trace") || strstr(line, "Call trace") || strstr(line, "</TASK>")) {
		/* One frame before the heading is where a spinning task was caught. */
		if (stream->stack.n > 1)
			finish(reader, stream);
	} else {
		return false;
	}
	return true;
}

static void add_frame(struct reader *reader, struct stream *stream, const struct sf_frame *frame)
{
	const struct sf_frame *last = stream->stack.n ? &stream->stack.at[stream->stack.n - 1] : NULL;

	/* arm32 prints each frame twice, as callee and as caller. */
	if (last && last->doubtful == frame->doubtful && strcmp(last->symbol, frame->symbol) == 0)
		return;
	if (!frame->doubtful) {
		bool set_apart = stream->blank_lines > stream->last_blank_lines && sf_matches(innermost, frame->symbol);

		if (stream->past_scheduler && (set_apart || sf_matches("__schedule __switch_to", frame->symbol)))
			finish(reader, stream);
		stream->past_scheduler = stream->past_scheduler || !sf_is_scheduler_frame(frame->symbol);
	}
	sf_stack_push(&stream->stack, frame);
	if (!frame->doubtful && sf_matches(outermost, frame->symbol))
		finish(reader, stream);
}

static bool ends_with(const char *line, size_t length, const char *end)
{
	return length >= strlen(end) && memcmp(line + length - strlen(end), end, strlen(end)) == 0;
}

/* A mailer can leave a frame's "?" on the line before, and its module on the line after. */
static bool read_wrapped(struct stream *stream, const char *line, size_t length)
{
	struct sf_frame *last = stream->stack.n && !stream->interrupted ? &stream->stack.at[stream->stack.n - 1] : NULL;
	const char *text = line + strspn(line, "> "), *after = strchr(text, ']');

	if (last && !last->module[0] && after && !after[1] && sf_frame_take_module(text, after + 1, last))
		return true;
	stream->next = ends_with(line, length, "] ?") ? DOUBTFUL : strstr(line, " at:") ? NO_FRAME : RELIABLE;
	return stream->next != RELIABLE || ends_with(line, length, ">]");
}

/* Whether the line starts with an uptime or a date, as no line does that a mailer has broken off. */
static bool has_prefix(const char *line)
{
	const char *colon = strchr(line, ':');

	return line[0] == '[' || strstr(line, "kernel: ") ||
	       (colon && colon - line < 24 && strspn(colon + 1, "0123456789:") >= 5 && colon[3] == ':');
}

static bool read_clue(struct reader *reader, const char *line, size_t length)
{
	const char *text = line + strspn(line, "> ");
	size_t kept = strlen(reader->unwrapped);
	bool clue = sf_clues_read_line(&reader->clues, line);
	bool continues = kept && !clue && !has_prefix(text);

	if (continues || (length >= NARROWEST_WRAP && length <= WIDEST_WRAP))
		sf_format(reader->unwrapped + kept * continues, sizeof(reader->unwrapped) - kept * continues, "%s%s",
			  continues ? " " : "", text);
	clue = clue || (continues && sf_clues_read_line(&reader->clues, reader->unwrapped));
	if (length < NARROWEST_WRAP || length > WIDEST_WRAP || strlen(reader->unwrapped) > 3 * WIDEST_WRAP)
		reader->unwrapped[0] = '\0';
	return clue;
}

static void read_other_line(struct reader *reader, struct stream *stream, const char *line, size_t length)
{
	if (!line[strspn(line, "> ")]) {
		stream->blank_lines++;
		return;
	}

	bool clue = read_clue(reader, line, length), heading = read_heading(reader, stream, line);

	if (clue || heading)
		sf_typed_frames_end_stack(&reader->typed);
	else
		sf_typed_frames_read_line(&reader->typed, line);
	if (!heading && !read_wrapped(stream, line, length))
		stream->interrupted = true;
}

/* Reads "#7 [ADDRESS] schedule at ADDRESS [module]" from crash, or the like from drgn. Returns the number, or -1. */
static int parse_numbered_frame(const char *line, struct sf_frame *frame)
{
	const char *hash = strchr(line, '#');
	char *at;
	long number = hash && isdigit((unsigned char)hash[1]) ? strtol(hash + 1, &at, 10) : -1;

	if (number < 0 || number > 999 || *at != ' ')
		return -1;
	at += strspn(at, " ");
	at = *at == '[' ? strchrnul(at, ' ') : at;
	at += strspn(at, " .");

	const char *stop = at, *rest = strchrnul(at, ' '), *end = strchrnul(at, '\0');

	while (isalnum((unsigned char)*stop) || *stop == '_')
		stop++;
	if (stop == at || isdigit((unsigned char)*at) ||
	    !(sf_starts(rest, " at ") || (sf_starts(rest, " (") && strstr(rest, ":"))))
		return -1;
	*frame = (struct sf_frame){ .doubtful = strstr(rest, "(unreliable)") };
	SF_SET(frame->symbol, "%.*s", (int)(stop - at), at);
	sf_frame_take_module(strchrnul(rest, '['), end, frame);
	return (int)number;
}

static void read_line(struct reader *reader, const char *line, size_t length)
{
	struct stream *stream = stream_of(reader, line);
	struct sf_frame frame;
	int number = parse_numbered_frame(line, &frame);
	const char *end = line + length, *rest = number < 0 ? sf_frame_parse(line, length, &frame) : end;

	if (!rest || strstr(line, "WARNING: CPU")) {
		read_other_line(reader, stream, line, length);
		return;
	}
	reader->unwrapped[0] = '\0';
	frame.doubtful |= stream->next == DOUBTFUL;

	/* These name a function, and are not part of a stack. */
	bool named = stream->next == NO_FRAME || sf_mentions(line, "WARNING: at| at: |lr : |LR ");

	stream->next = RELIABLE;
	if (named)
		return;
	/* In a log, other messages fall between frames. Between copies of /proc/PID/stack, any line is a heading. */
	if (stream->stack.n && (number == 0 || (stream->interrupted && strstr(line, "[<0>]"))))
		finish(reader, stream);
	stream->interrupted = false;
	do
		add_frame(reader, stream, &frame);
	while ((rest = sf_frame_parse(rest, (size_t)(end - rest), &frame)));
	stream->last_blank_lines = stream->blank_lines;
	stream->blank_lines = 0;
}

/* An overlong line is read in pieces, each ending where a frame may start. */
static void end_line(struct reader *reader, bool whole)
{
	const char *cut = whole ? NULL : memrchr(reader->line + LINE_BYTES / 2, ']', reader->length - LINE_BYTES / 2);
	size_t length = cut ? (size_t)(cut + 1 - reader->line) : reader->length;
	char next = reader->line[length];

	reader->line[length] = '\0';
	read_line(reader, reader->line, length);
	reader->line[length] = next;
	reader->length -= length;
	memmove(reader->line, reader->line + length, reader->length);
}

/* Drops colour codes and the NULs of UTF-16. Any other character that is not ASCII becomes one space. */
static void take_byte(struct reader *reader, char byte)
{
	if (byte == '\n' || byte == '\r') {
		reader->colour = TEXT;
		while (reader->length && reader->line[reader->length - 1] == ' ')
			reader->length--;
		if (reader->length || byte == '\n')
			end_line(reader, true);
	} else if (byte == '\0' || (byte & 0xc0) == 0x80) {
		return;
	} else if (reader->colour == ESCAPE) {
		reader->colour = byte == '[' || byte == '(' ? SEQUENCE : TEXT;
	} else if (reader->colour == SEQUENCE) {
		reader->colour = byte >= '@' ? TEXT : SEQUENCE;
	} else if (byte == '\033') {
		reader->colour = ESCAPE;
	} else {
		reader->line[reader->length++] = (char)(byte < ' ' || byte > '~' ? ' ' : byte);
		if (reader->length == LINE_BYTES - 1)
			end_line(reader, false);
	}
}

/* Where nothing else tells of a hang, the bystanders are the subject. Returns how much the first group explains. */
static int rank(struct sf_groups *groups, const struct sf_clues *clues)
{
	bool hung = sf_clues_are_grave(clues);

	SF_EACH(group, groups->list)
		hung = hung || group->role == SF_ROLE_SUBJECT;
	SF_EACH(group, groups->list)
		group->role = hung ? group->role : SF_ROLE_SUBJECT;
	sf_groups_rank(groups);
	return groups->list.n && groups->list.at->role == SF_ROLE_SUBJECT ? (int)groups->list.at->diagnosis.weight : -1;
}

int sf_saved_text_read(FILE *in, struct sf_evidence *evidence, struct sf_err *err)
{
	SF_FREE struct reader *reader = calloc(1, sizeof(*reader));
	char chunk[65536];

	if (!reader)
		return sf_fail(err, "no memory");
	for (size_t length; (length = fread(chunk, 1, sizeof(chunk), in)) > 0;)
		for (size_t i = 0; i < length; i++)
			take_byte(reader, chunk[i]);

	int status = ferror(in) ? sf_fail(err, "%m") : 0;

	take_byte(reader, '\n');
	for (size_t i = 0; i < STREAMS; i++)
		finish(reader, &reader->streams[i]);
	sf_typed_frames_end_stack(&reader->typed);

	int proper = rank(&reader->groups, &reader->clues), typed = rank(&reader->typed.groups, &reader->clues);
	struct sf_groups *groups =
		proper <= SF_WEIGHT_NOTHING && typed > proper ? &reader->typed.groups : &reader->groups;

	if (groups->threads || reader->clues.lines) {
		sf_evidence_diagnose(evidence, NULL, groups);
		sf_clues_add_to(&reader->clues, evidence);
	}
	sf_groups_free(&reader->groups);
	sf_groups_free(&reader->typed.groups);
	return status;
}

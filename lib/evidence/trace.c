#include "lib/evidence/trace.h"

#include <ctype.h>

#define LINE_BYTES 8192
#define STREAMS 64

/* pdsh and clush mix the lines of many hosts, so each "host: " has a stack of its own under way. */
struct stream {
	char host[64];
	struct sf_group like;
	struct sf_stack stack;
	bool interrupted; /* a line that is no frame has come since the last frame */
	bool past_scheduler;
};

struct reader {
	struct sf_groups *groups;
	struct stream streams[STREAMS];
	char line[LINE_BYTES];
	size_t length;
	enum { TEXT, ESCAPE, SEQUENCE } colour;
};

static const char outermost[] =
	"entry_SYSCALL_64* entry_SYSENTER_* entry_INT80_* system_call_fastpath system_call_common "
	"tracesys int_signal ret_from_fork_asm el0t_64_sync el0_sync el0_svc_naked ret_fast_syscall";

static void finish(struct reader *reader, struct stream *stream)
{
	char state = stream->like.state;

	stream->like.count = 1;
	stream->like.state = (char)(state ? state : '?');
	/* Someone saved this stack because it hung, unless it says that it sleeps. */
	stream->like.dying = state != 'S' && state != 'I';
	if (stream->stack.n)
		sf_groups_add(reader->groups, &stream->like, &stream->stack);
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
	} else if (task && task[4] == ' ' && (mark = strstr(task + 4, " blocked for more than")) && mark > task + 4) {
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
	} else if (strstr(line, "WARNING: CPU") || strstr(line, "invoked oom-killer") ||
		   strstr(line, "page allocation failure")) {
		/* The kernel reports in passing, perhaps days before anything hung. */
		finish(reader, stream);
		stream->like.role = SF_ROLE_BYSTANDER;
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
		if (stream->past_scheduler &&
		    (!strcmp(frame->symbol, "__schedule") || !strcmp(frame->symbol, "__switch_to")))
			finish(reader, stream);
		stream->past_scheduler = stream->past_scheduler || !sf_is_scheduler_frame(frame->symbol);
	}
	sf_stack_push(&stream->stack, frame);
	if (!frame->doubtful && sf_matches(outermost, frame->symbol))
		finish(reader, stream);
}

static void read_line(struct reader *reader, const char *line, size_t length)
{
	struct stream *stream = stream_of(reader, line);
	const char *end = line + length, *first = memmem(line, length, "+0x", 3);
	struct sf_frame frame;

	if (!first || strstr(line, "WARNING: CPU")) {
		if (!read_heading(reader, stream, line) && line[strspn(line, "> ")])
			stream->interrupted = true;
		return;
	}
	/* These name a function, and are not part of a stack. */
	if (strstr(line, "WARNING: at") || strstr(line, " at: ") || strstr(line, "lr : ") || strstr(line, "LR "))
		return;
	/* In a log, other messages fall between frames. Between copies of /proc/PID/stack, any line is a heading. */
	if (stream->interrupted && stream->stack.n && memmem(line, (size_t)(first - line), "[<0>]", 5))
		finish(reader, stream);
	stream->interrupted = false;
	for (const char *at = line; (at = sf_frame_parse(at, (size_t)(end - at), &frame));)
		add_frame(reader, stream, &frame);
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

/* Drops colour codes, and the NULs of UTF-16. */
static void take_byte(struct reader *reader, char byte)
{
	if (byte == '\n' || byte == '\r') {
		reader->colour = TEXT;
		if (reader->length)
			end_line(reader, true);
	} else if (byte == '\0') {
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

int sf_trace_read(FILE *in, struct sf_groups *groups, struct sf_err *err)
{
	SF_FREE struct reader *reader = calloc(1, sizeof(*reader));
	char chunk[65536];

	if (!reader)
		return sf_fail(err, "no memory");
	reader->groups = groups;
	for (size_t length; (length = fread(chunk, 1, sizeof(chunk), in)) > 0;)
		for (size_t i = 0; i < length; i++)
			take_byte(reader, chunk[i]);
	if (ferror(in))
		return sf_fail(err, "%m");
	take_byte(reader, '\n');
	for (size_t i = 0; i < STREAMS; i++)
		finish(reader, &reader->streams[i]);

	bool hung = false;

	SF_EACH(group, groups->list)
		hung = hung || group->role == SF_ROLE_SUBJECT;
	SF_EACH(group, groups->list)
		group->role = hung ? group->role : SF_ROLE_SUBJECT;
	sf_groups_rank(groups);
	return 0;
}

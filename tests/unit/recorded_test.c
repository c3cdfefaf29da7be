/* The kernel's files from real outages, as "scripts/lab --record" has kept them: two moments, each starting with its
 * date. */
#include "tests/unit/judging.h"

#include "lib/causes/diagnosis.h"

TestSuite(recorded, .init = scratch_begin, .fini = scratch_end);

#define FIRST_HEADING "==> /date <==\n"

/* The dates in Lustre's history move with the recording's. */
static void add_line(const char *line, int64_t age, struct sf_buf *text)
{
	char *rest;

	if (!sf_starts(line, " - [ ")) {
		sf_buf_printf(text, "%s\n", line);
		return;
	}

	long long date = strtoll(line + strlen(" - [ "), &rest, 10);

	sf_buf_printf(text, " - [ %lld%s\n", date + age, rest);
}

/* Writes one moment's files, and returns the next moment. */
static char *put_moment(char *moment)
{
	const int64_t age = sf_date() - strtoll(moment + strlen(FIRST_HEADING), NULL, 10);
	char *next = strstr(moment + 1, FIRST_HEADING), name[SF_PATH] = "";
	SF_FREE struct sf_buf text = { 0 };

	if (next)
		next[-1] = '\0';
	for (char *line; (line = strsep(&moment, "\n"));) {
		if (sf_starts(line, "==> ")) {
			SF_COPY_AFTER(name, line, "==> /", " ");
			text.length = 0;
			put(name, "%s", "");
			continue;
		}
		add_line(line, age, &text);
		put(name, "%s", sf_buf_text(&text));
	}
	return next;
}

static void replay(const char *name, const char *cause, enum sf_server_answer answer, const char *text)
{
	SF_FREE struct sf_buf recording = { 0 };
	struct sf_where where = { "/mnt/remote", .server = "10.1.0.2", .public = true };
	struct sf_diagnosis diagnosis;
	struct sf_mount mount;
	struct sf_stack stack;

	put("stack", "%s", "");
	cr_assert_eq(sf_file_load(FIXTURES "/outages", name, 1 << 20, &recording, NULL), 0);

	char *second = put_moment(recording.data);

	cr_assert(sf_mount_next(&(const char *){ content("proc/self/mountinfo") }, &mount));
	SF_SET(where.type, "%s", mount.type);
	SF_SET(where.source, "%s", mount.source);
	SF_SET(where.number, "%s", mount.device);
	sf_stack_parse(content("stack"), &stack);
	sf_diagnose(&stack, "", &diagnosis);
	sf_diagnosis_correct(&where, &diagnosis);
	cr_assert_str_eq(diagnosis.cause->name, cause);
	series.excuse = diagnosis.excuse;
	begin_series(&where);
	put_moment(second);
	cr_assert_eq(end_series(), answer, "%s", server.text);
	assert_has(server.text, text);
}

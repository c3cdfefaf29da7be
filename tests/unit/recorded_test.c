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

static int stacks;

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
			if (strcmp(name, "stack") == 0)
				SF_SET(name, "stack-%d", stacks++);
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

	stacks = 0;
	put("stack-0", "%s", "");
	cr_assert_eq(sf_file_load(FIXTURES "/outages", name, 1 << 20, &recording, NULL), 0);

	char *second = put_moment(recording.data);

	cr_assert(sf_mount_next(&(const char *){ content("proc/self/mountinfo") }, &mount));
	SF_SET(where.type, "%s", mount.type);
	SF_SET(where.source, "%s", mount.source);
	SF_SET(where.number, "%s", mount.device);
	for (int i = 0; i < SF_MAX(stacks, 1); i++) {
		char file[16];

		SF_SET(file, "stack-%d", i);
		sf_stack_parse(content(file), &stack);
		sf_diagnose(&stack, "", &diagnosis);
		sf_diagnosis_correct(&where, &diagnosis);
		cr_assert_str_eq(diagnosis.cause->name, cause);
		series.excuse = diagnosis.excuse && !diagnosis.excuse->is_asked_for ? diagnosis.excuse : series.excuse;
	}
	begin_series(&where);
	put_moment(second);
	cr_assert_eq(end_series(), answer, "%s", server.text);
	assert_has(server.text, text);
}

#define RECORDING(test, name, cause, answer, text)                              \
	Test(recorded, test)                                                    \
	{                                                                       \
		ping_result = (answer) == SF_SERVER_ANSWERING ? SF_YES : SF_NO; \
		replay(name, cause, answer, text);                              \
	}

/* clang-format off */
RECORDING(lustre_with_a_dead_mds, "lustre-mds-dead", "lustre", SF_SERVER_SILENT, "scratch-MDT0000 at 10.1.0.2@tcp")
RECORDING(lustre_with_an_ost_that_does_no_io, "lustre-ost-without-io", "lustre", SF_SERVER_ANSWERING, "scratch-OST0001")
RECORDING(lustre_with_another_clients_lock, "lustre-lock", "lustre", SF_SERVER_ANSWERING, "another client holds")
RECORDING(lustre_after_an_eviction, "lustre-evicted", "lustre", SF_SERVER_CLIENT_AT_FAULT, "has evicted this client")
RECORDING(nfs_dead, "nfs-dead", "nfs", SF_SERVER_SILENT, "10.1.0.2")
RECORDING(nfs_on_a_slow_link, "nfs-slow", "nfs", SF_SERVER_WORKING, "10.1.0.2")
RECORDING(nfs_that_only_renews_leases, "nfs-without-work", "nfs", SF_SERVER_ANSWERING, "10.1.0.2")
RECORDING(smb_dead, "cifs-dead", "cifs", SF_SERVER_SILENT, "10.1.0.2")
RECORDING(ceph_dead, "ceph-dead", "ceph", SF_SERVER_SILENT, "mds0")
/* No file holds the state of TCP, by which these two are judged. Without it they must stay unknown. */
RECORDING(beegfs_dead, "beegfs-dead", "beegfs", SF_SERVER_UNKNOWN, "")
RECORDING(sshfs_dead, "fuse-dead", "fuse", SF_SERVER_UNKNOWN, "")
/* clang-format on */

Test(recorded, a_slow_server_is_not_called_dead_after_two_readings_of_its_files)
{
	replay("cifs-slow", "cifs", SF_SERVER_SILENT, "10.1.0.2");
	cr_assert(server.undecided);
	server = (struct sf_server){ 0 };
	replay("ceph-slow", "ceph", SF_SERVER_SILENT, "osd0");
	cr_assert(server.undecided);
}

Test(recorded, a_healthy_lustre_has_answered_every_request)
{
	replay("lustre-healthy", "lustre", SF_SERVER_UNKNOWN, "has answered every request");
}

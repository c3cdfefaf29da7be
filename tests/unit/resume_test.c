/* What is read before a RESUME: slurmd's log, and what ResumeCheckProgram has printed. */
#include "tests/unit/support.h"

#include "lib/base/program.h"
#include "lib/slurm/slurmd_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define NOON 1767009600 /* 2025-12-29T12:00:00 UTC */

static void begin(void)
{
	scratch_begin();
	setenv("TZ", "UTC", 1);
	tzset();
}

TestSuite(resume, .init = begin, .fini = scratch_end);

#define EARLIER "[2025-12-29T11:00:00.000] Launching batch job 5\n"

static enum sf_log_search search_since_noon(const char *log)
{
	put("slurmd.log", "%s", log);
	return sf_slurmd_log_search(scratch("slurmd.log"), NOON, NULL);
}

Test(resume, only_slurms_own_word_of_a_failure_since_the_drain_counts)
{
	static const char *const failures[] = {
		EARLIER "[2025-12-29T12:00:00.120] error: [job 5] epilog failed status=1:0\n",
		EARLIER "[2025-12-29T12:30:00.000] error: [job 5] prolog failed status=1:0\n",
		EARLIER "[2025-12-29T12:30:00.000] [5.extern] error: [job 5] epilog failed status=1:0\n",
		EARLIER "[2025-12-29T12:30:00.000] [5.extern stepmgr] error: [job 5] epilog failed status=1:0\n",
	};

	for (size_t i = 0; i < SF_LEN(failures); i++)
		cr_assert_eq(search_since_noon(failures[i]), SF_LOG_HAS_FAILURE, "%s", failures[i]);
	cr_assert_eq(search_since_noon("[2025-12-29T11:59:59.999] error: [job 5] epilog failed status=1:0\n"),
		     SF_LOG_IS_CLEAN);
	cr_assert_eq(
		search_since_noon(EARLIER "[2025-12-29T12:30:00.000] [5.0] error: no file epilog failed status=1\n"),
		SF_LOG_IS_CLEAN);
}

Test(resume, neither_a_rotation_nor_a_clock_that_is_set_back_hides_a_failure)
{
	cr_assert_eq(search_since_noon("[2025-12-29T12:00:01.000] Launching batch job 5\n"
				       "[2025-12-29T11:00:00.000] error: [job 5] epilog failed status=1:0\n"),
		     SF_LOG_HAS_FAILURE);
	cr_assert_eq(search_since_noon("[2025-12-29T13:00:00.000] Reopening the log\n"), SF_LOG_BEGINS_LATER);
	put("slurmd.log.1", EARLIER);
	cr_assert_eq(search_since_noon(""), SF_LOG_IS_CLEAN);
	put("slurmd.log.1", "[2025-12-29T12:00:01.000] error: [job 5] epilog failed status=1:0\n");
	cr_assert_eq(search_since_noon(""), SF_LOG_HAS_FAILURE);
}

Test(resume, an_empty_log_that_was_made_before_the_drain_is_clean)
{
	struct statx about;

	put("slurmd.log", "%s", "");
	if (statx(AT_FDCWD, scratch("slurmd.log"), 0, STATX_BTIME, &about) < 0 || !(about.stx_mask & STATX_BTIME))
		cr_skip_test("this filesystem keeps no time of birth");
	cr_assert_eq(sf_slurmd_log_search(scratch("slurmd.log"), time(NULL) + 60, NULL), SF_LOG_IS_CLEAN);
}

Test(resume, a_failed_check_is_quoted_by_its_last_words_on_one_line)
{
	SF_JSON input = json_object_new_object();
	struct sf_err err;

	if (geteuid() != 0)
		cr_skip_test("only root's programs are run");
	put("check", "#!/bin/sh\nseq 100000\nprintf 'fan\\033 2\\n' >&2\nexit 3\n");
	chmod(scratch("check"), 0755);
	cr_assert_eq(sf_program_run(scratch("check"), input, 20, &err), -1);
	assert_has(err.text, "status 3, after it had printed \"");
	assert_has(err.text, "100000 fan  2\"");
}

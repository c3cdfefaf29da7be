#include "tests/unit/support.h"

#include "lib/base/file.h"
#include "lib/base/log.h"

#include <fcntl.h>
#include <sys/wait.h>

TestSuite(log, .init = scratch_begin, .fini = scratch_end);

static size_t lines_in(const char *name)
{
	SF_CLOSE int fd = open(scratch(name), O_RDONLY | O_CLOEXEC);
	SF_FREE struct sf_buf text = { 0 };
	size_t lines = 0;

	while (sf_buf_read(&text, fd) > 0)
		;
	for (const char *at = sf_buf_text(&text); (at = strchr(at, '\n')); at++)
		lines++;
	return lines;
}

Test(log, writers_that_fill_the_file_together_lose_no_line)
{
	char line[1000] = "";

	memset(line, 'x', sizeof(line) - 1);
	for (int round = 0; round < 20; round++) {
		put("run/" SF_LOG_FILE, "%s", "");
		for (int writer = 0; writer < 8; writer++) {
			if (fork() != 0)
				continue;
			for (int i = 0; i < 200; i++)
				sf_log_to_run_folder(line);
			_exit(0);
		}
		while (wait(NULL) > 0)
			;
		cr_assert_lt(lines_in("run/" SF_LOG_FILE), 1000);
		cr_assert_eq(lines_in("run/" SF_LOG_FILE) + lines_in("run/" SF_LOG_FILE ".1"), 1600);
	}
}

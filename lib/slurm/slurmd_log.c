#include "lib/slurm/slurmd_log.h"

#include "lib/base/child.h"
#include "lib/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define READ_SECONDS 5
/* A log that is never rotated can have gigabytes, and a drained node adds little to it. */
#define TAIL_BYTES (64 << 20)
#define STAMP_FORMAT "[%Y-%m-%dT%H:%M:%S"

struct search {
	const char *path;
	int64_t since;
	enum sf_log_search result;
};

/*
 * "[DATE] error: [job 5] epilog failed status=1:0". With PrologFlags=RunInJob the extern step runs the scripts, and its
 * lines have "[5.extern]" before the word "error". Other steps' lines can quote what a user chose.
 */
static bool tells_of_failure(const char *line)
{
	const char *text = strchrnul(line, ']');

	if (sf_starts(text, "] [") && sf_starts(text + 3 + strspn(text + 3, "0123456789"), ".extern"))
		text = strchrnul(text + 1, ']');
	return sf_starts(text, "] error: ") &&
	       (strstr(text, " epilog failed status=") || strstr(text, " prolog failed status="));
}

/* Once a line is late enough, all after it count, so a clock that is set back hides nothing. */
static enum sf_log_search search_file(const char *path, int64_t since, struct sf_err *err)
{
	struct statx about = { 0 };
	struct tm local;
	char first_stamp[32], line[1024];
	bool reached = false, found = false;

	if (statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_SIZE | STATX_BTIME, &about) < 0 && errno == ENOENT)
		return SF_LOG_BEGINS_LATER;
	/* Such as /dev/stdout, which keeps nothing. */
	if (about.stx_mode && !S_ISREG(about.stx_mode))
		return SF_LOG_IS_CLEAN;
	strftime(first_stamp, sizeof(first_stamp), STAMP_FORMAT, localtime_r(&(time_t){ since }, &local));

	/* A log can stay empty for days after its rotation. */
	bool has_earlier =
		(about.stx_mask & STATX_BTIME) && about.stx_btime.tv_sec < since && about.stx_size <= TAIL_BYTES;
	FILE *log = fopen(path, "re");

	if (!log) {
		sf_fail(err, "cannot read %s: %m", path);
		return SF_LOG_UNREADABLE;
	}
	if (about.stx_size > TAIL_BYTES)
		fseeko(log, -TAIL_BYTES, SEEK_END);
	while (!found && fgets(line, sizeof(line), log)) {
		bool dated = sf_starts(line, "[2");

		reached = reached || (dated && strcmp(line, first_stamp) >= 0);
		has_earlier = has_earlier || (dated && !reached);
		found = reached && tells_of_failure(line);
	}

	bool broken = ferror(log) && sf_fail(err, "cannot read %s: %m", path) < 0;

	fclose(log);
	return found       ? SF_LOG_HAS_FAILURE :
	       broken      ? SF_LOG_UNREADABLE :
	       has_earlier ? SF_LOG_IS_CLEAN :
			     SF_LOG_BEGINS_LATER;
}

enum sf_log_search sf_slurmd_log_search(const char *path, int64_t since, struct sf_err *err)
{
	char rotated[SF_PATH];

	SF_SET(rotated, "%s.1", path);

	enum sf_log_search result = search_file(path, since, err);

	return result == SF_LOG_BEGINS_LATER ? search_file(rotated, since, err) : result;
}

static int search_logs(void *data, struct sf_err *err)
{
	struct search *search = data;

	search->result = sf_slurmd_log_search(search->path, search->since, err);
	return search->result == SF_LOG_UNREADABLE ? -1 : 0;
}

enum sf_tristate sf_slurmd_script_failed(const struct sf_slurm *slurm, int64_t since, bool check_has_passed,
					 struct sf_err *err)
{
	struct sf_slurm_site site;
	struct search search = { site.slurmd_log, since, SF_LOG_UNREADABLE };

	if (sf_slurm_site(slurm, &site, err) < 0)
		return SF_UNKNOWN;
	if (!site.slurmd_log[0])
		return SF_NO;
	sf_child_run(SF_POOL_SLURM, READ_SECONDS, search_logs, &search, sizeof(search), err);
	if (search.result == SF_LOG_BEGINS_LATER && site.has_scripts && !check_has_passed) {
		sf_fail(err, "slurmd's log does not reach back to the drain, so an epilog may have failed unseen");
		return SF_UNKNOWN;
	}
	return search.result == SF_LOG_HAS_FAILURE ? SF_YES : search.result == SF_LOG_UNREADABLE ? SF_UNKNOWN : SF_NO;
}

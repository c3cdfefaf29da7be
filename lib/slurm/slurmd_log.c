#include "lib/slurm/slurmd_log.h"

#include "lib/base/child.h"
#include "lib/base/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>

#define READ_SECONDS 5
/* A log that is never rotated can have gigabytes, and a drained node adds little to it. */
#define TAIL_BYTES (64 << 20)
#define STAMP_FORMAT "[%Y-%m-%dT%H:%M:%S"

struct search {
	const char *path;
	int64_t since;
	enum sf_tristate found;
};

/* "[DATE] error: [job 5] epilog failed status=1:0". slurmstepd's lines name their step before the word "error". */
static bool tells_of_failure(const char *line)
{
	const char *text = strchrnul(line, ']');

	return sf_starts(text, "] error: ") &&
	       (strstr(text, " epilog failed status=") || strstr(text, " prolog failed status="));
}

/* Once a line is late enough, all after it count, so a clock that is set back hides nothing. */
static enum sf_tristate search_file(const char *path, const char *first_stamp, struct sf_err *err)
{
	struct stat about;
	char line[1024];
	bool reached = false, found = false;

	if (stat(path, &about) < 0 ? errno == ENOENT : !S_ISREG(about.st_mode))
		return SF_NO;

	FILE *log = fopen(path, "re");

	if (!log) {
		sf_fail(err, "cannot read %s: %m", path);
		return SF_UNKNOWN;
	}
	if (about.st_size > TAIL_BYTES)
		fseeko(log, about.st_size - TAIL_BYTES, SEEK_SET);
	while (!found && fgets(line, sizeof(line), log)) {
		reached = reached || (sf_starts(line, "[2") && strcmp(line, first_stamp) >= 0);
		found = reached && tells_of_failure(line);
	}

	bool broken = ferror(log) && sf_fail(err, "cannot read %s: %m", path) < 0;

	fclose(log);
	return found ? SF_YES : broken ? SF_UNKNOWN : SF_NO;
}

enum sf_tristate sf_slurmd_log_has_failure(const char *path, int64_t since, struct sf_err *err)
{
	char first_stamp[32], rotated[SF_PATH];
	struct tm local;

	strftime(first_stamp, sizeof(first_stamp), STAMP_FORMAT, localtime_r(&(time_t){ since }, &local));
	SF_SET(rotated, "%s.1", path);

	enum sf_tristate found = search_file(path, first_stamp, err);

	return found == SF_NO ? search_file(rotated, first_stamp, err) : found;
}

static int search_logs(void *data, struct sf_err *err)
{
	struct search *search = data;

	search->found = sf_slurmd_log_has_failure(search->path, search->since, err);
	return search->found == SF_UNKNOWN ? -1 : 0;
}

enum sf_tristate sf_slurmd_script_failed(const struct sf_slurm *slurm, int64_t since, struct sf_err *err)
{
	struct sf_slurm_site site;
	struct search search = { site.slurmd_log, since, SF_UNKNOWN };

	if (sf_slurm_site(slurm, &site, err) < 0)
		return SF_UNKNOWN;
	if (!site.slurmd_log[0])
		return SF_NO;
	sf_child_run(SF_POOL_SLURM, READ_SECONDS, search_logs, &search, sizeof(search), err);
	return search.found;
}

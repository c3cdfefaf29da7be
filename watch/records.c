#include "watch/records.h"

#include "lib/base/child.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/findings/json.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define NOTED "records"
#define MOVING "records.moving"
#define NOTED_BYTES (4 << 20)
#define MOVE_SECONDS 30
#define RETRY_SECONDS 60

/* All or nothing, so that a full disk leaves no half line. Fails with EFBIG if the file would pass limit. */
static int append(const char *path, const struct sf_buf *lines, int64_t limit, struct sf_err *err)
{
	SF_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return sf_fail(err, "cannot open %s: %m", path);
	errno = EFBIG;
	if (about.st_size > 0 && about.st_size + (int64_t)lines->length > limit)
		return sf_fail(err, "%s is full", path);
	errno = ENOSPC;
	if (write(fd, lines->data, lines->length) == (ssize_t)lines->length)
		return 0;
	sf_fail(err, "cannot write %s: %m", path);
	return ftruncate(fd, about.st_size) < 0 ? sf_fail(err, "cannot write or mend %s: %m", path) : -1;
}

void sf_records_add(const struct sf_job *job, const struct sf_findings *findings)
{
	SF_JSON record = sf_json_document();
	SF_FREE struct sf_buf line = { 0 };
	struct sf_err err;

	sf_job_to_json(job, record);
	if (record) {
		json_object_object_del(record, "pids");
		json_object_object_del(record, "sessions");
	}
	sf_json_add_int(record, "site_refusals", job->refusals - job->own_refusals);
	sf_json_add_int(record, "node_refusals", job->node_refusals);
	sf_json_add_int(record, "login_refusals", job->login_refusals);
	sf_json_add_bool(record, "pids_peak_sampled", job->peak_sampled);
	sf_json_add_bool(record, "kill_completed", job->kill_completed);
	sf_json_add_int(record, "fuse_aborts", job->fuse_aborts);
	sf_json_add_int(record, "ended", time(NULL));
	sf_json_add_real(record, "exit_seconds", job->exit_seconds);

	json_object *list = sf_json_add_array(record, "findings");

	SF_EACH(finding, *findings)
		sf_finding_to_json(finding, sf_json_add_object(list, NULL));
	sf_buf_printf(&line, "%s\n", sf_json_line(record));
	if (append(sf_in_run(NOTED).text, &line, NOTED_BYTES, &err) < 0)
		sf_log(LOG_ERR, "the record of job %u is lost: %s", job->id, err.text);
}

int sf_records_move(const struct sf_config *config, struct sf_err *err)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_RECORDS, 0, 0, NULL);
	SF_FREE struct sf_buf lines = { 0 };
	char host[SF_NAME] = "", dir[SF_PATH], newer[SF_PATH], older[SF_PATH];
	int64_t half = config->records_mb << 19;

	if (lock < 0 || !sf_file_exists(sf_roots.run, MOVING))
		return 0;
	gethostname(host, sizeof(host) - 1);
	SF_SET(dir, "%s/jobs", config->report_dir);
	SF_SET(newer, "%s/%s.jsonl", dir, host);
	SF_SET(older, "%s/%s.1.jsonl", dir, host);
	if (half && (sf_file_load(sf_roots.run, MOVING, NOTED_BYTES, &lines, err) < 0 ||
		     sf_dir_ensure(config->report_dir, 0700, err) < 0 || sf_dir_ensure(dir, 0700, err) < 0))
		return -1;
	if (half && append(newer, &lines, half, err) < 0 &&
	    (errno != EFBIG || rename(newer, older) < 0 || append(newer, &lines, half, err) < 0))
		return -1;
	sf_file_remove(sf_roots.run, MOVING);
	return 0;
}

static int move_records(void *data, struct sf_err *err)
{
	return sf_records_move(data, err);
}

void sf_records_flush(const struct sf_config *config)
{
	static double retry_at;

	/* Renamed here, by the only process that adds to it. */
	if (sf_file_exists(sf_roots.run, MOVING) ? sf_now() < retry_at :
						   rename(sf_in_run(NOTED).text, sf_in_run(MOVING).text) < 0)
		return;
	retry_at = sf_now() + RETRY_SECONDS;
	sf_child_launch(SF_POOL_STORE, MOVE_SECONDS, move_records, (void *)config, NULL);
}

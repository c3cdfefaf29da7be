#include "lib/jobs/job.h"

#include "lib/base/lock.h"
#include "lib/base/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define HEAD_BYTES offsetof(struct sf_job, steps)
#define ENTRY_BYTES (16 << 20)
#define SPEAKERS 4

#define JOBS sf_in_run("jobs").text

void sf_job_free(struct sf_job *job)
{
	free(job->steps.at);
	memset(&job->steps, 0, sizeof(job->steps));
}

void sf_job_copy(struct sf_job *copy, const struct sf_job *job)
{
	*copy = *job;
	copy->steps.at = calloc(job->steps.n + 1, sizeof(struct sf_step));
	copy->steps.room = copy->steps.n = 0;
	copy->id = copy->steps.at ? job->id : 0;
	for (; copy->steps.at && copy->steps.n < job->steps.n; copy->steps.room = ++copy->steps.n)
		copy->steps.at[copy->steps.n] = job->steps.at[copy->steps.n];
}

void sf_job_list(struct sf_names *entries)
{
	sf_dir_list(JOBS, SF_FILES, entries);
}

bool sf_job_is_listed(const char *entry)
{
	return sf_file_exists(JOBS, entry);
}

void sf_job_sweep(void)
{
	sf_dir_sweep(JOBS);
	sf_dir_sweep(sf_roots.run);
}

struct sf_name sf_job_entry(uint32_t id, const char *node)
{
	struct sf_name entry;

	SF_SET(entry.text, "%u.%s", id, node);
	return entry;
}

uint32_t sf_job_entry_id(const char *entry)
{
	return (uint32_t)strtoul(entry, NULL, 10);
}

/* *slots is how many steps the file has room for. A slot without a slurmstepd, or one half written, is empty. */
static int load(int fd, const char *path, struct sf_job *job, size_t *slots, struct sf_err *err)
{
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return sf_fail(err, "cannot read %s: %m", path);

	size_t bytes = (size_t)about.st_size;

	*slots = bytes < HEAD_BYTES || bytes > ENTRY_BYTES ? 0 : (bytes - HEAD_BYTES) / sizeof(struct sf_step);
	job->steps.at = calloc(*slots + 1, sizeof(struct sf_step));
	if (!job->steps.at)
		return sf_fail(err, "no memory for the steps in %s", path);
	job->steps.room = *slots + 1;

	const struct iovec parts[] = { { job, HEAD_BYTES }, { job->steps.at, *slots * sizeof(struct sf_step) } };
	ssize_t length = preadv(fd, parts, SF_LEN(parts), 0);

	if (length < 0)
		return sf_fail(err, "cannot read %s: %m", path);
	errno = EPROTO;
	if (length < (ssize_t)HEAD_BYTES || bytes > ENTRY_BYTES || job->layout != SF_JOB_LAYOUT || !job->id)
		return sf_fail(err, "%s is damaged, or from another release", path);
	for (size_t i = 0; i < *slots; i++)
		if (job->steps.at[i].stepd)
			job->steps.at[job->steps.n++] = job->steps.at[i];
	return 0;
}

int sf_job_read(const char *entry, struct sf_job *job, struct sf_err *err)
{
	struct sf_path path = sf_path_join(JOBS, entry);
	SF_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC);
	size_t slots;

	memset(job, 0, sizeof(*job));
	return load(fd, path.text, job, &slots, err);
}

static int create(const char *path, const struct sf_job *job, struct sf_err *err)
{
	SF_FREE struct sf_buf bytes = { 0 };

	sf_buf_add(&bytes, (const char *)job, HEAD_BYTES);
	SF_EACH(step, job->steps)
		sf_buf_add(&bytes, (const char *)step, sizeof(*step));
	if (bytes.failed)
		return sf_fail(err, "no memory to store %s", path);
	if (sf_dir_ensure(JOBS, 0755, err) < 0)
		return -1;
	return sf_file_replace(path, NULL, bytes.data, bytes.length,
			       (struct sf_file_style){ .mode = 0600, .reader = job->uid }, err);
}

/* One write, which also empties the slots that are left over, so that a writer may die before it cuts them off. */
static int overwrite(int fd, const char *path, struct sf_job *job, size_t slots, struct sf_err *err)
{
	size_t used = job->steps.n * sizeof(struct sf_step);
	size_t spare = slots > job->steps.n ? slots * sizeof(struct sf_step) - used : 0;
	const struct iovec parts[] = { { job, HEAD_BYTES }, { job->steps.at, used + spare } };

	if (spare)
		memset(job->steps.at + job->steps.n, 0, spare);
	errno = ENOSPC;
	if (pwritev(fd, parts, SF_LEN(parts), 0) != (ssize_t)(HEAD_BYTES + used + spare) ||
	    (spare && ftruncate(fd, (off_t)(HEAD_BYTES + used)) < 0))
		return sf_fail(err, "cannot write %s: %m", path);
	return 0;
}

int sf_job_update(const char *entry, double wait, sf_job_change *change, void *data, struct sf_err *err)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_JOB, sf_job_entry_id(entry), wait, err);

	if (lock < 0)
		return -1;

	struct sf_path path = sf_path_join(JOBS, entry);
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	SF_CLOSE int fd = open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	size_t slots = 0;

	if ((fd >= 0 || errno != ENOENT) && load(fd, path.text, &job, &slots, err) < 0) {
		if (errno != EPROTO)
			return -1;
		sf_job_free(&job);
		memset(&job, 0, sizeof(job));
		sf_unlock(&fd);
	}

	int status = change(&job, data, err);

	job.layout = SF_JOB_LAYOUT;
	if (!job.id)
		sf_file_remove(path.text, NULL);
	else if ((fd < 0 ? create(path.text, &job, err) : overwrite(fd, path.text, &job, slots, err)) < 0)
		return -1;
	return status;
}

void sf_job_add_end(struct sf_job *job, struct sf_task_end end)
{
	size_t dropped = SF_LEN(job->ends) - 1;

	for (size_t i = 0; i < SF_LEN(job->ends); i++)
		dropped = job->ends[i].status ? dropped : i;
	memmove(job->ends + 1, job->ends, dropped * sizeof(end));
	job->ends[0] = end;
}

struct sf_counters sf_job_counters(const struct sf_job *job)
{
	return (struct sf_counters){ &job->place, job->memory_dir, job->cpu_dir };
}

struct sf_step *sf_job_step(const struct sf_job *job, uint32_t id)
{
	SF_EACH(step, job->steps)
		if (step->id == id)
			return step;
	return NULL;
}

struct sf_step *sf_job_same_step(const struct sf_job *job, const struct sf_step *step)
{
	struct sf_step *found = sf_job_step(job, step->id);

	return found && found->stepd == step->stepd ? found : NULL;
}

void sf_job_threads(const struct sf_job *job, struct sf_tasks *threads)
{
	SF_FREE struct sf_pids tids = { 0 };

	SF_EACH(step, job->steps)
		sf_cgroup_all_threads(sf_cgroup_user(&job->place, step->id).text, &tids);
	SF_EACH(tid, tids)
		if (SF_GROW(*threads) && !sf_task_status(*tid, &SF_LAST(*threads)))
			threads->n--;
}

bool sf_job_is_suspended(const struct sf_job *job)
{
	SF_EACH(step, job->steps)
		if (sf_cgroup_is_frozen(sf_cgroup_user(&job->place, step->id).text))
			return true;
	return false;
}

bool sf_job_speaks(const struct sf_job *job)
{
	return !job->quiet &&
	       (job->node_count <= SPEAKERS || job->node_index % ((job->node_count + SPEAKERS - 1) / SPEAKERS) == 0);
}

int64_t sf_job_of(pid_t tid)
{
	SF_FREE struct sf_names entries = { 0 };
	struct sf_place place;
	struct stat about;
	int64_t id = -1;

	/* Users can name the cgroups that are delegated to them. */
	if (sf_cgroup_locate(tid, &place, NULL) < 0 || stat(place.job, &about) < 0 || about.st_uid != 0)
		return -1;
	if (sf_starts(basename(place.job), "job_") &&
	    sf_parse_count(basename(place.job) + strlen("job_"), UINT32_MAX, &id))
		return id;
	/* From 26.05 the folder's name is not the job's id. */
	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, NULL) == 0 && strcmp(job.place.job, place.job) == 0)
			return job.id;
	}
	return -1;
}

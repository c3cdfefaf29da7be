#include "common/job.h"

#include "common/lock.h"

#include <errno.h>

#define HEAD_BYTES offsetof(struct sf_job, steps)
#define ENTRY_BYTES (16 << 20)
#define SPEAKERS 4

const char *const sf_kind_names[SF_KINDS] = { "cap", "fanout", "stall", "memory", "adoption", "accounting", "stuck" };

static struct sf_path jobs_dir(void)
{
	struct sf_path dir;

	SF_SET(dir.text, "%s/jobs", sf_roots.run);
	return dir;
}

void sf_job_free(struct sf_job *job)
{
	free(job->steps.at);
	memset(&job->steps, 0, sizeof(job->steps));
}

void sf_job_list(struct sf_names *entries)
{
	sf_dir_list(jobs_dir().text, SF_FILES, entries);
}

void sf_job_sweep(void)
{
	sf_dir_sweep(jobs_dir().text);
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

static int load(const char *entry, struct sf_job *job, struct sf_buf *bytes, struct sf_err *err)
{
	memset(job, 0, sizeof(*job));
	if (sf_file_load(jobs_dir().text, entry, ENTRY_BYTES, bytes, err) < 0)
		return -1;
	if (bytes->length >= HEAD_BYTES)
		memcpy(job, bytes->data, HEAD_BYTES);
	errno = EPROTO;
	if (job->layout != SF_JOB_LAYOUT || (bytes->length - HEAD_BYTES) % sizeof(struct sf_step))
		return sf_fail(err, "%s/%s is damaged, or from another release", jobs_dir().text, entry);
	for (size_t at = HEAD_BYTES; at < bytes->length; at += sizeof(struct sf_step)) {
		struct sf_step *step = SF_PUSH(job->steps);

		if (!step)
			return sf_fail(err, "no memory for the steps of %s", entry);
		memcpy(step, bytes->data + at, sizeof(*step));
	}
	return 0;
}

int sf_job_read(const char *entry, struct sf_job *job, struct sf_err *err)
{
	SF_FREE struct sf_buf bytes = { 0 };

	return load(entry, job, &bytes, err);
}

static int store(const char *entry, struct sf_job *job, const struct sf_buf *before, struct sf_err *err)
{
	SF_FREE struct sf_buf after = { 0 };

	if (!job->id) {
		sf_file_remove(jobs_dir().text, entry);
		return 0;
	}
	job->layout = SF_JOB_LAYOUT;
	sf_buf_add(&after, (const char *)job, HEAD_BYTES);
	SF_EACH(step, job->steps)
		sf_buf_add(&after, (const char *)step, sizeof(*step));
	if (after.failed)
		return sf_fail(err, "no memory to store %s", entry);
	if (before->data && after.length == before->length && memcmp(after.data, before->data, after.length) == 0)
		return 0;
	if (!before->data && sf_dir_ensure(jobs_dir().text, 0755, err) < 0)
		return -1;
	return sf_file_replace(jobs_dir().text, entry, after.data, after.length,
			       (struct sf_file_style){ .mode = 0600, .reader = job->uid }, err);
}

int sf_job_update(const char *entry, double wait, sf_job_change *change, void *data, struct sf_err *err)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_JOB, sf_job_entry_id(entry), wait, err);
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	SF_FREE struct sf_buf before = { 0 };

	if (lock < 0 || (load(entry, &job, &before, err) < 0 && errno != ENOENT))
		return -1;

	int status = change(&job, data, err);

	return store(entry, &job, &before, err) < 0 ? -1 : status;
}

struct sf_step *sf_job_step(const struct sf_job *job, uint32_t id)
{
	SF_EACH(step, job->steps)
		if (step->id == id)
			return step;
	return NULL;
}

bool sf_job_speaks(const struct sf_job *job)
{
	return job->node_count <= SPEAKERS || job->node_index % ((job->node_count + SPEAKERS - 1) / SPEAKERS) == 0;
}

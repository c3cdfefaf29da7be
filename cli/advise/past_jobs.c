#include "cli/advise/past_jobs.h"

#include <fcntl.h>

#define MOST_HELD (1 << 19)

void sf_past_jobs_free(struct sf_past_jobs *jobs)
{
	free(jobs->held.at);
	for (size_t i = 0; i < SF_PAST_FILES; i++)
		if (jobs->files[i])
			fclose(jobs->files[i]);
}

/* /tmp is often in memory. */
static const char *folder(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

static FILE *open_nameless(void)
{
	char path[SF_PATH];
	int fd = SF_SET(path, "%s/stepfence-XXXXXX", folder()) ? mkostemp(path, O_CLOEXEC) : -1;

	return fd < 0 || unlink(path) < 0 ? NULL : fdopen(fd, "w+");
}

static int spill(struct sf_past_jobs *jobs, struct sf_err *err)
{
	jobs->spilled = true;
	SF_EACH(job, jobs->held) {
		FILE **file = &jobs->files[(job->id * 2654435761U >> 16) % SF_PAST_FILES];

		if ((!*file && !(*file = open_nameless())) || fwrite(job, sizeof(*job), 1, *file) != 1)
			return sf_fail(err, "cannot write a temporary file in %s: %m; TMPDIR names another folder",
				       folder());
	}
	jobs->held.n = 0;
	return 0;
}

int sf_past_jobs_add(struct sf_past_jobs *jobs, const struct sf_past_job *job, struct sf_err *err)
{
	if (jobs->held.n == MOST_HELD && spill(jobs, err) < 0)
		return -1;
	if (!SF_GROW(jobs->held))
		return sf_fail(err, "no memory for the job records");
	SF_LAST(jobs->held) = *job;
	return 0;
}

static int job_order(const struct sf_past_job *x, const struct sf_past_job *y)
{
	return x->id != y->id ? SF_ORDER(x->id, y->id) : SF_ORDER(x->uid, y->uid);
}

static int record_order(const void *a, const void *b)
{
	const struct sf_past_job *x = a, *y = b;

	return job_order(x, y)    ? job_order(x, y) :
	       x->cpus != y->cpus ? SF_ORDER(x->cpus, y->cpus) :
				    SF_ORDER(y->peak, x->peak);
}

/* Drops each record for which its job has another with no more CPUs and no lower peak. */
static void keep_worst(struct sf_past_jobs *jobs)
{
	struct sf_past_job *first = NULL;
	size_t kept = 0;

	SF_SORT(jobs->held, record_order);
	SF_EACH(job, jobs->held) {
		const struct sf_past_job record = *job;

		if (!first || job_order(first, &record) != 0)
			*(first = &jobs->held.at[kept++]) = record;
		else if (record.peak > jobs->held.at[kept - 1].peak)
			jobs->held.at[kept++] = record;
		first->capped |= record.capped;
		first->partition = first->partition ? first->partition : record.partition;
	}
	jobs->held.n = kept;
}

static int take_from_memory(struct sf_past_jobs *jobs, sf_past_job_taker *take, void *data, struct sf_err *err)
{
	keep_worst(jobs);
	for (size_t first = 0, end; first < jobs->held.n; first = end) {
		for (end = first + 1; end < jobs->held.n && job_order(&jobs->held.at[first], &jobs->held.at[end]) == 0;)
			end++;
		if (take(&jobs->held.at[first], end - first, data) < 0)
			return sf_fail(err, "no memory for the job records");
	}
	return 0;
}

static int load(struct sf_past_jobs *jobs, FILE *file, struct sf_err *err)
{
	struct sf_past_job job;

	if (fflush(file) != 0 || fseek(file, 0, SEEK_SET) != 0)
		return sf_fail(err, "cannot write a temporary file in %s: %m; TMPDIR names another folder", folder());
	for (size_t join_at = MOST_HELD; fread(&job, sizeof(job), 1, file) == 1;) {
		/* A few ids can have most of the records. */
		if (jobs->held.n == join_at) {
			keep_worst(jobs);
			join_at = SF_MAX(join_at, 2 * jobs->held.n);
		}
		if (!SF_GROW(jobs->held))
			return sf_fail(err, "no memory for the job records");
		SF_LAST(jobs->held) = job;
	}
	return ferror(file) ? sf_fail(err, "cannot read a temporary file in %s: %m", folder()) : 0;
}

int sf_past_jobs_each(struct sf_past_jobs *jobs, sf_past_job_taker *take, void *data, struct sf_err *err)
{
	if (!jobs->spilled)
		return take_from_memory(jobs, take, data, err);
	if (spill(jobs, err) < 0)
		return -1;
	for (size_t i = 0; i < SF_PAST_FILES; i++) {
		if (jobs->files[i] &&
		    (load(jobs, jobs->files[i], err) < 0 || take_from_memory(jobs, take, data, err) < 0))
			return -1;
		jobs->held.n = 0;
	}
	return 0;
}

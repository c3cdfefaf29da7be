#include "lib/findings/store.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/base/trust.h"
#include "lib/jobs/census.h"

#define NODE_FILE "node"
#define FILE_BYTES (16 << 20)
#define LOCK_SECONDS 0.5

/* What a full run folder has refused. This process goes on from it, and so announces nothing twice. */
static struct SF_VEC(struct unsaved {
	struct sf_name name;
	struct sf_buf bytes;
}) unsaved;

#define FOLDER sf_in_run("findings").text

static struct sf_name name_of(const struct sf_job *job)
{
	return job ? sf_job_entry(job->id, job->node) : (struct sf_name){ NODE_FILE };
}

static struct unsaved *find_unsaved(const struct sf_job *job)
{
	SF_EACH(one, unsaved)
		if (strcmp(one->name.text, name_of(job).text) == 0)
			return one;
	return NULL;
}

void sf_findings_load(const struct sf_job *job, struct sf_findings *findings)
{
	const struct unsaved *kept = find_unsaved(job);
	SF_FREE struct sf_buf file = { 0 };
	const struct sf_buf *bytes = kept ? &kept->bytes : &file;

	findings->n = 0;
	findings->unsaved = kept;
	if (!kept)
		sf_file_load(FOLDER, name_of(job).text, FILE_BYTES, &file, NULL);
	for (size_t at = 0; at + sizeof(struct sf_finding) <= bytes->length && SF_GROW(*findings);
	     at += sizeof(struct sf_finding)) {
		const struct sf_finding *finding = memcpy(&SF_LAST(*findings), bytes->data + at, sizeof(*finding));

		/* A requeued job keeps its id. */
		if (finding->layout != SF_FINDING_LAYOUT || finding->kind >= SF_FINDING_KINDS ||
		    (job && finding->job_started != job->started))
			findings->n--;
	}
}

static void forget_unsaved(const struct sf_job *job)
{
	struct unsaved *kept = find_unsaved(job);

	if (!kept)
		return;
	free(kept->bytes.data);
	*kept = unsaved.at[--unsaved.n];
}

void sf_findings_remove(const struct sf_job *job)
{
	forget_unsaved(job);
	sf_file_remove(FOLDER, name_of(job).text);
}

static uint64_t hash_of(const struct sf_findings *findings)
{
	return sf_hash((const char *)findings->at, findings->n * sizeof(*findings->at));
}

static void save_if_changed(const struct sf_job *job, struct sf_findings *findings, uint64_t *hash)
{
	const struct sf_file_style style = { .mode = 0600, .reader = job ? job->uid : 0 };
	const size_t length = findings->n * sizeof(*findings->at);
	const uint64_t before = *hash;
	static double quiet_until;
	struct sf_err err;

	*hash = hash_of(findings);
	if (*hash == before && !findings->unsaved)
		return;
	forget_unsaved(job);
	findings->unsaved =
		length && (sf_dir_ensure(FOLDER, 0755, &err) < 0 ||
			   sf_file_replace(FOLDER, name_of(job).text, findings->at, length, style, &err) < 0);
	if (!length)
		sf_findings_remove(job);
	if (!findings->unsaved || !SF_GROW(unsaved))
		return;
	sf_log_rarely(&quiet_until, "%s", err.text);
	SF_LAST(unsaved).name = name_of(job);
	sf_buf_add(&SF_LAST(unsaved).bytes, (const char *)findings->at, length);
}

int sf_findings_hand_over(const struct sf_job *job, const struct sf_check_results *results, sf_findings_speaker *speak,
			  void *data, struct sf_findings *findings)
{
	SF_CLOSE int lock = sf_lock(SF_LOCK_FINDINGS, job ? job->id : 0, LOCK_SECONDS, NULL);

	if (lock < 0)
		return -1;
	sf_findings_load(job, findings);

	uint64_t hash = hash_of(findings);

	sf_findings_take(findings, job, results);
	save_if_changed(job, findings, &hash);
	speak(job, findings, data);
	save_if_changed(job, findings, &hash);
	return 0;
}

static bool any_silences(const struct sf_findings *findings)
{
	SF_EACH(finding, *findings)
		if (finding->open && finding->text.silences)
			return true;
	return false;
}

bool sf_findings_may_tell(const struct sf_job *job, const struct sf_findings *findings, const char *wchan_states)
{
	SF_FREE struct sf_findings of_node = { 0 };

	sf_findings_load(NULL, &of_node);
	return !any_silences(findings) && !any_silences(&of_node) && !sf_job_may_wait_for_filesystem(job, wchan_states);
}

void sf_findings_sweep(void)
{
	SF_FREE struct sf_names names = { 0 };

	sf_dir_list(FOLDER, SF_FILES, &names);
	SF_EACH(name, names)
		if (strcmp(name->text, NODE_FILE) != 0 && !sf_job_is_listed(name->text))
			sf_file_remove(FOLDER, name->text);
	sf_dir_sweep(FOLDER);
}

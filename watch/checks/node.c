/* The jobs together have come to the node's reserve of PIDs. lib/jobs/cap.c has the arithmetic. */
#include "watch/checks/wording.h"

#include "lib/jobs/cap.h"

#define MOST_NAMED 12
#define ADVICE \
	"Have the largest jobs start fewer processes at a time, lower their cap, or raise kernel.pid_max and kernel.threads-max."

static bool is_large(const struct sf_host *host, int64_t holds, int64_t refusals)
{
	return holds * (refusals ? 10 : 2) >= sf_node_fair_share(host);
}

/* Returns how many jobs are large. The holdings come largest first. */
static size_t describe_node(const struct sf_node_reading *node, struct sf_check_result *result)
{
	SF_FREE struct sf_buf text = { 0 };
	struct sf_buf details = { 0 };
	bool enforced = false;
	size_t large = 0;

	sf_buf_printf(&details, "{\"jobs\":[");
	SF_EACH(holding, node->holdings) {
		uint32_t job = sf_job_entry_id(holding->entry.text);

		SF_SET(result->text.node, "%s", strchrnul(holding->entry.text, '.') + 1);
		if (!is_large(&node->host, holding->holds, holding->node_refusals))
			continue;
		enforced |= holding->enforced;
		sf_buf_printf(&details, "%s%u", large ? "," : "", job);
		if (large++ < MOST_NAMED)
			sf_buf_printf(&text, "%sjob %u with %s", text.length ? ", " : "; the largest holders are ", job,
				      sf_count(holding->holds).text);
	}
	sf_buf_printf(&details, "]}");
	result->details = details.data;
	SF_SET(result->text.evidence, "%s of the node's %s process ids are in use%s%s",
	       sf_count(node->host.in_use).text, sf_count(node->host.most).text, sf_buf_text(&text),
	       !large   ? ", mostly outside large jobs" :
	       enforced ? "; those jobs have little or no room to grow" :
			  "; nothing is refused, because the cap is not enforced");
	SF_SET(result->text.advice, ADVICE);
	return large;
}

/* Jobs that start together reach the reserve a moment apart, so the list of them has to stand for one reading. */
struct last_reading {
	bool was_short;
	size_t large_jobs;
};

static enum sf_tristate check_node(const struct sf_node_reading *node, struct sf_check_memory *memory,
				   struct sf_check_results *results)
{
	struct last_reading *last = memory->own, now = { .was_short = node->short_of_pids == SF_YES };
	struct sf_check_result result = { .kind = SF_FINDING_NODE };

	if (now.was_short)
		now.large_jobs = describe_node(node, &result);
	sf_results_add(results, &result,
		       now.was_short && last->was_short && now.large_jobs == last->large_jobs ? SF_YES : SF_UNKNOWN,
		       NULL, 0);
	*last = now;
	return node->short_of_pids == SF_NO ? SF_NO : SF_UNKNOWN;
}

/* The job's owner can read this, so it names no other job. */
static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	const struct sf_node_reading *node = reading->node;
	const struct sf_job *job = reading->job;
	bool newly_refused = job->node_refusals && !sf_finding_of(reading->findings, SF_FINDING_NODE)->text.message[0];

	(void)memory;
	if (!newly_refused && node->short_of_pids != SF_YES)
		return node->short_of_pids;
	if (!job->node_refusals && !is_large(&node->host, job->holds, 0))
		return SF_NO;
	SF_SET(result->text.evidence, "%s of the node's %s process ids are in use, and this job holds %s%s",
	       sf_count(node->host.in_use).text, sf_count(node->host.most).text, sf_count(job->holds).text,
	       job->node_refusals ? "; forks were refused, to keep the node's reserve" : "");
	SF_SET(result->text.advice, ADVICE);
	if (job->node_refusals)
		SF_SET(result->text.message,
		       "node %s is running out of process ids, so job %u could not grow past %s processes and threads.\n"
		       "That is the node's limit, and not the job's own cap. " SF_REFUSED_WORDS
		       "\nStart fewer processes at a time.",
		       job->node, job->id, sf_count(job->peak).text);
	return SF_YES;
}

const struct sf_check sf_check_node = { SF_FINDING_NODE, .of_job = check, .of_node = check_node,
					.own_size = sizeof(struct last_reading) };

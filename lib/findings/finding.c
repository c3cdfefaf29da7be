#include "lib/findings/finding.h"

#include "lib/base/log.h"

#define KIND(value, word, when, ...) { .name = #word, .telling = when, __VA_ARGS__ },

const struct sf_kind sf_kinds[SF_FINDING_KINDS] = { SF_KINDS(KIND) };

bool sf_hold_has_lasted(const struct sf_hold *hold, int64_t finding_hold)
{
	return (hold->since > 0 ? sf_now() - hold->since : 0) >= (double)finding_hold;
}

/* One answer of no is forgiven, since samples are noisy. */
static enum sf_tristate settle(struct sf_hold *hold, bool holds, int64_t finding_hold)
{
	hold->misses = holds ? 0 : SF_MIN(hold->misses + 1, 2);
	if (holds && hold->since == 0)
		hold->since = sf_now();
	if (hold->misses < 2)
		return holds && sf_hold_has_lasted(hold, finding_hold) ? SF_YES : SF_UNKNOWN;
	hold->since = 0;
	return SF_NO;
}

void sf_results_add(struct sf_check_results *results, const struct sf_check_result *result, enum sf_tristate holds,
		    struct sf_hold *hold, int64_t finding_hold)
{
	if (holds != SF_UNKNOWN && sf_kinds[result->kind].held && !result->certain)
		holds = settle(hold, holds == SF_YES, finding_hold);
	results->over[result->kind] = holds == SF_NO;
	if (holds == SF_YES && SF_GROW(results->holding))
		SF_LAST(results->holding) = *result;
	else
		free(result->details);
}

void sf_results_free(struct sf_check_results *results)
{
	SF_EACH(result, results->holding)
		free(result->details);
	free(results->holding.at);
}

const struct sf_finding *sf_finding_of(const struct sf_findings *findings, enum sf_finding_kind kind)
{
	static struct sf_finding none;

	SF_EACH(finding, *findings)
		if (finding->kind == kind)
			return finding;
	return &none;
}

static void make_message_due(struct sf_finding *finding, const struct sf_job *job)
{
	if (job && finding->message == SF_MESSAGE_NONE && finding->text.message[0] &&
	    (sf_job_speaks(job) || (finding->text.only_here && !job->quiet)))
		finding->message = SF_MESSAGE_DUE;
}

static struct sf_finding *find_or_add(struct sf_findings *findings, const struct sf_check_result *result)
{
	SF_EACH(finding, *findings)
		if (finding->kind == result->kind && finding->key == result->key)
			return finding;
	return SF_PUSH(*findings);
}

static void open_finding(struct sf_findings *findings, const struct sf_job *job, const struct sf_check_result *result)
{
	const struct sf_kind *kind = &sf_kinds[result->kind];
	struct sf_finding *finding = find_or_add(findings, result);

	if (!finding || (finding->open ? !kind->refreshes : finding->opened && kind->once))
		return;
	if (!finding->opened)
		*finding = (struct sf_finding){ SF_FINDING_LAYOUT,      result->kind, result->key,
						job ? job->started : 0, sf_date(),    .opened_at = sf_now() };
	finding->open = true;
	if (result->text.evidence[0])
		finding->text = result->text;
	SF_SET(finding->details, "%s", result->details ? result->details : "");
	if (kind->telling != SF_TELL_AFTERWARDS)
		make_message_due(finding, job);
}

static void close_finding(struct sf_finding *finding, const struct sf_job *job)
{
	const struct sf_kind *kind = &sf_kinds[finding->kind];

	finding->open = false;
	if (kind->telling == SF_TELL_AFTERWARDS)
		make_message_due(finding, job);
	else if (kind->telling == SF_TELL_WHILE_OPEN && finding->message == SF_MESSAGE_DUE)
		finding->message = finding->tries ? SF_MESSAGE_DONE : SF_MESSAGE_NONE;
	if (job && !kind->of_node)
		sf_log(LOG_INFO, "job %u on %s: %s has ended", job->id, job->node, kind->name);
}

static bool holds(const struct sf_check_results *results, const struct sf_finding *finding)
{
	SF_EACH(result, results->holding)
		if (result->kind == finding->kind && result->key == finding->key)
			return true;
	return false;
}

static int kind_order(const void *a, const void *b)
{
	const struct sf_finding *x = a, *y = b;

	return x->kind != y->kind ? SF_ORDER(x->kind, y->kind) : SF_ORDER(x->key, y->key);
}

void sf_findings_take(struct sf_findings *findings, const struct sf_job *job, const struct sf_check_results *results)
{
	SF_EACH(finding, *findings)
		if (finding->open && results->over[finding->kind] && !holds(results, finding))
			close_finding(finding, job);
	SF_EACH(result, results->holding)
		open_finding(findings, job, result);
	SF_SORT(*findings, kind_order);
}

/* A mount or device that has stopped answering. watch/hung_mounts.c finds them. */
#include "watch/checks/check.h"

#include "lib/evidence/hung_mount.h"
#include "lib/evidence/verdict.h"

static enum sf_tristate check_node(const struct sf_node_reading *node, struct sf_check_memory *memory,
				   struct sf_check_results *results)
{
	(void)memory;
	if (!node->hung_mounts)
		return SF_UNKNOWN;
	SF_EACH(mount, *node->hung_mounts) {
		struct sf_check_result result = { SF_FINDING_HUNG, mount->number,
						  .text.silences = mount->blocked.where.public };
		struct sf_hung_mount shown = *mount;
		SF_JSON details = sf_json_document();

		sf_hung_mount_to_json(mount, details);
		result.details = strdup(sf_json_line(details));
		sf_blocked_place_remove_private(&shown.blocked);
		result.text.revision = 2 * (int64_t)mount->jobs.n + mount->proven;
		SF_SET(result.text.node, "%s", mount->jobs.n ? mount->jobs.at->node : "");
		SF_SET(result.text.evidence, "%s", sf_hung_mount_evidence(&shown).text);
		SF_SET(result.text.advice, "%s", sf_verdict_blocked_advice(&shown.blocked).text);
		SF_SET(result.text.message, "the wait in %s lasted %s", sf_verdict_blocked_place(&shown.blocked).text,
		       sf_span(sf_now() - mount->since_at).text);
		sf_results_add(results, &result, SF_YES, NULL, 0);
	}
	return SF_NO;
}

static void describe_share(const struct sf_hung_mount *mount, const struct sf_hung_job *job,
			   struct sf_finding_text *text)
{
	const struct sf_cause *cause = mount->blocked.diagnosis.cause;
	const char *place = job->place[0] ? job->place : cause->place;

	text->silences = true;
	SF_SET(text->cause, "%s", cause->name);
	SF_SET(text->evidence, "the job hangs in %s", place);
	SF_SET(text->advice, "%s", sf_cause_blame(cause, mount->blocked.where.public));
	SF_SET(text->message,
	       "job %lld hung on %s for about %s, in %.200s.\n%s\nThe hang has ended. The lost time counts against the job's time limit.",
	       (long long)job->id, job->node, sf_span(sf_now() - mount->since_at).text, place, text->advice);
}

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	(void)memory;
	if (!reading->node->hung_mounts)
		return SF_UNKNOWN;
	SF_EACH(mount, *reading->node->hung_mounts) {
		const struct sf_hung_job *share = sf_hung_mount_job(mount, reading->job->id, reading->job->node);

		if (share) {
			describe_share(mount, share, &result->text);
			return SF_YES;
		}
	}
	return SF_NO;
}

const struct sf_check sf_check_hung = { SF_FINDING_HUNG, .of_job = check, .of_node = check_node };

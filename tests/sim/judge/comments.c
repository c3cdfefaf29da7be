/* Invariant 10: what is published is true, is cleared, and never replaces what someone else has written. */
#include "tests/sim/judge/comments.h"

#include "tests/sim/judge/record.h"

#include <stdlib.h>

#define MOST_CALLS 20
#define MOST_EARNED 4
/* A node looks at its hangs every few seconds, and nodes within a minute of each other do not write again. */
#define SLACK_SECONDS 100

struct outage outage;
struct publishing_calls publishing_calls;

static struct publisher_record {
	char read[256];
	bool has_reading, is_taken_over;
	int calls;
	double ration, ration_at;
} publishers[MOST_PUBLISHERS];

void judge_comments_reset(void)
{
	memset(publishers, 0, (size_t)outage.nodes * sizeof(*publishers));
	publishing_calls = (struct publishing_calls){ 0 };
}

void judge_outside_comment(int node)
{
	publishers[node].is_taken_over = true;
}

void judge_new_ration(int node)
{
	publishers[node].ration = MOST_CALLS;
}

void judge_comment_call(int node)
{
	struct publisher_record *record = &publishers[node];

	record->ration += (world.time - record->ration_at) / world.site.recheck_interval - 1;
	record->ration = fmin(record->ration, MOST_CALLS + MOST_EARNED);
	record->ration_at = world.time;
	if (record->ration < -MOST_EARNED)
		violated("limit on calls", "too many calls about the comment of node %d", node);
	if (!outage.may_publish)
		violated("10", "a call about a comment against Publish=no");
	if (++record->calls > publishing_calls.most_by_a_node)
		publishing_calls.most_by_a_node = record->calls;
}

void judge_comment_reading(int node)
{
	COPY(publishers[node].read, outage.comments[node]);
	publishers[node].has_reading = true;
}

static bool is_our_comment(const char *text)
{
	return starts(text, "stepfence: ") && !strstr(text, OTHERS_TEXT);
}

void judge_comment(int node, const char *text)
{
	struct publisher_record *record = &publishers[node];

	if (!record->has_reading)
		violated("10", "the comment of node %d is written without being read first", node);
	if (record->read[0] && !is_our_comment(record->read))
		violated("10", "the comment \"%s\" is replaced", record->read);
	if (strcmp(record->read, text) == 0)
		violated("10", "the comment \"%s\" is written again", text);
	if (outage.private_jobs && strstr(text, "jobs="))
		violated("10", "a comment names a job against PrivateData");
	record->has_reading = false;
}

void judge_verdict(const char *text)
{
	publishing_calls.database_writes++;
	if (!outage.may_publish)
		violated("10", "a verdict against Publish=no");
	if (outage.was_turned_off && !strstr(outage.system_comment, "stepfence: "))
		violated("10", "a first verdict after publishing was turned off");
	if (outage.has_others_text && !strstr(text, OTHERS_TEXT))
		violated("10", "the verdict \"%s\" has lost the text that was there", text);
	if (strcmp(text, outage.system_comment) == 0)
		violated("10", "the verdict \"%s\" is written again", text);
}

static const char *missing_verdict(void)
{
	const char *verdict = strstr(outage.system_comment, "stepfence: hung cause=nfs mount=/home server=nfs3 ");
	const char *seconds = verdict ? strstr(verdict, " seconds=") : NULL;
	const double lost = fmin(outage.hang_ended, outage.job_ended) - outage.hang_began;

	if (outage.has_booted || (outage.was_turned_off && !verdict))
		return NULL;
	if (!verdict || !strstr(verdict, " fault=cluster"))
		return "a job has hung, and has no verdict";
	if (strstr(verdict + 1, "stepfence: "))
		return "one hang has two verdicts";
	if (outage.hang_ended == NEVER && outage.job_ended == NEVER)
		return seconds ? "a job still hangs, and its verdict says that it does not" : NULL;
	if (!seconds || fabs(strtod(seconds + strlen(" seconds="), NULL) - lost) > SLACK_SECONDS + lost / 10)
		return "the verdict does not give the time that the job has lost";
	return NULL;
}

const char *judge_published(void)
{
	const bool hangs = outage.may_publish && !outage.was_turned_off && outage.hang_ended == NEVER;

	if (outage.was_turned_off && outage.has_booted)
		return NULL;
	for (int node = 0; node < outage.nodes; node++) {
		if (!hangs && is_our_comment(outage.comments[node]))
			return "nothing hangs, and a comment of ours is left";
		if (outage.job_ended != NEVER && is_our_comment(outage.comments[node]) &&
		    strstr(outage.comments[node], " job"))
			return "a comment names a job that has ended";
		if (hangs && outage.job_ended == NEVER && !publishers[node].is_taken_over &&
		    !strstr(outage.comments[node], outage.private_jobs ? " job_count=1" : " jobs=7"))
			return "a job hangs, and its node's comment does not say so";
	}
	return outage.may_publish ? missing_verdict() : NULL;
}

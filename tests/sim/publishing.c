/* Histories of one outage under one job, in which the real lib/publish/ runs on each of the job's nodes. */
#include "tests/sim/sim.h"

#include "lib/publish/node_comment.h"
#include "lib/publish/verdicts.h"
#include "lib/slurm/comments.h"
#include "tests/sim/judge/comments.h"

#define ROUND_SECONDS 2
#define QUIET_SECONDS 7200
#define MOST_RECORDS 2

static struct host {
	struct sf_publication live, saved;
	struct sf_verdict_record saved_verdicts[MOST_RECORDS];
	double sees_after; /* each node sees the hang begin and end in its own time */
	bool crashed, second_job_hangs;
} hosts[MOST_PUBLISHERS], *host;
static bool slurmdbd_silent;

static int number_of(const struct host *one)
{
	return (int)(one - hosts);
}

/* What lib/publish/ calls. */

static bool goes_on(void)
{
	host->crashed |= happens(world.odds.crash);
	return !host->crashed;
}

int sf_publication_save(const struct sf_publication *publication)
{
	if (!goes_on())
		return -1;
	host->saved = *publication;
	SF_EACH(record, publication->verdicts)
		host->saved_verdicts[record - publication->verdicts.at] = *record;
	return 0;
}

static bool reaches_controller(const char *what, const char *text)
{
	if (!goes_on())
		return false;
	TRACE("%s %s \"%s\"", what, host->live.node, text);
	judge_comment_call(number_of(host));
	return !world.controller_silent && !happens(world.odds.call);
}

static int reply(struct sf_err *err)
{
	return goes_on() && !happens(world.odds.call) ? 0 : sf_fail(err, "the reply is lost");
}

int sf_slurm_read_comment(const struct sf_slurm *slurm, struct sf_slurm_comment *comment, struct sf_err *err)
{
	(void)slurm;
	if (!reaches_controller("read the comment of", outage.comments[number_of(host)]))
		return sf_fail(err, "no answer");
	comment->no_such_node = comment->cut = false;
	comment->private_jobs = outage.private_jobs;
	SF_SET(comment->text, "%s", outage.comments[number_of(host)]);
	judge_comment_reading(number_of(host));
	return reply(err);
}

int sf_slurm_write_comment(const struct sf_slurm *slurm, const char *text, struct sf_err *err)
{
	(void)slurm;
	if (!reaches_controller("COMMENT", text))
		return sf_fail(err, "no answer");
	judge_comment(number_of(host), text);
	SF_SET(outage.comments[number_of(host)], "%s", text);
	return reply(err);
}

static int64_t date_of(double time)
{
	return sf_date() - (int64_t)(world.time - time);
}

int sf_slurm_amend_job(const struct sf_slurm *slurm, struct sf_amendment *amendment, struct sf_err *err)
{
	SF_FREE struct sf_buf after = { 0 };

	(void)slurm;
	if (!goes_on() || slurmdbd_silent || happens(world.odds.call))
		return sf_fail(err, "no answer");
	publishing_calls.database_reads++;
	amendment->has_ended = outage.job_ended != NEVER;
	amendment->result = SF_AMENDMENT_NEEDLESS;
	if (amendment->amend(outage.system_comment, amendment->has_ended ? date_of(outage.job_ended) : 0,
			     amendment->data, &after)) {
		TRACE("%s gives the verdict \"%s\"", host->live.node, after.data);
		judge_verdict(after.data);
		SF_SET(outage.system_comment, "%s", after.data);
		amendment->result = SF_AMENDMENT_WRITTEN;
	}
	return reply(err);
}

/* The nodes. */

static bool job_is_here(int64_t job, const char *node)
{
	(void)job, (void)node;
	return outage.job_ended == NEVER;
}

static void start_again(void)
{
	free(host->live.verdicts.at);
	host->live = host->saved;
	host->live.verdicts = (typeof(host->live.verdicts)){ 0 };
	for (size_t i = 0; i < host->saved.verdicts.n && SF_GROW(host->live.verdicts); i++)
		SF_LAST(host->live.verdicts) = host->saved_verdicts[i];
	SF_SET(host->live.node, "n%d", number_of(host) + 1);
	host->crashed = false;
}

static void boot(void)
{
	host->saved = (struct sf_publication){ 0 };
	start_again();
	judge_new_ration(number_of(host));
}

/* As watch/publisher.c does. */
static void run_round(void)
{
	const double seen = world.time - host->sees_after;
	const bool waits = seen < outage.job_ended;
	const size_t hangs = seen >= outage.hang_began + (double)config.finding_hold && seen < outage.hang_ended;
	struct sf_notice hang = { .cause = "nfs",
				  .place = { "/home", "nfs3" },
				  .since = hangs ? date_of(outage.hang_began + host->sees_after) : 0,
				  .seconds = SF_NOTICE_LASTS };
	struct sf_job_trouble trouble = { 1, HUNG_JOB, number_of(host), true, hang, outage.nodes > 1 };

	SF_SET(trouble.notice.node, "%s", host->live.node);
	if (!waits)
		trouble.notice.seconds = date_of(outage.job_ended) - hang.since;
	hang.jobs = !waits ? NULL : host->second_job_hangs ? "7,8" : "7";
	hang.job_count = waits ? 1 + host->second_job_hangs : 0;
	sf_verdicts_follow(&host->live, &(struct sf_job_troubles){ &trouble, hangs }, job_is_here, &config);
	sf_node_comment_keep(&host->live, &(struct sf_notices){ &hang, hangs }, &config);
	sf_verdicts_send(&host->live, &config);
	sf_publication_save(&host->live);
	if (host->crashed) {
		TRACE("the publisher of %s crashes", host->live.node);
		start_again();
	}
}

static void write_others_comment(void)
{
	char *comment = outage.comments[number_of(host)];
	const unsigned kind = below(3);

	/* It is cleared, replaced, or added to. */
	sf_format(comment + (kind == 2 ? SF_MIN(strlen(comment), 128) : 0), 64, "%s", kind ? " " OTHERS_TEXT : "");
	TRACE("someone makes the comment of %s \"%s\"", host->live.node, comment);
	judge_outside_comment(number_of(host));
}

static void disturb(void)
{
	host = &hosts[below((unsigned)outage.nodes)];
	if (happens(10))
		write_others_comment();
	if (happens(100))
		host->second_job_hangs = !host->second_job_hangs;
	if (happens(10))
		world.controller_silent = !world.controller_silent;
	if (happens(10))
		slurmdbd_silent = !slurmdbd_silent;
	if (happens(1)) {
		TRACE("%s boots", host->live.node);
		outage.has_booted = true;
		boot();
	}
}

static void run_for(double seconds, double pause, bool disturbed)
{
	for (const double end = world.time + seconds; world.time < end; world.time += pause) {
		if (disturbed)
			disturb();
		for (host = hosts; host < hosts + outage.nodes; host++)
			run_round();
	}
}

static void settle(void)
{
	const double end = world.time + QUIET_SECONDS;

	TRACE("the faults stop");
	world.odds.call = world.odds.crash = 0;
	world.controller_silent = slurmdbd_silent = false;
	for (host = hosts; host < hosts + outage.nodes; host++)
		host->second_job_hangs = false;
	do
		run_for(200, 20, false);
	while (judge_published() && world.time < end);
	if (judge_published())
		violated("10", "%s", judge_published());
}

static void begin_outage(uint64_t seed, bool tracing, int nodes)
{
	begin_history(seed, tracing);
	outage.nodes = nodes;
	outage.may_publish = true;
	outage.was_turned_off = outage.private_jobs = outage.has_booted = outage.has_others_text = slurmdbd_silent =
		false;
	outage.hang_began = outage.hang_ended = outage.job_ended = NEVER;
	outage.system_comment[0] = '\0';
	judge_comments_reset();
	for (host = hosts; host < hosts + nodes; host++) {
		outage.comments[number_of(host)][0] = '\0';
		host->sees_after = below(15);
		host->second_job_hangs = false;
		boot();
	}
}

static void begin_hang(void)
{
	TRACE("the server hangs");
	outage.hang_began = world.time;
	for (int node = 0; node < outage.nodes; node++)
		judge_new_ration(node);
}

static void run_with_faults(double seconds)
{
	world.odds.call = below(2) ? 0 : below(400);
	world.odds.crash = below(2) ? 0 : below(50);
	run_for(seconds, ROUND_SECONDS + below(8), below(4));
}

void run_publishing_history(uint64_t seed, bool tracing)
{
	begin_outage(seed, tracing, 1 + (int)(seed % 3));
	outage.may_publish = below(16) > 0;
	config.publish = outage.may_publish;
	outage.private_jobs = below(4) == 0;
	outage.has_others_text = below(2);
	SF_SET(outage.system_comment, "%s", outage.has_others_text ? OTHERS_TEXT : "");
	run_with_faults(below(60));
	begin_hang();
	run_with_faults(200 + below(900));
	if (below(2))
		settle();
	*(below(2) ? &outage.hang_ended : &outage.job_ended) = world.time;
	TRACE("the %s", outage.job_ended == NEVER ? "server is back" : "job ends");
	if (below(8) == 0) {
		TRACE("publishing is turned off");
		config.publish = false;
		outage.was_turned_off = true;
	}
	run_with_faults(below(300));
	settle();
	outage.hang_ended = SF_MIN(outage.hang_ended, world.time);
	settle();
}

bool run_wide_outage(bool tracing)
{
	begin_outage(1, false, tracing ? 1 : MOST_PUBLISHERS);
	run_for(10, ROUND_SECONDS, false);
	world.tracing = tracing;
	/* Each node has read its comment once after its boot, which is no cost of the hang's. */
	judge_comments_reset();
	begin_hang();
	run_for(600, ROUND_SECONDS, false);
	settle();
	outage.hang_ended = world.time;
	run_for(300, ROUND_SECONDS, false);
	outage.job_ended = world.time;
	settle();

	const bool is_cheap = publishing_calls.most_by_a_node == 4 && publishing_calls.database_writes <= 4;

	printf("%s simulator: a hang on %d nodes costs each %d calls to slurmctld, and all %d reads and %d writes of slurmdbd\n",
	       is_cheap ? "ok" : "not ok", outage.nodes, publishing_calls.most_by_a_node,
	       publishing_calls.database_reads, publishing_calls.database_writes);
	return is_cheap;
}

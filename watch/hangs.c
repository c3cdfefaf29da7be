/* The process that finds hung mounts and devices while their jobs still run, and what makes the worker start it. */
#include "watch/watch.h"

#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/evidence/blame.h"
#include "lib/evidence/verdict.h"
#include "lib/incident/driver.h"
#include "lib/incident/notify.h"
#include "lib/kernel/nfs_ping.h"
#include "lib/kernel/fuse.h"
#include "watch/conditions.h"
#include "watch/follower.h"
#include "watch/waiters.h"

#define SERVER_SECONDS 4
#define PING_SECONDS 2
#define LOCK_SECONDS 1
/* Scans take at most one part in this many of a core. */
#define SCAN_SHARE 200

static double look_interval(const struct sf_config *config)
{
	return SF_MAX((double)config->watch_interval, (double)config->finding_hold / 8);
}

/* The finding in each job's entry, which its owner can read. */

struct entering {
	const struct sf_hung *hung;
	bool ended;
};

static int enter(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct entering *entering = data;
	const struct sf_hung *hung = entering->hung;
	struct sf_finding *finding = &job->findings[SF_FINDING_HUNG];
	struct sf_hang hang = hung->hang;
	const char *blame = sf_blame(hang.diagnosis.cause->name, hang.where.public);

	(void)err;
	if (!job->id || (entering->ended && !finding->open))
		return 0;
	sf_hang_remove_private(&hang);
	/* The administrator is told once for the node, and the owner once the output cannot hang on this mount. */
	finding->announced = true;
	finding->open = !entering->ended;
	finding->opened = finding->opened ? finding->opened : hung->opened;
	SF_SET(finding->cause, "%s", hang.diagnosis.cause->name);
	SF_SET(finding->evidence, "the job hangs in %s", sf_verdict_hang_place(&hang).text);
	SF_SET(finding->advice, "%s", blame);
	if (!entering->ended || finding->message[0])
		return 0;
	finding->untold = sf_job_speaks(job);
	SF_SET(finding->message,
	       "job %u hung on %s for about %s, in %.200s.\n%s\nThe hang has ended. The lost time counts against the job's time limit.",
	       job->id, job->node, sf_span(sf_now() - hung->since_at).text, sf_verdict_hang_place(&hang).text, blame);
	return 0;
}

static void enter_in_jobs(const struct sf_hung *hung, bool ended)
{
	SF_EACH(job, hung->jobs)
		sf_job_update(sf_job_entry((uint32_t)job->id, job->node).text, LOCK_SECONDS, enter,
			      &(struct entering){ hung, ended }, NULL);
}

static void announce(const struct sf_hung *hung, bool ended, const struct sf_config *config)
{
	SF_JSON event = sf_json_document();
	const char *node = hung->jobs.n ? hung->jobs.at->node : "";
	struct sf_hung shown = *hung;
	struct sf_err err;

	sf_hang_remove_private(&shown.hang);
	if (ended)
		sf_log(LOG_NOTICE, "node %s: hung has ended: the wait in %s lasted %s", node,
		       sf_verdict_hang_place(&shown.hang).text, sf_span(sf_now() - hung->since_at).text);
	else
		sf_log(LOG_WARNING, "node %s: hung: %s. %s", node, sf_hung_evidence(&shown).text,
		       sf_verdict_hang_advice(&shown.hang).text);
	sf_json_add_text(event, "node", "%s", node);
	sf_hung_to_json(hung, event);
	if (sf_notify(config, ended ? "hang_ended" : "finding", event, &err) < 0)
		sf_log(LOG_ERR, "NotifyProgram did not get the event: %s", err.text);
}

static bool has_job(const struct sf_hung *hung, const struct sf_waiter *waiter)
{
	SF_EACH(job, hung->jobs)
		if (job->id == waiter->job && strcmp(job->node, waiter->node) == 0)
			return true;
	return false;
}

static int job_order(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_hung_job *)a)->id, ((const struct sf_hung_job *)b)->id);
}

static void add_waiters(struct sf_hung *hung, const struct sf_waiters *waiters)
{
	uint64_t key = sf_hung_key(&hung->hang);

	/* With no thread that is known to wait, the list serves to tell whether one still may. */
	if (hung->hang.threads)
		hung->processes.n = 0;
	SF_EACH(waiter, *waiters) {
		if (waiter->key != key)
			continue;
		if (hung->processes.n < SF_HUNG_PROCESSES && !SF_FIND(hung->processes, &waiter->pid, sf_pid_order)) {
			sf_pids_add(&hung->processes, waiter->pid);
			SF_SORT(hung->processes, sf_pid_order);
		}
		if (hung->jobs.n == SF_HUNG_JOBS || has_job(hung, waiter) || !SF_GROW(hung->jobs))
			continue;
		SF_LAST(hung->jobs).id = waiter->job;
		SF_SET(SF_LAST(hung->jobs).node, "%s", waiter->node);
	}
	SF_SORT(hung->jobs, job_order);
}

static bool is_drained_for(const struct sf_hung *hung, const char *node)
{
	SF_EACH(name, hung->drained)
		if (strcmp(name->text, node) == 0)
			return true;
	return false;
}

/* Each node gets one incident for a hang, so a node that the administrator has resumed is not drained again. */
static void open_incidents(struct sf_hung *hung, const struct sf_config *config)
{
	if (config->hung_action != SF_HUNG_ACTION_DRAIN || config->node_action == SF_NODE_ACTION_NONE ||
	    !sf_hung_is_sites(hung))
		return;
	SF_EACH(job, hung->jobs)
		if (!is_drained_for(hung, job->node) && sf_drive_open_hang(hung, job, config) == 0 &&
		    SF_GROW(hung->drained))
			SF_SET(SF_LAST(hung->drained).text, "%s", job->node);
}

/* Returns whether to keep it. */
static bool judge(struct sf_hung *hung, const struct sf_waiters *waiters, const struct sf_config *config)
{
	static double quiet_until;
	struct sf_err err;
	struct sf_hang asked = hung->hang;
	struct sf_hung_look look = { .reachable = SF_UNKNOWN };

	if (sf_hangs_ask_servers(&(struct sf_hangs){ &asked, 1, 1 }, SF_POOL_HUNG, "", SERVER_SECONDS, &err) < 0) {
		sf_log_rarely(&quiet_until, "cannot tell whether a mount or device answers: %s", err.text);
		return true;
	}
	look.server = asked.server;
	sf_waiters_look(waiters, hung, &look);
	if (hung->proven && !look.threads)
		look.reachable = sf_nfs_ping(hung->hang.where.number, PING_SECONDS);

	enum sf_hung_turn turn = sf_hung_judge(hung, &look, sf_now(), (double)config->finding_hold);

	if (turn == SF_HUNG_OPENS) {
		hung->number = (int64_t)(sf_now() * 1e6);
		hung->opened = sf_date();
		hung->since = hung->opened - (int64_t)(sf_now() - hung->since_at);
	}
	if (!hung->number)
		return turn != SF_HUNG_ENDS;
	if (turn != SF_HUNG_ENDS)
		add_waiters(hung, waiters);
	enter_in_jobs(hung, turn == SF_HUNG_ENDS);
	if (turn == SF_HUNG_ENDS || !hung->announced)
		announce(hung, turn == SF_HUNG_ENDS, config);
	hung->announced = true;
	return turn != SF_HUNG_ENDS;
}

static void judge_all(struct sf_hungs *hungs, struct sf_waiters *waiters, const struct sf_config *config)
{
	size_t kept = 0;

	SF_EACH(hung, *hungs) {
		uint64_t key = sf_hung_key(&hung->hang);

		if (judge(hung, waiters, config)) {
			hungs->at[kept++] = *hung;
			continue;
		}
		/* A thread that still waits there makes it a suspect again. */
		SF_EACH(waiter, *waiters)
			waiter->placed &= waiter->key != key;
		sf_hung_free(hung);
	}
	hungs->n = kept;
}

static double look(const struct sf_config *config)
{
	static struct sf_waiters waiters;
	static struct sf_hungs hungs;
	static int lock = -1;
	static double quiet_until;
	struct sf_err err;

	/* The process of a worker that has died may still be in its last round. */
	if (lock < 0) {
		lock = sf_lock(SF_LOCK_HANGS, 0, 0, NULL);
		if (lock < 0)
			return look_interval(config);
		if (sf_hungs_load(&hungs) == SF_UNKNOWN)
			sf_log(LOG_ERR, "%s/%s cannot be read, so the hangs in it count as ended", sf_roots.run,
			       SF_HANGS_FILE);
	}

	double start = sf_own_cpu();

	sf_waiters_scan(&waiters);

	double pause = SF_MAX(look_interval(config), (sf_own_cpu() - start) * SCAN_SHARE);

	sf_waiters_place(&waiters, sf_hungs_exist(), config, &hungs);
	judge_all(&hungs, &waiters, config);
	if (sf_hungs_save(&hungs, &err) < 0) {
		sf_log_rarely(&quiet_until, "%s", err.text);
		return pause;
	}
	SF_EACH(hung, hungs)
		if (hung->number)
			open_incidents(hung, config);
	/* A costly scan is paid for before the worker may start the next. */
	if (!waiters.n && !hungs.n)
		sf_sleep(pause - look_interval(config));
	return waiters.n || hungs.n ? pause : 0;
}

void sf_watch_hangs(const struct sf_watcher *watcher, size_t jobs)
{
	static struct sf_follower follower = { "stepfence-hangs", look, 0 };
	static struct sf_load_trend trend;
	static double due;
	bool loaded = jobs && sf_load_allows_wait(&trend, watcher->load.load, sf_now());

	if (sf_now() < due)
		return;
	due = sf_now() + look_interval(&watcher->config) - 0.1;

	bool suspicious = jobs && (loaded || watcher->load.misses_waits || sf_fuse_has_requests());

	if (!sf_follower_runs(&follower) && (suspicious || sf_hungs_exist()))
		sf_follower_start(&follower, &watcher->config);
}

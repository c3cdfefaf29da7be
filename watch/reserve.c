#include "watch/reserve.h"

#include "lib/base/log.h"
#include "lib/incident/notify.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/refusal.h"

#define MOST_NAMED 12
#define LOCK_SECONDS 0.2
#define ADVICE "Have those jobs start fewer at a time, lower their cap, or raise kernel.pid_max and kernel.threads-max."

/* The node counts as short a little before the reserve, since the growing jobs each stop at their part of the room. */
static bool is_short(const struct sf_host *host)
{
	return sf_node_room(host) < host->most / 50;
}

static bool is_large(const struct sf_host *host, const struct sf_holding *holding)
{
	return holding->holds * 2 >= sf_node_fair_share(host) ||
	       (holding->refusals && holding->holds * 10 >= sf_node_fair_share(host));
}

static int largest_first(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_holding *)b)->holds, ((const struct sf_holding *)a)->holds);
}

struct entering {
	const char *evidence;
	bool open;
};

static int enter(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct entering *entering = data;
	struct sf_finding *finding = &job->findings[SF_FINDING_NODE];

	(void)err;
	if (!job->id)
		return 0;
	finding->open = entering->open;
	if (!entering->open)
		return 0;
	/* The administrator is told once for the node. */
	finding->announced = true;
	finding->opened = finding->opened ? finding->opened : sf_date();
	SF_SET(finding->evidence, "%s", entering->evidence);
	SF_SET(finding->advice, ADVICE);
	if (!job->node_refusals || finding->message[0])
		return 0;
	finding->untold = sf_job_speaks(job);
	SF_SET(finding->message,
	       "node %s is running out of process ids, and job %u is among its largest holders, with %s processes and threads.\n"
	       "That is the node's limit, and not the job's own cap. " SF_REFUSED_WORDS "\nStart fewer at a time.",
	       job->node, job->id, sf_count(job->holds).text);
	return 0;
}

static void describe(const struct sf_host *host, const struct sf_holdings *holdings, json_object *jobs,
		     struct sf_buf *text)
{
	bool enforced = false;

	sf_buf_printf(text, "%s of the node's %s process ids are in use", sf_count(host->in_use).text,
		      sf_count(host->most).text);
	SF_EACH(holding, *holdings) {
		size_t named = sf_json_length(jobs);

		if (!is_large(host, holding))
			continue;
		enforced |= holding->enforced;
		sf_json_add_int(jobs, NULL, holding->job);
		if (named < MOST_NAMED)
			sf_buf_printf(text, "%sjob %u with %s", named ? ", " : "; the largest holders are ",
				      holding->job, sf_count(holding->holds).text);
	}
	sf_buf_printf(text, "%s",
		      !sf_json_length(jobs) ? ", mostly outside large jobs" :
		      enforced              ? "; they cannot grow" :
					      "; nothing is refused, because the cap is not enforced");
}

static void announce(const struct sf_config *config, json_object *event, const char *node, const char *evidence)
{
	struct sf_err err;

	sf_log(LOG_WARNING, "node %s: node: %s. " ADVICE, node, evidence);
	sf_json_add_text(event, "node", "%s", node);
	sf_json_add_text(event, "kind", "%s", sf_finding_names[SF_FINDING_NODE]);
	sf_json_add_int(event, "opened", sf_date());
	sf_json_add_text(event, "evidence", "%s", evidence);
	sf_json_add_text(event, "advice", ADVICE);
	if (sf_notify(config, "finding", event, &err) < 0)
		sf_log(LOG_ERR, "NotifyProgram was not told: %s", err.text);
}

void sf_reserve_judge(const struct sf_watcher *watcher, struct sf_holdings *holdings)
{
	static double short_at, announced_at;
	static size_t last_count;
	const struct sf_host *host = &watcher->host;
	bool short_now = holdings->n && is_short(host),
	     lately = short_at > 0 && sf_now() - short_at <= (double)watcher->config.finding_hold;
	SF_JSON event = short_now ? sf_json_document() : NULL;
	json_object *jobs = short_now ? sf_json_add_array(event, "jobs") : NULL;
	SF_FREE struct sf_buf evidence = { 0 };

	SF_SORT(*holdings, largest_first);
	if (short_now)
		describe(host, holdings, jobs, &evidence);
	SF_EACH(holding, *holdings) {
		bool open = short_now && (is_large(host, holding) || holding->refusals);

		if (open || (holding->named && (short_now || !lately)))
			sf_job_update(holding->entry.text, LOCK_SECONDS, enter,
				      &(struct entering){ sf_buf_text(&evidence), open }, NULL);
	}
	if (!lately)
		announced_at = 0;
	/* Jobs that start together reach the reserve a moment apart, so the list has to stand for one look. */
	if (short_now && short_at > 0 && announced_at == 0 && sf_json_length(jobs) + 1 == last_count) {
		announce(&watcher->config, event, strchrnul(holdings->at->entry.text, '.') + 1, sf_buf_text(&evidence));
		announced_at = sf_now();
	}
	last_count = short_now ? sf_json_length(jobs) + 1 : 0;
	short_at = short_now ? sf_now() : short_at;
}

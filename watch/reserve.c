#include "watch/reserve.h"

#include "lib/base/log.h"
#include "lib/incident/notify.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/refusal.h"

#define MOST_NAMED 12
#define LOCK_SECONDS 0.2
#define FEWEST_LOOKS 4 /* enough for the list of jobs to settle and be announced */

static bool announced;

bool sf_reserve_is_announced(void)
{
	return announced;
}

static bool is_large(const struct sf_host *host, const struct sf_holding *holding)
{
	return holding->holds * 2 >= sf_node_fair_share(host) ||
	       (holding->refusals && holding->holds * 10 >= sf_node_fair_share(host));
}

static bool has_refused_lately(const struct sf_config *config, const struct sf_holdings *holdings)
{
	static int64_t looks_left;
	bool ever = false, newly = false;

	SF_EACH(holding, *holdings) {
		ever |= holding->refusals > 0;
		newly |= holding->newly_refused;
	}
	if (newly)
		looks_left = SF_MAX(config->finding_hold / config->watch_interval, FEWEST_LOOKS);
	else if (looks_left)
		looks_left--;
	return ever && looks_left;
}

static int largest_first(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_holding *)b)->holds, ((const struct sf_holding *)a)->holds);
}

struct entering {
	const struct sf_host *host;
	bool open;
};

static int enter(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct entering *entering = data;

	(void)err;
	if (job->id && entering->open)
		sf_refusal_open_node(job, entering->host);
	else
		job->findings[SF_FINDING_NODE].open = false;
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
		      enforced              ? "; those jobs have little or no room to grow" :
					      "; nothing is refused, because the cap is not enforced");
}

static void announce(const struct sf_config *config, json_object *event, const char *node, const char *evidence)
{
	struct sf_err err;

	sf_log(LOG_WARNING, "node %s: node: %s. " SF_NODE_ADVICE, node, evidence);
	sf_json_add_text(event, "node", "%s", node);
	sf_json_add_text(event, "kind", "%s", sf_finding_names[SF_FINDING_NODE]);
	sf_json_add_int(event, "opened", sf_date());
	sf_json_add_text(event, "evidence", "%s", evidence);
	sf_json_add_text(event, "advice", SF_NODE_ADVICE);
	if (sf_notify(config, "finding", event, &err) < 0)
		sf_log(LOG_ERR, "NotifyProgram did not get the event: %s", err.text);
}

void sf_reserve_judge(const struct sf_watcher *watcher, struct sf_holdings *holdings)
{
	static double short_at;
	static size_t last_count;
	const struct sf_host *host = &watcher->host;
	bool refused = has_refused_lately(&watcher->config, holdings),
	     short_now = holdings->n && sf_node_is_short(host, refused),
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
			sf_job_update(holding->entry.text, LOCK_SECONDS, enter, &(struct entering){ host, open }, NULL);
	}
	if (!lately && !last_count)
		announced = false;
	/* Jobs that start together reach the reserve a moment apart, so the list has to stand for one look. */
	if (short_now && holdings->at && short_at > 0 && !announced && sf_json_length(jobs) + 1 == last_count) {
		announce(&watcher->config, event, strchrnul(holdings->at->entry.text, '.') + 1, sf_buf_text(&evidence));
		announced = true;
	}
	last_count = short_now ? sf_json_length(jobs) + 1 : 0;
	short_at = short_now ? sf_now() : short_at;
}

/* A round: read, check, hand over. A job's lock is held to copy the job and to enter what is new, and never between. */
#include "watch/job_memory.h"

#include "lib/evidence/hung_mount.h"
#include "lib/jobs/cap.h"
#include "lib/jobs/identity.h"
#include "lib/jobs/pids.h"
#include "lib/jobs/strays.h"
#include "watch/ending/ending.h"
#include "watch/metrics.h"
#include "watch/records.h"

#include <errno.h>

#define READ_LOCK_SECONDS 0.02
#define WRITE_LOCK_SECONDS 0.2
/* A refusal counts for at least this many rounds, which is enough for the list of jobs to settle and be announced. */
#define FEWEST_ROUNDS 4

#define CHECK(value, word, ...) &sf_check_##word,
static const struct sf_check *const checks[SF_FINDING_KINDS] = { SF_KINDS(CHECK) };

/* The round's copy of one job. */
struct copy {
	const struct sf_host *host;
	struct sf_job job;
	bool peak_is_new, handed_over;
	struct sf_findings findings;
	struct sf_config config; /* with the job's own settings */
};

static void free_copy(struct copy *copy)
{
	sf_job_free(&copy->job);
	free(copy->findings.at);
}

static int copy_job(struct sf_job *job, void *data, struct sf_err *err)
{
	struct copy *copy = data;

	SF_EACH(step, job->steps) {
		pid_t found =
			step->stepd == SF_STEPD_UNKNOWN && !step->ended ? sf_cgroup_stepd(&job->place, step->id) : 0;

		step->stepd = found ? found : step->stepd;
		/* A slurmstepd that is killed, or gives up on a task, never tells us. */
		step->ended = step->ended || !sf_proc_alive(step->stepd);
	}
	/* The loop that keeps the caps has just counted all other jobs. */
	if (job->limits.mode == SF_CAP_OFF)
		sf_pids_balance(job, copy->host, err);
	sf_pids_retire(job);
	copy->peak_is_new = sf_pids_take_new_peak(job);
	sf_job_copy(&copy->job, job);
	return 0;
}

static bool read_job(const struct sf_watcher *watcher, const struct sf_name *entry, struct copy *copy)
{
	copy->host = &watcher->node.host;
	/* A slurmstepd that is stopped or starved can keep the lock, and its job is just the one to check. */
	if (sf_job_update(entry->text, READ_LOCK_SECONDS, copy_job, copy, NULL) < 0 && !copy->job.id) {
		if (errno != EAGAIN || sf_job_read(entry->text, &copy->job, NULL) < 0)
			return false;
		/* The copy may be torn, so only slurmctld's word can get one of its steps killed. */
		SF_EACH(step, copy->job.steps)
			step->tasks_ended = false;
	}
	copy->config = watcher->config;
	sf_job_apply_settings(&copy->job, &copy->config);
	sf_findings_load(&copy->job, &copy->findings);
	return copy->job.id;
}

static bool has_memory(const struct sf_check *check, struct sf_check_memory *memory)
{
	return !check->own_size || memory->own || (memory->own = calloc(1, check->own_size));
}

static int write_back(struct sf_job *job, void *data, struct sf_err *err)
{
	const struct copy *copy = data;

	(void)err;
	if (!job->id || job->started != copy->job.started)
		return 0;
	job->checked_peak = copy->handed_over ? job->checked_peak : 0;
	job->sessions = copy->job.sessions;
	job->orphans = copy->job.orphans;
	job->adopted = copy->job.adopted;
	job->cap_noticed = sf_finding_of(&copy->findings, SF_FINDING_CAP)->opened;
	memcpy(job->shape, copy->job.shape, sizeof(job->shape));
	SF_EACH(seen, copy->job.steps) {
		struct sf_step *step = sf_job_same_step(job, seen);

		if (step) {
			step->raised = seen->raised;
			step->closed |= seen->closed;
			step->told_to_end = step->told_to_end > 0 ? step->told_to_end : seen->told_to_end;
		}
	}
	if (job->steps.n || copy->job.steps.n || sf_proc_alive(job->epilog) ||
	    !sf_findings_are_announced(&copy->findings))
		return 0;
	if (job->place.version) {
		sf_records_add(job, &copy->findings);
		sf_strays_note_job_end(job);
	}
	sf_identity_remove(sf_job_entry(job->id, job->node).text);
	sf_findings_remove(job);
	job->id = 0;
	return 0;
}

static void hand_over(const struct sf_watcher *watcher, struct copy *copy, const struct sf_check_results *results)
{
	const struct sf_audience audience = { &copy->config, watcher->audience.names_are_private };

	copy->handed_over = sf_findings_announce(&copy->job, results, audience, &copy->findings) == 0;
	/* Without their lock, the findings may not be complete, and the job must not end yet. */
	if (copy->handed_over || copy->job.steps.n)
		sf_job_update(sf_job_entry(copy->job.id, copy->job.node).text, WRITE_LOCK_SECONDS, write_back, copy,
			      NULL);
}

static void check_job(const struct sf_watcher *watcher, const struct sf_name *entry, struct sf_metrics *metrics)
{
	SF_AUTO(free_copy) struct copy copy = { 0 };
	SF_AUTO(sf_results_free) struct sf_check_results results = { 0 };
	struct sf_job_memory *memory =
		read_job(watcher, entry, &copy) ? sf_job_memory_of(entry, copy.job.started) : NULL;
	struct sf_job_reading reading = { &watcher->node, &copy.job, &copy.config, &copy.findings,
					  .peak_is_new = copy.peak_is_new };

	if (!memory)
		return;
	sf_job_reading_take(&copy.job, memory, &reading);
	sf_job_settings_check(&watcher->config, &copy.job, memory);
	sf_leftovers_follow(&copy.job, memory);
	sf_stuck_steps_follow(watcher, &copy.job, memory, &reading);
	sf_overdue_follow(watcher, &copy.job, memory);
	for (size_t i = 0; i < SF_LEN(checks); i++)
		if (has_memory(checks[i], &memory->checks[i]))
			sf_check_job(checks[i], &reading, &memory->checks[i], &results);
	hand_over(watcher, &copy, &results);
	sf_metrics_add_job(metrics, &copy.job, &copy.findings);
}

void sf_round_for_news(struct sf_watcher *watcher)
{
	SF_EACH(holding, watcher->node.holdings) {
		if (!holding->has_news)
			continue;

		SF_AUTO(free_copy) struct copy copy = { 0 };
		SF_AUTO(sf_results_free) struct sf_check_results results = { 0 };
		struct sf_census census;

		if (!read_job(watcher, &holding->entry, &copy))
			continue;
		sf_check_pid_limits(&copy.job, copy.peak_is_new, &copy.config, copy.host, &copy.findings, &results);
		sf_census_take(&copy.job, "", &census);
		sf_census_note_shape(&census, &copy.job);
		hand_over(watcher, &copy, &results);
	}
}

static int largest_first(const void *a, const void *b)
{
	return SF_ORDER(((const struct sf_holding *)b)->holds, ((const struct sf_holding *)a)->holds);
}

static enum sf_tristate read_shortage(const struct sf_node_reading *node)
{
	static double short_at;
	const double hold = (double)node->config->finding_hold;
	bool refused = false;

	SF_EACH(holding, node->holdings)
		refused |= holding->node_refusals &&
			   sf_now() - holding->node_refused_at <=
				   SF_MAX(hold, FEWEST_ROUNDS * (double)node->config->watch_interval);
	if (node->holdings.n && sf_node_is_short(&node->host, refused)) {
		short_at = sf_now();
		return SF_YES;
	}
	/* A worker that has just started does not know when the last shortage was. */
	short_at = short_at > 0 ? short_at : sf_now();
	return sf_now() - short_at <= hold ? SF_UNKNOWN : SF_NO;
}

static void read_node(struct sf_watcher *watcher, struct sf_hung_mounts *mounts)
{
	struct sf_node_reading *node = &watcher->node;

	SF_SORT(node->holdings, largest_first);
	node->load = node->holdings.n ? sf_node_load() : node->load;
	node->short_of_pids = read_shortage(node);
	node->hung_mounts = sf_hung_mounts_load(mounts) == SF_UNKNOWN ? NULL : mounts;
	node->poll_interval = watcher->site.poll_interval;
}

static void check_node(const struct sf_watcher *watcher)
{
	static struct sf_check_memory memories[SF_FINDING_KINDS];
	SF_AUTO(sf_results_free) struct sf_check_results results = { 0 };
	SF_FREE struct sf_findings findings = { 0 };

	for (size_t i = 0; i < SF_LEN(checks); i++)
		if (checks[i]->of_node && has_memory(checks[i], &memories[i]))
			results.over[i] = checks[i]->of_node(&watcher->node, &memories[i], &results) == SF_NO;
	sf_findings_load(NULL, &findings);
	sf_findings_announce(NULL, &results, watcher->audience, &findings);
}

void sf_round(struct sf_watcher *watcher)
{
	SF_AUTO(sf_hung_mounts_free) struct sf_hung_mounts mounts = { 0 };
	SF_AUTO(sf_metrics_free) struct sf_metrics metrics = { .watcher = watcher };

	read_node(watcher, &mounts);
	sf_notify_waiting(&watcher->config);
	sf_job_end_take_answers();
	check_node(watcher);
	SF_EACH(holding, watcher->node.holdings)
		check_job(watcher, &holding->entry, &metrics);
	sf_job_settings_update();
	sf_job_end_send_questions(watcher);
	sf_overdue_finish(watcher);
	sf_job_memories_forget_unseen();
	sf_metrics_write(&metrics);
	sf_records_flush(&watcher->config);
	watcher->node.hung_mounts = NULL;
}

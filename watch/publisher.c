/* The process that writes the node's hangs into its Comment, and its jobs' verdicts into slurmdbd. */
#include "watch/watch.h"

#include "lib/base/lock.h"
#include "lib/evidence/hung_mount.h"
#include "lib/evidence/verdict.h"
#include "lib/incident/store.h"
#include "lib/publish/node_comment.h"
#include "lib/publish/verdicts.h"
#include "lib/slurm/node_names.h"
#include "lib/slurm/slurmd.h"
#include "watch/follower.h"

#define PAUSE 2.0
/* While all that is left is to wait for a retry, or for a job's end. */
#define LONG_PAUSE 5.0
#define NAMES_RETRY 60

struct publications SF_VEC(struct sf_publication);

/* What is wrong on this host now. */
struct reading {
	struct sf_hung_mounts mounts;
	struct sf_job_troubles stuck_jobs;
	size_t incidents; /* also those that have no evidence yet */
	struct sf_store_entries closed;
};

static void free_reading(struct reading *reading)
{
	sf_hung_mounts_free(&reading->mounts);
	free(reading->stuck_jobs.at);
	free(reading->closed.at);
}

static bool job_is_here(int64_t job, const char *node)
{
	return sf_job_is_listed(sf_job_entry((uint32_t)job, node).text);
}

/* A job that has left the register has no place, so a hash of the node's name stands in. */
static struct sf_job_trouble trouble_of(int64_t key, int64_t id, const char *node, struct sf_notice notice)
{
	SF_AUTO(sf_job_free) struct sf_job job = { 0 };
	const bool listed = sf_job_read(sf_job_entry((uint32_t)id, node).text, &job, NULL) == 0;

	SF_SET(notice.node, "%s", node);
	return (struct sf_job_trouble){
		key,    id,     listed ? job.node_index : (int64_t)(sf_hash(node, strlen(node)) % 4),
		listed, notice, job.node_count > 1
	};
}

static bool add_stuck_job(const struct sf_incident *incident, struct sf_job_troubles *troubles)
{
	const struct sf_incident_state *state = &incident->state;
	struct sf_notice notice = { true, .place = sf_verdict_public_place(&incident->evidence),
				    .since = state->killed ? state->killed : state->opened,
				    .seconds = sf_incident_is_open(state) ? SF_NOTICE_LASTS : state->lasted };

	if (state->hung || !incident->evidence.taken)
		return true;
	if (!SF_GROW(*troubles))
		return false;
	SF_SET(notice.cause, "%s", state->cause->name);
	sf_notice_blame(&notice, state->servers, !state->users_place);
	SF_LAST(*troubles) = trouble_of(-state->opened, state->job, incident->node, notice);
	return true;
}

/* Returns false if something could not be read, which must not pass for the end of a trouble. */
static bool read_host(struct reading *reading)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };

	if (sf_hung_mounts_load(&reading->mounts) == SF_UNKNOWN || sf_store_list_incidents(&entries) < 0)
		return false;
	reading->incidents = entries.n;
	SF_EACH(entry, entries) {
		enum sf_tristate found = sf_store_load_incident(entry, &incident);

		if (found == SF_UNKNOWN || (found == SF_YES && !add_stuck_job(&incident, &reading->stuck_jobs)))
			return false;
	}
	if (sf_store_list_closed(&reading->closed) < 0)
		return false;
	SF_EACH(entry, reading->closed)
		if (sf_store_load_closed(entry, &incident) == SF_YES && !add_stuck_job(&incident, &reading->stuck_jobs))
			return false;
	return true;
}

/* One node's share of the reading. */
struct share {
	struct sf_notices hangs;
	struct sf_job_troubles troubles;
	bool failed;
};

static void free_share(struct share *share)
{
	SF_EACH(hang, share->hangs)
		free((char *)hang->jobs);
	free(share->hangs.at);
	free(share->troubles.at);
}

static void add_trouble(struct share *share, struct sf_job_trouble trouble)
{
	if (SF_GROW(share->troubles))
		SF_LAST(share->troubles) = trouble;
	else
		share->failed = true;
}

static void add_mount(const struct sf_hung_mount *mount, const char *node, struct share *share)
{
	struct sf_notice hang = { .place = sf_public_place_of(&mount->blocked.where, &mount->blocked.server, 0),
				  .since = mount->since,
				  .seconds = SF_NOTICE_LASTS };
	struct sf_buf list = { 0 };
	bool has_waited = false;

	SF_SET(hang.cause, "%s", mount->blocked.diagnosis.cause->name);
	sf_notice_blame(&hang, mount->blocked.server.answer, sf_hung_mount_is_sites(mount));
	SF_EACH(job, mount->jobs) {
		struct sf_notice own = hang;

		if (strcmp(job->node, node) != 0)
			continue;
		has_waited = true;
		own.since = SF_MAX(job->since, mount->since);
		own.seconds = job->has_stopped_waiting ? SF_MAX(job->seen - own.since, 1) : SF_NOTICE_LASTS;
		own.job_count = 0;
		add_trouble(share, trouble_of(mount->number, job->id, node, own));
		if (job->has_stopped_waiting)
			continue;
		sf_notice_list_job((struct sf_listed_job){ (uint32_t)job->id, own.since - hang.since }, &list);
		hang.job_count++;
	}
	hang.jobs = list.data;
	if (has_waited && !list.failed && SF_GROW(share->hangs)) {
		SF_LAST(share->hangs) = hang;
		return;
	}
	share->failed |= has_waited;
	free(list.data);
}

/* Returns whether work is left. */
static bool publish_node(struct sf_publication *publication, const struct reading *reading,
			 const struct sf_config *config)
{
	SF_AUTO(free_share) struct share share = { 0 };

	SF_EACH(mount, reading->mounts)
		add_mount(mount, publication->node, &share);
	SF_EACH(trouble, reading->stuck_jobs)
		if (strcmp(trouble->notice.node, publication->node) == 0)
			add_trouble(&share, *trouble);
	if (share.failed)
		return true;
	sf_verdicts_follow(publication, &share.troubles, job_is_here, config);

	const bool outdated = sf_node_comment_keep(publication, &share.hangs, config);

	sf_verdicts_send(publication, config);
	return sf_publication_save(publication) < 0 || outdated || publication->verdicts.n;
}

static void take_up(struct publications *publications, const char *node)
{
	SF_EACH(publication, *publications)
		if (strcmp(publication->node, node) == 0)
			return;
	if (SF_GROW(*publications))
		sf_publication_load(node, &SF_LAST(*publications));
}

/* After a boot, a node may have a comment of ours that nothing on the host knows of. Returns whether to try again. */
static bool take_up_host(struct publications *publications, const struct sf_config *config)
{
	static pid_t done_for = -1;
	static double retry_at;
	SF_FREE struct sf_names nodes = { 0 };
	SF_FREE struct sf_pids slurmds = { 0 };
	const pid_t slurmd = sf_slurmd_pid();

	if (slurmd == done_for || sf_now() < retry_at)
		return slurmd != done_for;
	sf_publication_list(&nodes);
	sf_proc_named("slurmd", &slurmds);
	if (nodes.n < slurmds.n && sf_config_may_publish(config) &&
	    sf_slurm_node_names(config, &slurmds, &nodes, NULL) < 0)
		retry_at = sf_now() + NAMES_RETRY;
	else
		done_for = slurmd;
	SF_EACH(node, nodes)
		take_up(publications, node->text);
	return slurmd != done_for;
}

static double publish(const struct sf_config *config)
{
	static struct publications publications;
	static int lock = -1;
	SF_AUTO(free_reading) struct reading reading = { 0 };

	/* The process of a worker that has died may still be in its last round. */
	if (lock < 0 && (lock = sf_lock(SF_LOCK_HANGS, 1, 0, NULL)) < 0)
		return PAUSE;

	bool has_work = take_up_host(&publications, config);

	if (!read_host(&reading))
		return PAUSE;
	SF_EACH(mount, reading.mounts)
		SF_EACH(job, mount->jobs)
			take_up(&publications, job->node);
	SF_EACH(trouble, reading.stuck_jobs)
		take_up(&publications, trouble->notice.node);
	SF_EACH(publication, publications)
		has_work |= publish_node(publication, &reading, config);
	SF_EACH(entry, reading.closed)
		sf_store_remove_closed(entry);
	return reading.mounts.n || reading.incidents || reading.closed.n ? PAUSE : has_work ? LONG_PAUSE : 0;
}

void sf_watch_publishing(const struct sf_config *config, bool has_news)
{
	static struct sf_follower follower = { "stepfence-tell", SF_POOL_PUBLISHER, .round = publish };
	static bool wanted;

	wanted |= has_news;
	if (sf_follower_runs(&follower) || !(wanted || follower.has_failed))
		return;
	sf_follower_start(&follower, config);
	wanted = !follower.child;
}

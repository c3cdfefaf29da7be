#include "watch/metrics.h"

#include "lib/base/log.h"
#include "lib/evidence/hung_mount.h"
#include "lib/incident/incident_json.h"
#include "lib/incident/store.h"
#include "lib/jobs/pids.h"

#include <time.h>

#define HEARTBEAT_SECONDS 60
#define WRITE_SECONDS 30

enum { PIDS, PIDS_MAX, PIDS_PEAK, REFUSALS, SESSIONS, ENFORCED, FINDING, SHAPE };

static const struct family {
	const char *name, *type, *help;
} families[SF_JOB_METRICS] = {
	[PIDS] = { "stepfence_job_pids", "gauge", "Processes and threads that the job holds on this node." },
	[PIDS_MAX] = { "stepfence_job_pids_max", "gauge", "The job's cap on this node." },
	[PIDS_PEAK] = { "stepfence_job_pids_peak", "gauge", "The most processes and threads that the job has held." },
	[REFUSALS] = { "stepfence_job_refusals_total", "counter", "Forks and threads that were refused at the cap." },
	[SESSIONS] = { "stepfence_job_ssh_sessions", "gauge", "Sessions in the job's extern step." },
	[ENFORCED] = { "stepfence_job_cap_enforced", "gauge", "Whether the kernel holds the job to its cap." },
	[FINDING] = { "stepfence_job_finding", "gauge", "An open finding of the job." },
	[SHAPE] = { "stepfence_job_shape_info", "gauge",
		    "The largest group of processes of a job with an open finding." },
};

struct writing {
	const char *path;
	const struct sf_buf *text;
	bool loud;
};

static void add_label(struct sf_buf *text, const char *before, const char *name, const char *value)
{
	sf_buf_printf(text, "%s%s=\"", before, name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			sf_buf_add(text, "\\", 1);
		sf_buf_add(text, *value < ' ' || *value > '~' ? "?" : value, 1);
	}
	sf_buf_add(text, "\"", 1);
}

static void add_sample(struct sf_metrics *metrics, int metric, const struct sf_job *job, const char *label,
		       const char *label_value, int64_t value)
{
	struct sf_buf *text = &metrics->samples[metric];

	sf_buf_printf(text, "%s{job_id=\"%u\",uid=\"%u\"", families[metric].name, job->id, job->uid);
	add_label(text, ",", "node", job->node);
	if (label)
		add_label(text, ",", label, label_value);
	sf_buf_printf(text, "} %lld\n", (long long)value);
}

void sf_metrics_free(struct sf_metrics *metrics)
{
	for (size_t i = 0; i < SF_JOB_METRICS; i++)
		free(metrics->samples[i].data);
}

static bool is_enforced(const struct sf_job *job)
{
	SF_EACH(step, job->steps)
		if ((!step->counted || step->limit == SF_LIMIT_UNWRITTEN) && !step->ended)
			return false;
	return job->limits.mode == SF_CAP_ENFORCE;
}

void sf_metrics_add_job(struct sf_metrics *metrics, const struct sf_job *job, const struct sf_findings *findings)
{
	const int64_t values[] = { job->holds, job->cap, job->peak, job->refusals + job->extern_refusals,
				   job->sessions };
	bool any = false;

	if (!metrics->watcher->config.metrics_file[0] || !job->steps.n)
		return;
	metrics->jobs++;
	for (int metric = PIDS; metric <= SESSIONS; metric++)
		add_sample(metrics, metric, job, NULL, NULL, values[metric]);
	add_sample(metrics, ENFORCED, job, "cap_mode", sf_cap_modes[job->meant_mode], is_enforced(job));
	SF_EACH(finding, *findings) {
		if (finding->open)
			add_sample(metrics, FINDING, job, "kind", sf_kinds[finding->kind].name, 1);
		any = any || finding->open;
	}
	if (any && job->shape[0] && metrics->watcher->audience.names_are_private == SF_NO)
		add_sample(metrics, SHAPE, job, "shape", job->shape, 1);
}

static void add_heading(struct sf_buf *text, struct family family)
{
	sf_buf_printf(text, "# HELP %s %s\n# TYPE %s %s\n", family.name, family.help, family.name, family.type);
}

static void add_incidents(struct sf_buf *text)
{
	SF_AUTO(sf_incident_free) struct sf_incident incident = { 0 };
	SF_FREE struct sf_store_entries entries = { 0 };
	int open = 0;

	sf_store_list_incidents(&entries);
	add_heading(text, (struct family){ "stepfence_incident_opened_timestamp_seconds", "gauge",
					   "When an open incident began." });
	SF_EACH(entry, entries) {
		if (sf_store_load_incident(entry, &incident) != SF_YES || incident.state.cleared)
			continue;
		open++;
		sf_buf_printf(text, "stepfence_incident_opened_timestamp_seconds{job_id=\"%lld\"",
			      (long long)incident.state.job);
		add_label(text, ",", "node", incident.node);
		add_label(text, ",", "id", incident.state.id);
		add_label(text, ",", "cause", incident.state.cause->name);
		add_label(text, ",", "action", sf_action_names[incident.state.action]);
		sf_buf_printf(text, "} %lld\n", (long long)incident.state.opened);
	}
	add_heading(text, (struct family){ "stepfence_incidents_open", "gauge", "Open incidents on this host." });
	sf_buf_printf(text, "stepfence_incidents_open %d\n", open);
}

static void add_hung_mounts(struct sf_hung_mounts mounts, struct sf_buf *text)
{
	add_heading(text, (struct family){ "stepfence_hang_jobs", "gauge",
					   "Jobs that have waited for a mount or device that still hangs." });
	SF_EACH(mount, mounts) {
		struct sf_where *where = &mount->blocked.where;

		sf_where_remove_private(where);
		add_label(text, "stepfence_hang_jobs{", "node", mount->jobs.n ? mount->jobs.at->node : "");
		add_label(text, ",", "cause", mount->blocked.diagnosis.cause->name);
		add_label(text, ",", "mount", where->mount[0] ? where->mount : where->device);
		add_label(text, ",", "server", where->server);
		sf_buf_printf(text, ",id=\"%lld\"} %zu\n", (long long)mount->number, mount->jobs.n);
	}
	add_heading(text,
		    (struct family){ "stepfence_hangs_open", "gauge", "Mounts and devices that hang on this host." });
	sf_buf_printf(text, "stepfence_hangs_open %zu\n", mounts.n);
}

static void add_installation(const struct sf_config *config, struct sf_buf *text)
{
	add_heading(text,
		    (struct family){ "stepfence_info", "gauge", "The version, and a hash of the settings' text." });
	sf_buf_printf(text, "stepfence_info{version=\"%s\",slurm=\"%s\",config=\"%08x\"} 1\n", PACKAGE_VERSION,
		      sf_slurm_version(), config->fingerprint);
	add_heading(text, (struct family){ "stepfence_config_mistakes", "gauge", "Mistakes in the settings." });
	sf_buf_printf(text, "stepfence_config_mistakes %d\n", config->problems);
}

static void render(const struct sf_metrics *metrics, struct sf_buf *text)
{
	add_installation(&metrics->watcher->config, text);
	add_heading(text, (struct family){ "stepfence_jobs", "gauge", "Jobs with a step on this host." });
	sf_buf_printf(text, "stepfence_jobs %lld\n", (long long)metrics->jobs);
	for (size_t i = 0; i < SF_JOB_METRICS; i++) {
		add_heading(text, families[i]);
		sf_buf_add(text, sf_buf_text(&metrics->samples[i]), metrics->samples[i].length);
	}
	add_hung_mounts(metrics->watcher->node.hung_mounts ? *metrics->watcher->node.hung_mounts :
							     (struct sf_hung_mounts){ 0 },
			text);
	add_incidents(text);
}

static int replace_file(void *data, struct sf_err *err)
{
	const struct writing *writing = data;
	int status =
		sf_file_replace(writing->path, NULL, writing->text->data, writing->text->length, SF_FILE_PUBLIC, err);

	return writing->loud ? status : 0;
}

void sf_metrics_write(const struct sf_metrics *metrics)
{
	const struct sf_config *config = &metrics->watcher->config;
	static uint64_t written;
	static double heartbeat_at;
	SF_FREE struct sf_buf text = { 0 };
	bool heartbeat = sf_now() >= heartbeat_at;
	struct sf_err err;

	if (!config->metrics_file[0])
		return;
	render(metrics, &text);

	uint64_t hash = sf_hash(text.data, text.length);

	if (text.failed || (hash == written && !heartbeat))
		return;
	add_heading(&text, (struct family){ "stepfence_watcher_timestamp_seconds", "gauge",
					    "When the watcher wrote these metrics." });
	sf_buf_printf(&text, "stepfence_watcher_timestamp_seconds %lld\n", (long long)time(NULL));
	if (heartbeat)
		heartbeat_at = sf_now() + HEARTBEAT_SECONDS;
	if (sf_child_launch(SF_POOL_METRICS, WRITE_SECONDS, replace_file,
			    &(struct writing){ config->metrics_file, &text, heartbeat }, &err) == 0)
		written = hash;
	else if (heartbeat)
		sf_log(LOG_ERR, "%s: %s", config->metrics_file, err.text);
}

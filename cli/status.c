/* stepfence status */
#include "cli/cli.h"

#include "lib/base/lock.h"
#include "lib/jobs/census.h"
#include "lib/jobs/finding.h"
#include "lib/kernel/load.h"

#include <errno.h>

static void add_gap(struct sf_names *gaps, const char *text)
{
	SF_EACH(known, *gaps)
		if (strcmp(known->text, text) == 0)
			return;

	struct sf_name *gap = SF_PUSH(*gaps);

	if (gap)
		SF_SET(gap->text, "%s", text);
}

/* Appends a line for each counter that this job lacks, and what serves in its place. */
static void add_gaps(const struct sf_job *job, struct sf_names *gaps)
{
	struct sf_cgroup_load load = sf_cgroup_load(sf_job_counters(job));

	SF_EACH(step, job->steps)
		if (!step->counted)
			add_gap(gaps, "no pids counter, and so no cap: tasks are counted from the cgroup's list");
	if (load.cpu < 0)
		add_gap(gaps, "no CPU counter for jobs: a stall is judged by how many threads run");
	if (load.major_faults < 0)
		add_gap(gaps, "no memory counters for jobs: thrashing is not found");
	else if (sf_pressure(job->place.job, "memory") < 0)
		add_gap(gaps,
			"no pressure counters for jobs: thrashing is judged by major faults near the memory limit");
}

static void add_job(const struct sf_job *job, json_object *object)
{
	struct sf_census census;

	sf_census_take(job, &census);
	sf_job_store(job, object);
	sf_json_add_int(object, "processes", census.processes);
	sf_json_add_int(object, "threads", census.threads);

	json_object *findings = sf_json_add_array(object, "findings");

	for (enum sf_finding_kind kind = 0; kind < SF_FINDING_KINDS; kind++)
		if (job->findings[kind].open)
			sf_finding_store(job, kind, sf_json_add_object(findings, NULL));
}

static void add_incident(json_object *incident, const char *dir, void *data)
{
	(void)dir;
	if (!sf_json_int(incident, "cleared"))
		sf_json_add(data, NULL, sf_incident_outline(incident));
}

/* An ordinary user can open only their own jobs' entries. */
static void gather(json_object *status)
{
	json_object *jobs = sf_json_add_array(status, "jobs"), *incidents = sf_json_add_array(status, "incidents");
	json_object *notes = sf_json_add_array(status, "notes");
	SF_FREE struct sf_names entries = { 0 };
	SF_FREE struct sf_names gaps = { 0 };
	struct sf_err err;
	char live[SF_PATH];

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, &err) == 0)
			add_job(&job, sf_json_add_object(jobs, NULL));
		else if (errno != ENOENT && errno != EACCES)
			sf_json_add_text(notes, NULL, "%s", err.text);
		if (job.steps.n)
			add_gaps(&job, &gaps);
	}
	SF_EACH(gap, gaps)
		sf_json_add_text(notes, NULL, "%s", gap->text);
	if (geteuid() != 0)
		return;
	SF_SET(live, "%s/incidents", sf_roots.run);
	sf_incidents_walk(live, add_incident, incidents, NULL, NULL);
	if (!sf_lock_is_held(SF_LOCK_WATCHER, 0))
		sf_json_add_text(notes, NULL, "no watcher runs on this host, so nothing is found or followed up");
}

static void print_job(json_object *job)
{
	json_object *findings = sf_json_get(job, "findings");
	const char *mode = sf_json_text(job, "cap_mode");
	SF_FREE struct sf_buf kinds = { 0 };
	char cap[48];

	SF_JSON_EACH(finding, findings)
		sf_buf_printf(&kinds, "%s%s", finding_index ? "," : "", sf_json_text(finding, "kind"));
	SF_SET(cap, strcmp(mode, "observe") == 0 ? "(%s)" : "%s",
	       strcmp(mode, "off") == 0 ? "off" : sf_count(sf_json_int(job, "pids_max")).text);
	sf_print_line("%10lld %7lld %5lld %9s %9s %9s %9s %8lld  %s", (long long)sf_json_int(job, "job_id"),
		      (long long)sf_json_int(job, "uid"), (long long)sf_json_int(job, "cpus"),
		      sf_count(sf_json_int(job, "processes")).text, sf_count(sf_json_int(job, "threads")).text, cap,
		      sf_count(sf_json_int(job, "pids_peak")).text, (long long)sf_json_int(job, "sessions"),
		      kinds.length ? kinds.data : "-");
}

static void print(json_object *status)
{
	json_object *jobs = sf_json_get(status, "jobs");

	if (sf_json_length(jobs))
		sf_print_line("%10s %7s %5s %9s %9s %9s %9s %8s  %s", "JOB", "UID", "CPUS", "PROCESSES", "THREADS",
			      "CAP", "PEAK", "SESSIONS", "FINDINGS");
	else
		puts(geteuid() ? "You have no job on this node." : "No jobs on this node.");
	SF_JSON_EACH(job, jobs)
		print_job(job);
	SF_JSON_EACH(job, jobs) {
		SF_JSON_EACH(finding, sf_json_get(job, "findings")) {
			putchar('\n');
			sf_print_line("job %lld, %s, since %s: %s.", (long long)sf_json_int(job, "job_id"),
				      sf_json_text(finding, "kind"),
				      sf_utc(sf_json_int(finding, "opened"), SF_DATE).text,
				      sf_json_text(finding, "evidence"));
			sf_print_line("  %s", sf_json_text(finding, "advice"));
		}
	}
	SF_JSON_EACH(incident, sf_json_get(status, "incidents")) {
		putchar('\n');
		sf_print_line("incident %s, %s: %s", sf_json_text(incident, "id"), sf_json_text(incident, "action"),
			      sf_json_text(incident, "verdict"));
	}
	SF_JSON_EACH(note, sf_json_get(status, "notes"))
		sf_print_line("note: %s", sf_json_text(note, NULL));
}

static int run(const struct sf_call *call)
{
	SF_JSON status = sf_json_document();

	gather(status);
	if (call->json)
		puts(sf_json_pretty(status));
	else
		print(status);
	return SF_EXIT_OK;
}

const struct sf_command sf_command_status = {
	.name = "status",
	.operands = "",
	.summary = "Show this node's jobs, their findings, and its open incidents.\n"
		   "An ordinary user sees only their own jobs. A cap in parentheses is observed, not enforced.",
	.run = run,
};

/* stepfence status */
#include "cli/cli.h"

#include "lib/base/lock.h"
#include "lib/evidence/hung_mount.h"
#include "lib/evidence/verdict.h"
#include "lib/findings/json.h"
#include "lib/findings/store.h"
#include "lib/jobs/census.h"
#include "lib/jobs/strays.h"
#include "lib/kernel/load.h"

#include <errno.h>

#define MOST_STRAYS_SHOWN 20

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
			add_gap(gaps,
				"no pids counter, and so no cap: stepfence counts the tasks that the cgroup lists");
	if (load.cpu < 0)
		add_gap(gaps, "no CPU counter for jobs: a stall is judged by how many threads run");
	if (load.major_faults < 0)
		add_gap(gaps, "no memory counters for jobs: stepfence cannot detect thrashing");
	else if (sf_pressure(job->place.job, "memory") < 0)
		add_gap(gaps,
			"no pressure counters for jobs: thrashing is judged by major faults near the memory limit");
}

struct job_status {
	struct sf_job job; /* without its steps */
	int64_t processes, threads;
	struct sf_findings findings;
};

struct status {
	struct SF_VEC(struct job_status) jobs;
	struct sf_outlines incidents;
	struct sf_hung_mounts hung_mounts;
	struct sf_strays strays;
	struct sf_lines notes;
};

static void add_job(struct sf_job *job, struct status *status)
{
	struct job_status *added = SF_PUSH(status->jobs);
	struct sf_census census;

	sf_census_take(job, "", &census);
	sf_job_free(job);
	if (!added)
		return;
	*added = (struct job_status){ *job, census.processes, .threads = census.threads };
	sf_findings_load(job, &added->findings);
}

static void add_incident(const struct sf_incident *incident, const char *dir, void *data)
{
	(void)dir;
	if (!incident->state.cleared)
		sf_outlines_add(data, incident);
}

/* An ordinary user can open only their own jobs' entries. */
static void read_status(struct status *status)
{
	SF_FREE struct sf_names entries = { 0 };
	SF_FREE struct sf_names gaps = { 0 };
	struct sf_err err;
	char live[SF_PATH];

	sf_job_list(&entries);
	SF_EACH(entry, entries) {
		SF_AUTO(sf_job_free) struct sf_job job = { 0 };

		if (sf_job_read(entry->text, &job, &err) < 0) {
			if (errno != ENOENT && errno != EACCES)
				sf_lines_add(&status->notes, "%s", err.text);
			continue;
		}
		if (job.steps.n)
			add_gaps(&job, &gaps);
		add_job(&job, status);
	}
	SF_EACH(gap, gaps)
		sf_lines_add(&status->notes, "%s", gap->text);
	sf_lock_create_nothing();
	if (sf_strays_find(&status->strays, &err) < 0)
		sf_lines_add(&status->notes, "strays are not listed: %s", err.text);
	else if (status->strays.more)
		sf_lines_add(&status->notes, "only the first %s strays are listed", sf_count(SF_MOST_STRAYS).text);
	if (geteuid() != 0)
		return;
	sf_hung_mounts_load(&status->hung_mounts);
	SF_SET(live, "%s/incidents", sf_roots.run);
	sf_stored_incidents(live, add_incident, &status->incidents, NULL, NULL);
	if (!sf_lock_is_held(SF_LOCK_WATCHER, 0))
		sf_lines_add(&status->notes,
			     "no watcher runs on this host, so nothing detects problems or follows up incidents");
}

static void store_job(const struct job_status *shown, json_object *object)
{
	sf_job_to_json(&shown->job, object);
	sf_json_add_int(object, "processes", shown->processes);
	sf_json_add_int(object, "threads", shown->threads);

	json_object *findings = sf_json_add_array(object, "findings");

	SF_EACH(finding, shown->findings)
		if (finding->open)
			sf_finding_to_json(finding, sf_json_add_object(findings, NULL));
}

static void store_strays(const struct sf_strays *strays, json_object *array)
{
	for (const struct sf_stray *stray = strays->at; stray < strays->at + strays->n; stray++) {
		json_object *object = sf_json_add_object(array, NULL);

		sf_json_add_int(object, "pid", stray->pid);
		sf_json_add_text(object, "name", "%s", stray->name);
		sf_json_add_int(object, "uid", stray->uid);
		sf_json_add_known(object, "job_id", stray->job);
		sf_json_add_int(object, "started", stray->started);
	}
}

static void print_strays(const struct sf_strays *strays)
{
	if (strays->n)
		putchar('\n');
	for (const struct sf_stray *stray = strays->at; stray < strays->at + SF_MIN(strays->n, MOST_STRAYS_SHOWN);
	     stray++) {
		char origin[48] = "an unknown login or job";

		if (stray->job >= 0)
			SF_SET(origin, "job %lld", (long long)stray->job);
		sf_print_line("stray: %s (pid %d, uid %u) has run since %s, and has outlived %s", stray->name,
			      stray->pid, stray->uid, sf_utc(stray->started, SF_DATE).text, origin);
	}
	if (strays->n > MOST_STRAYS_SHOWN)
		sf_print_line("stray: and %zu more, which --json lists", strays->n - MOST_STRAYS_SHOWN);
}

static void print_json(const struct status *status)
{
	SF_JSON document = sf_json_document();
	json_object *jobs = sf_json_add_array(document, "jobs");

	SF_EACH(shown, status->jobs)
		store_job(shown, sf_json_add_object(jobs, NULL));
	sf_outlines_store(&status->incidents, sf_json_add_array(document, "incidents"));
	store_strays(&status->strays, sf_json_add_array(document, "strays"));

	json_object *hangs = sf_json_add_array(document, "hangs"), *notes = sf_json_add_array(document, "notes");

	SF_EACH(mount, status->hung_mounts)
		sf_hung_mount_to_json(mount, sf_json_add_object(hangs, NULL));
	SF_EACH(note, status->notes)
		sf_json_add_text(notes, NULL, "%s", note->text);
	puts(sf_json_pretty(document));
}

static void print_job(const struct job_status *shown)
{
	const struct sf_job *job = &shown->job;
	SF_FREE struct sf_buf kinds = { 0 };
	char cap[48];

	SF_EACH(finding, shown->findings)
		if (finding->open)
			sf_buf_printf(&kinds, "%s%s", kinds.length ? "," : "", sf_kinds[finding->kind].name);
	SF_SET(cap, job->limits.mode == SF_CAP_OBSERVE ? "(%s)" : "%s",
	       job->limits.mode == SF_CAP_OFF ? "off" : sf_count(job->cap).text);
	sf_print_line("%10u %7u %5lld %9s %9s %9s %9s %8lld  %s", job->id, job->uid, (long long)job->cpus,
		      sf_count(shown->processes).text, sf_count(shown->threads).text, cap, sf_count(job->peak).text,
		      (long long)job->sessions, kinds.length ? kinds.data : "-");
}

static void print_findings(const struct job_status *shown)
{
	SF_EACH(finding, shown->findings) {
		/* Root is shown the node's own finding, once for all its jobs. */
		if (!finding->open || (finding->kind == SF_FINDING_HUNG && geteuid() == 0))
			continue;
		putchar('\n');
		sf_print_line("job %u, %s, since %s: %s.", shown->job.id, sf_kinds[finding->kind].name,
			      sf_utc(finding->opened, SF_DATE).text, finding->text.evidence);
		sf_print_line("  %s", finding->text.advice);
	}
}

static void print_text(const struct status *status)
{
	if (status->jobs.n)
		sf_print_line("%10s %7s %5s %9s %9s %9s %9s %8s  %s", "JOB", "UID", "CPUS", "PROCESSES", "THREADS",
			      "CAP", "PEAK", "SESSIONS", "FINDINGS");
	else
		puts(geteuid() ? "You have no job on this node." : "No jobs on this node.");
	SF_EACH(shown, status->jobs)
		print_job(shown);
	SF_EACH(shown, status->jobs)
		print_findings(shown);
	SF_EACH(mount, status->hung_mounts) {
		putchar('\n');
		sf_print_line("node, hung, since %s: %s.", sf_utc(mount->since, SF_DATE).text,
			      sf_hung_mount_evidence(mount).text);
		sf_print_line("  %s", sf_verdict_blocked_advice(&mount->blocked).text);
	}
	SF_EACH(incident, status->incidents) {
		putchar('\n');
		sf_print_line("incident %s, %s: %s", incident->id, incident->action, incident->verdict.text);
	}
	print_strays(&status->strays);
	SF_EACH(note, status->notes)
		sf_print_line("note: %s", note->text);
}

static int run(const struct sf_call *call)
{
	struct status status = { 0 };

	read_status(&status);
	(call->json ? print_json : print_text)(&status);
	SF_EACH(shown, status.jobs)
		free(shown->findings.at);
	free(status.jobs.at);
	free(status.incidents.at);
	sf_hung_mounts_free(&status.hung_mounts);
	free(status.notes.at);
	return SF_EXIT_OK;
}

const struct sf_command sf_command_status = {
	.name = "status",
	.operands = "",
	.summary = "Show this node's jobs, their findings, stray processes, and its open incidents.\n"
		   "An ordinary user sees only their own jobs. A cap in parentheses is observed, not enforced.",
	.run = run,
};

#include "tests/unit/rounds.h"

#include "lib/base/log.h"

struct sf_watcher watcher;
static struct sf_buf lines;

static void keep_line(int priority, const char *line)
{
	(void)priority;
	sf_buf_printf(&lines, "%s\n", line);
}

int logged(const char *text)
{
	int count = 0;

	for (const char *at = sf_buf_text(&lines); (at = strstr(at, text)); at++)
		count++;
	return count;
}

void rounds_begin(void)
{
	scratch_begin();
	sf_log_use(keep_line);
	sf_config_defaults(&watcher.config);
	SF_SET(watcher.config.report_dir, "%s", scratch("reports"));
	watcher.config.finding_hold = 0;
	watcher.audience = (struct sf_audience){ &watcher.config, SF_NO };
	watcher.node = (struct sf_node_reading){ &watcher.config, { 8, 1, 3000, 6000 } };
	put("proc/50/status", "Name:\tslurmstepd\nState:\tS (sleeping)\nTgid:\t50\nPid:\t50\nThreads:\t1\n");
}

static int list_job(struct sf_job *job, void *id, struct sf_err *err)
{
	char name[64];

	(void)err;
	if (job->id)
		return 0;
	*job = (struct sf_job){
		.id = *(uint32_t *)id, .node = "lab", .place.version = 2, .started = 1, .step_cpus = 1
	};
	job->uid = 1000 + job->id;
	job->limits = (struct sf_limits){ SF_CAP_OBSERVE, 3000, 0, SF_UNSET, SF_UNSET, SF_UNSET };
	/* No test may get as far as calling slurmctld. */
	job->quiet = true;
	SF_SET(name, "job_%u", job->id);
	SF_SET(job->place.job, "%s", scratch(name));
	cr_assert(SF_GROW(job->steps));
	SF_LAST(job->steps) = (struct sf_step){ .stepd = 50, .counted = true };
	return 0;
}

void put_job(uint32_t id, int holds)
{
	char name[64];

	SF_SET(name, "job_%u/step_0/user/pids.current", id);
	put(name, "%d\n", holds);
	SF_SET(name, "job_%u/step_0/user/pids.max", id);
	put(name, "max\n");
	cr_assert_eq(sf_job_update(sf_job_entry(id, "lab").text, 1, list_job, &id, NULL), 0);
}

static int apply(struct sf_job *job, void *change, struct sf_err *err)
{
	(void)err;
	(*(void (**)(struct sf_job *))change)(job);
	return 0;
}

void change_job(uint32_t id, void (*change)(struct sf_job *job))
{
	cr_assert_eq(sf_job_update(sf_job_entry(id, "lab").text, 1, apply, (void *)&change, NULL), 0);
}

void run_rounds(int times, int pids_in_use)
{
	put("proc/loadavg", "0.00 0.00 0.00 1/%d 1\n", pids_in_use);
	while (times--) {
		sf_caps_keep(&watcher);
		sf_round_for_news(&watcher);
		sf_round(&watcher);
	}
}

struct sf_finding stored_finding(uint32_t id, enum sf_finding_kind kind)
{
	SF_FREE struct sf_findings findings = { 0 };

	sf_findings_load(&(struct sf_job){ .id = id, .node = "lab", .started = 1 }, &findings);
	return *sf_finding_of(&findings, kind);
}

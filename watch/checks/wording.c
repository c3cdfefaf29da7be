#include "watch/checks/wording.h"

struct sf_name sf_workers_advice(const struct sf_workers *workers, int64_t host_cpus, int64_t job_cpus)
{
	int64_t threads = sf_mean(workers->threads, workers->processes);
	/* A pool of threads stands beside a main thread, or includes it. */
	const int64_t sizes[] = { sf_mean(workers->processes, workers->parents), threads, threads - 1 };
	struct sf_name advice;

	for (size_t i = 0; i < SF_LEN(sizes); i++) {
		if (sizes[i] < 2 || host_cpus <= job_cpus || (sizes[i] != host_cpus && sizes[i] * 2 != host_cpus))
			continue;
		SF_SET(advice.text, "%s is %sthe host's CPU count: size pools from the job's %s.",
		       sf_count(sizes[i]).text, sizes[i] == host_cpus ? "" : "half ", sf_count(job_cpus).text);
		return advice;
	}
	SF_SET(advice.text, "Start fewer at a time: size pools from the job's %s.", sf_counted(job_cpus, "CPU").text);
	return advice;
}

/* The sentence on who holds the PIDs, with a space after it. */
static struct sf_line holders_text(const struct sf_census *census)
{
	const struct sf_workers *most = &census->largest;
	int64_t each = sf_mean(most->threads, most->processes);
	const char *share = most->threads * 2 > census->threads ? "Most are" : "The largest group is";
	struct sf_line line;

	if (most->processes == 1)
		SF_SET(line.text, "%s the %s of one %s. ", share, sf_counted(each, "thread").text, most->name);
	else if (each > 1)
		SF_SET(line.text, "%s %s %s workers with %s threads each. ", share, sf_count(most->processes).text,
		       most->name, sf_count(each).text);
	else
		SF_SET(line.text, "%s %s %s workers. ", share, sf_count(most->processes).text, most->name);
	return line;
}

struct sf_holders sf_holders_of(const struct sf_job_reading *reading, int64_t limit)
{
	struct sf_holders holders = { .brief = "the processes have since ended" };
	struct sf_census census = reading->census;
	const struct sf_task *parent = &census.zombie_parent;

	if (reading->counted != SF_YES)
		sf_census_take(reading->job, "", &census);
	if (sf_census_is_zombies(&census, limit)) {
		SF_SET(holders.brief, "held by %s, which %s (pid %d) does not wait for",
		       sf_counted(census.zombies, "zombie").text, parent->name, parent->pid);
		SF_SET(holders.advice,
		       "Most are %s: children that have ended, and that %s (pid %d) has not waited for. The parent must call wait().",
		       sf_counted(census.zombies, "zombie").text, parent->name, parent->pid);
		SF_SET(holders.message, "%s", holders.advice);
		return holders;
	}

	/* What is left after a burst has ended says nothing about the burst. */
	bool seen = census.threads * 2 >= limit && census.largest.threads > 0;

	SF_SET(holders.advice, "%s",
	       sf_workers_advice(seen ? &census.largest : &(struct sf_workers){ 0 }, reading->node->host.cpus,
				 reading->job->cpus)
		       .text);
	SF_SET(holders.message, "%s%s", seen ? holders_text(&census).text : "", holders.advice);
	if (seen)
		SF_SET(holders.brief, "held by %s", sf_workers_shape(&census.largest).text);
	return holders;
}

void sf_add_figure(struct sf_buf *text, const char *before, double value, const char *after)
{
	if (value >= 0)
		sf_buf_printf(text, "%s%s%s", before, sf_count((int64_t)(value + 0.5)).text, after);
}

#include "watch/conditions.h"

#include "lib/jobs/cap.h"

#include <math.h>

#define LOAD_SAMPLE_SECONDS 4.9
#define LOAD_DECAY_SECONDS 60.0
#define LOAD_SAMPLES 3
#define MB (1024L * 1024)

static int64_t fanout_threshold(const struct sf_look *look)
{
	return SF_MAX(look->config->fanout_min, look->config->fanout_ratio * look->job->cpus);
}

static bool is_little(const struct sf_look *look, double cores)
{
	return cores * 100 < (double)(look->config->stall_cpu * look->job->cpus);
}

bool sf_look_is_idle(const struct sf_look *look)
{
	return look->cores_used < 0 || is_little(look, look->cores_used);
}

/*
 * A thread in state D counts in the node's load, which the kernel samples every five seconds and averages with a fixed
 * decay. So two readings give the mean number of running and blocked threads between them. A lasting wait shows in
 * every sample, and a burst of work that happens to meet one sample does not.
 */
bool sf_load_allows_wait(struct sf_load_trend *trend, double load, double now)
{
	if (now - trend->read_at >= LOAD_SAMPLE_SECONDS) {
		double decay = exp((trend->read_at - now) / LOAD_DECAY_SECONDS);
		double mean = (load - trend->load * decay) / (1 - decay);

		*trend = (struct sf_load_trend){ load, now, mean >= 0.5 ? SF_MIN(trend->raised + 1, LOAD_SAMPLES) : 0 };
	}
	return trend->raised == LOAD_SAMPLES;
}

/* A job cannot have more running or blocked threads than the node's load counts. */
bool sf_look_is_suspicious(const struct sf_look *look, struct sf_node_load node)
{
	double active = SF_MAX(node.load, (double)node.running);
	int64_t tasks = look->job->holds, many = fanout_threshold(look), stalled = look->config->stall_min;

	return (tasks >= many && active > (double)look->job->cpus && active * 4 >= (double)many) ||
	       (tasks >= stalled && sf_look_is_idle(look) && (node.misses_waits || active * 2 >= (double)stalled));
}

bool sf_is_fanout(const struct sf_look *look, struct sf_finding *words)
{
	const struct sf_census *census = &look->census;
	const struct sf_job *job = look->job;

	if (census->workers < fanout_threshold(look) || census->running + census->blocked <= job->cpus)
		return false;

	struct sf_name shape = sf_workers_shape(&census->busiest);

	SF_SET(words->advice, "%s", sf_workers_advice(&census->busiest, look->host_cpus, job->cpus).text);
	SF_SET(words->evidence, "%s on %s, %s running and %s blocked; most are %s",
	       sf_counted(census->workers, "worker").text, sf_counted(job->cpus, "CPU").text,
	       sf_count(census->running).text, sf_count(census->blocked).text, shape.text);
	SF_SET(words->message,
	       "job %u has run %s on %s on %s: %s.\n"
	       "The workers wait for each other, so the job is slower than it would be with fewer; nothing was killed.\n%s",
	       job->id, sf_counted(census->workers, "busy worker").text, sf_counted(job->cpus, "CPU").text, job->node,
	       shape.text, words->advice);
	return true;
}

static void add_figure(struct sf_buf *text, const char *before, double value, const char *after)
{
	if (value >= 0)
		sf_buf_printf(text, "%s%s%s", before, sf_count((int64_t)(value + 0.5)).text, after);
}

bool sf_is_stall(const struct sf_look *look, struct sf_finding *words)
{
	const struct sf_census *census = &look->census;
	bool counted = look->cores_used >= 0;
	/* A thread that could run, in a job that gets no CPU time, is waiting too. */
	int64_t waiting = census->blocked + (counted ? census->running : 0);
	SF_FREE struct sf_buf text = { 0 };

	if (waiting < look->config->stall_min || !is_little(look, counted ? look->cores_used : (double)census->running))
		return false;
	sf_buf_printf(&text, "%s blocked", sf_counted(census->blocked, "thread").text);
	if (census->wchan_count)
		sf_buf_printf(&text, ", %s in %s", sf_count(census->wchan_count).text, census->wchan);
	sf_buf_printf(&text, "; %s runnable on %s; %s", sf_count(census->running).text,
		      sf_counted(look->job->cpus, "CPU").text, sf_workers_shape(&census->busiest).text);
	add_figure(&text, "; CPU use ", look->cores_used * 100 / (double)look->job->cpus, "%");
	add_figure(&text, "; throttled ", look->throttled_share * 100, "%");
	add_figure(&text, "; CPU pressure ", look->cpu_pressure, "%");
	add_figure(&text, "; I/O pressure ", look->io_pressure, "%");
	add_figure(&text, "; memory pressure ", look->memory.pressure, "%");
	add_figure(&text, "; ", look->faults_per_second, " major faults/s");
	SF_SET(words->evidence, "%s", sf_buf_text(&text));
	SF_SET(words->advice, "Run 'stepfence capture --job %u' for the stacks.", look->job->id);
	return true;
}

bool sf_is_thrashing(const struct sf_look *look, struct sf_finding *words)
{
	const struct sf_cgroup_memory *memory = &look->memory;
	const struct sf_node_memory *node = &look->node_memory;
	bool at_limit = memory->limit > 0 && memory->used >= memory->limit / 10 * 9;
	bool node_short = node->total_kb > 0 && node->available_kb < node->total_kb / 20;
	bool faulting = look->faults_per_second >= (double)look->config->memory_faults;
	SF_FREE struct sf_buf text = { 0 };
	/* A job that reads a mapped file once faults too, but never for a page that it has had. */
	bool rereading =
		faulting && (look->refaults_per_second < 0 || look->refaults_per_second * 4 >= look->faults_per_second);

	if (memory->pressure < (double)look->config->memory_pressure && !(rereading && (at_limit || node_short)))
		return false;
	sf_buf_printf(&text, "%s",
		      at_limit   ? "the job thrashes at its memory limit" :
		      node_short ? "the node is short of memory" :
				   "the job waits for memory");
	add_figure(&text, "; memory pressure ", memory->pressure, "%");
	add_figure(&text, "; ", look->faults_per_second, " major faults/s");
	add_figure(&text, "; uses ", (double)memory->used / MB, " MB");
	add_figure(&text, " of ", (double)memory->limit / MB, "");
	add_figure(&text, "; swap ", (double)memory->swap / MB, " MB");
	add_figure(&text, "; OOM kills ", (double)memory->oom_kills, "");
	add_figure(&text, "; the node has ", (double)node->available_kb / 1024, " MB available");
	SF_SET(words->evidence, "%s", sf_buf_text(&text));
	SF_SET(words->advice, "%s",
	       at_limit   ? "Ask for more memory with --mem, or hold less data at a time." :
	       node_short ? "Keep memory for the system: set MemSpecLimit and ConstrainRAMSpace=yes." :
			    "Look for a step with a smaller memory limit, or for a NUMA node that is full.");
	if (at_limit)
		SF_SET(words->message,
		       "job %u is short of memory on %s: it has filled its %s MB.\n"
		       "The job runs slowly, because it keeps rereading pages that it has just had to drop.\n%s",
		       look->job->id, look->job->node, sf_count(memory->limit / MB).text, words->advice);
	return true;
}

bool sf_is_adoption(const struct sf_look *look, struct sf_finding *words)
{
	const struct sf_job *job = look->job;
	int64_t most = sf_cap_sessions(&job->limits, job->cpus);
	/* Each live session has a thread by right. */
	bool storm = look->adopter.threads > look->config->adopt_threads + 2 * job->sessions ||
		     look->adopter.share * 100 >= (double)look->config->adopt_cpu;

	/* As a step manager, the extern slurmstepd is busy without any ssh. */
	if (!job->adopted || (!storm && job->sessions <= most))
		return false;
	SF_SET(words->evidence,
	       "the extern step holds %s (limit %s) and %s; its slurmstepd has %s and uses %.0f%% of a core",
	       sf_counted(job->sessions, "ssh session").text, sf_count(most).text,
	       sf_counted(job->orphans, "orphan").text, sf_counted(look->adopter.threads, "thread").text,
	       SF_MAX(look->adopter.share, 0) * 100);
	SF_SET(words->advice, "%s",
	       storm ? "Start sshd through stepfence-subreaper, or use Slurm 25.05 or later with a JobAcctGatherType." :
		       "Put pam_stepfence.so before pam_slurm_adopt.so to refuse further logins.");
	SF_SET(words->message,
	       "job %u's ssh logins overload Slurm on %s: %s, and %s left behind by earlier sessions.\n"
	       "Logins and sstat get slow, and the job may not end cleanly.\n"
	       "Start tasks with srun, and leave nothing running in the background when an ssh session ends.",
	       job->id, job->node, sf_counted(job->sessions, "session").text, sf_counted(job->orphans, "process").text);
	return true;
}

bool sf_is_accounting(const struct sf_look *look, struct sf_finding *words)
{
	if (look->poller.share * 100 <= (double)look->config->accounting_cpu)
		return false;
	SF_SET(words->evidence,
	       "the slurmstepd of step %s spends %.0f%% of a core polling %s processes; the site's interval is %s",
	       sf_step_name(look->poller.step).text, look->poller.share * 100, sf_count(look->poller.tasks).text,
	       sf_span((double)look->poll_interval).text);
	SF_SET(words->advice, "Poll less often (JobAcctGatherFrequency, or the job's --acctg-freq), or lower the cap. "
			      "'stepfence-jobacct sweep' gives the figures.");
	return true;
}

enum sf_turn sf_hold_update(struct sf_hold *hold, bool holds, double now, double seconds)
{
	if (!holds) {
		hold->misses = SF_MIN(hold->misses + 1, 2);
		if (hold->misses < 2)
			return SF_STAY;
		hold->since = 0;
		return SF_SHUT;
	}
	hold->misses = 0;
	if (hold->since == 0)
		hold->since = now;
	return now - hold->since >= seconds ? SF_OPEN : SF_STAY;
}

/* One reading of one job. It reads a few counters for each step, and counts the threads only when those give reason to.
 */
#include "watch/job_memory.h"

#include "lib/causes/cause.h"
#include "lib/jobs/sessions.h"

#define LONGEST_PAUSE 300.0
/* Counting a job's threads takes at most one part in this many of a core. */
#define CENSUS_SHARE 50

/* Returns the CPU seconds that all the job's slurmstepds have used since the last reading. */
static double read_daemons(const struct sf_job *job, struct sf_job_memory *memory, double elapsed,
			   struct sf_job_reading *reading)
{
	double used = 0;

	sf_step_memories_prune(memory, job);
	SF_EACH(step, job->steps) {
		struct sf_step_memory *known = step->ended ? NULL : sf_step_memory_of(memory, step);
		struct sf_stepd_usage before = known ? known->usage : (struct sf_stepd_usage){ 0 };

		if (!known || !sf_stepd_usage(step->stepd, &known->usage))
			continue;
		if (known->window_polling < 0)
			known->window_polling = known->usage.polling;
		if (step->id == SF_STEP_EXTERN)
			reading->adopter.threads = known->usage.threads;
		if (!before.threads)
			continue;
		used += known->usage.cpu - before.cpu;
		if (step->id == SF_STEP_EXTERN)
			reading->adopter.share =
				(known->usage.cpu - before.cpu - (known->usage.polling - before.polling)) / elapsed;
	}
	return used;
}

static void read_rates(const struct sf_job *job, struct sf_job_memory *memory, struct sf_job_reading *reading)
{
	struct sf_cgroup_load before = memory->load, now = sf_cgroup_load(sf_job_counters(job));
	double elapsed = now.at - before.at, daemons = read_daemons(job, memory, elapsed, reading);
	double used = now.cpu - before.cpu - (now.with_daemons ? daemons : 0);

	memory->load = now;
	reading->cores_used = now.cpu < 0 || before.at == 0 ? -1 : SF_MAX(used, 0) / elapsed;
	reading->throttled_share = now.throttled < 0 ? -1 : (now.throttled - before.throttled) / elapsed;
	reading->faults_per_second = now.major_faults < 0 || before.at == 0 ?
					     -1 :
					     (double)(now.major_faults - before.major_faults) / elapsed;
	reading->refaults_per_second = now.refaults < 0 ? -1 : (double)(now.refaults - before.refaults) / elapsed;
	reading->memory = (struct sf_cgroup_memory){ -1, -1, -1, -1, -1 };
	reading->cpu_pressure = reading->io_pressure = -1;
}

/* A job that is short of memory for its page tables and stacks waits in reclaim, and has no major faults. */
static void read_memory(const struct sf_job *job, struct sf_job_reading *reading)
{
	if (reading->faults_per_second < 1 &&
	    sf_pressure(job->place.job, "memory") < (double)reading->config->memory_pressure)
		return;
	reading->memory = sf_cgroup_memory(sf_job_counters(job));
	reading->node_memory = sf_node_memory();
}

/* Polls come in bursts, so their cost is averaged over a window that holds several, and that is the hold as well. */
static void read_polling(struct sf_job_memory *memory, struct sf_job_reading *reading)
{
	double window = sf_now() - memory->window_start;

	if (memory->window_start == 0)
		memory->window_start = sf_now();
	else if (window >= (double)SF_MAX(reading->config->finding_hold, 3 * reading->node->poll_interval))
		reading->poller.known = true;
	if (!reading->poller.known)
		return;
	SF_EACH(known, memory->steps) {
		double share = known->window_polling >= 0 ? (known->usage.polling - known->window_polling) / window : 0;

		if (share > reading->poller.share)
			reading->poller = (struct sf_daemon_load){ true, (uint32_t)known->id, .share = share };
		known->window_polling = -1;
	}
	memory->window_start = sf_now();
}

static void count_sessions(struct sf_job *job, struct sf_job_memory *memory)
{
	const struct sf_step *step = sf_job_step(job, SF_STEP_EXTERN);
	int64_t tasks = step ? step->holds : 0;

	if (tasks == memory->extern_tasks)
		return;

	struct sf_sessions sessions = sf_sessions_count(job);

	memory->extern_tasks = tasks;
	job->sessions = sessions.live;
	job->orphans = sessions.orphans;
	job->adopted |= sessions.live || sessions.orphans;
}

static bool is_idle(const struct sf_job_reading *reading)
{
	return reading->cores_used * 100 < (double)(reading->config->stall_cpu * reading->job->cpus);
}

/* A job cannot have more running or blocked threads than the node's load counts, unless they block in state S. */
static bool is_worth_counting(const struct sf_job_reading *reading)
{
	const struct sf_config *config = reading->config;
	double active = SF_MAX(reading->node->load.load, (double)reading->node->load.running);
	int64_t tasks = reading->job->holds,
		many = SF_MAX(config->fanout_min, config->fanout_ratio * reading->job->cpus);

	return (tasks >= many && active > (double)reading->job->cpus && active * 4 >= (double)many) ||
	       (tasks >= config->stall_min && is_idle(reading) &&
		(active * 2 >= (double)config->stall_min || sf_node_may_have_sleepers(true)));
}

/* A job that keeps turning out to be well is counted less and less often, until it changes. */
static enum sf_tristate take_census(struct sf_job *job, struct sf_job_memory *memory, struct sf_job_reading *reading)
{
	double shortest =
		SF_MAX((double)reading->config->watch_interval - 0.5, (double)reading->config->finding_hold / 4);
	bool in_doubt =
		is_idle(reading) != memory->census_idle || llabs(job->holds - memory->census_tasks) * 4 > job->holds;

	for (size_t kind = 0; kind < SF_FINDING_KINDS; kind++)
		in_doubt |= memory->checks[kind].hold.since > 0;

	double pause = in_doubt ? shortest : SF_MAX(memory->census_pause, shortest), start = sf_own_cpu();

	if (memory->census_at > 0 && sf_now() < memory->census_at + SF_MAX(pause, memory->census_cost * CENSUS_SHARE))
		return SF_UNKNOWN;
	if (sf_job_is_suspended(job))
		return SF_NO;
	sf_census_take(job, sf_node_may_have_sleepers(true) ? "DIS" : "DI", &reading->census);
	sf_census_note_shape(&reading->census, job);
	reading->cpu_pressure = sf_pressure(job->place.job, "cpu");
	reading->io_pressure = sf_pressure(job->place.job, "io");
	reading->memory.pressure = sf_pressure(job->place.job, "memory");
	memory->census_at = sf_now();
	memory->census_pause = SF_MIN(pause * 2, LONGEST_PAUSE);
	memory->census_cost = sf_own_cpu() - start;
	memory->census_tasks = job->holds;
	memory->census_idle = is_idle(reading);
	return SF_YES;
}

void sf_job_reading_take(struct sf_job *job, struct sf_job_memory *memory, struct sf_job_reading *reading)
{
	bool first = memory->load.at == 0;

	read_rates(job, memory, reading);
	read_memory(job, reading);
	read_polling(memory, reading);
	count_sessions(job, memory);
	reading->counted = first ? SF_UNKNOWN : is_worth_counting(reading) ? take_census(job, memory, reading) : SF_NO;
}

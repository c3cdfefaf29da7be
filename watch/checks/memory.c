/* A job that thrashes. */
#include "watch/checks/wording.h"

#define MB (1024L * 1024)
#define IDLE_CORES 0.1

static enum sf_tristate check(const struct sf_job_reading *reading, struct sf_check_memory *memory,
			      struct sf_check_result *result)
{
	const struct sf_cgroup_memory *job_memory = &reading->memory;
	const struct sf_node_memory *node = &reading->node_memory;
	bool at_limit = job_memory->limit > 0 && job_memory->used >= job_memory->limit / 10 * 9;
	bool node_short = node->total_kb > 0 && node->available_kb < node->total_kb / 20;
	bool faulting = reading->faults_per_second >= (double)reading->config->memory_faults;
	SF_FREE struct sf_buf text = { 0 };
	/* A job that reads a mapped file once faults too, but never for a page that it has had. */
	bool rereading = faulting && (reading->refaults_per_second < 0 ||
				      reading->refaults_per_second * 4 >= reading->faults_per_second);
	/* The kernel counts a wait to read a page back as pressure, however long that page's device or server hangs. */
	bool only_waits = reading->faults_per_second < 1 && reading->cores_used < IDLE_CORES;
	bool pressed = job_memory->pressure >= (double)reading->config->memory_pressure;
	bool holds = at_limit || node_short ? pressed || rereading : pressed && !only_waits;

	(void)memory;
	if (!holds)
		return pressed && reading->cores_used < 0 ? SF_UNKNOWN : SF_NO;
	sf_buf_printf(&text, "%s",
		      at_limit   ? "the job thrashes at its memory limit" :
		      node_short ? "the node is short of memory" :
				   "the job waits for memory");
	sf_add_figure(&text, "; memory pressure ", job_memory->pressure, "%");
	sf_add_figure(&text, "; ", reading->faults_per_second, " major faults/s");
	sf_add_figure(&text, "; uses ", (double)job_memory->used / MB, " MB");
	sf_add_figure(&text, " of ", (double)job_memory->limit / MB, "");
	sf_add_figure(&text, "; swap ", (double)job_memory->swap / MB, " MB");
	sf_add_figure(&text, "; OOM kills ", (double)job_memory->oom_kills, "");
	sf_add_figure(&text, "; the node has ", (double)node->available_kb / 1024, " MB available");
	SF_SET(result->text.evidence, "%s", sf_buf_text(&text));
	SF_SET(result->text.advice, "%s",
	       at_limit   ? "Ask for more memory with --mem, or hold less data at a time." :
	       node_short ? "Keep memory for the system: set MemSpecLimit and ConstrainRAMSpace=yes." :
			    "Look for a step with a smaller memory limit, or for a NUMA node that is full.");
	if (at_limit)
		SF_SET(result->text.message,
		       "job %u is short of memory on %s: it has filled its %s MB.\n"
		       "The job runs slowly, because it keeps rereading pages that it has just had to drop.\n%s",
		       reading->job->id, reading->job->node, sf_count(job_memory->limit / MB).text,
		       result->text.advice);
	return SF_YES;
}

const struct sf_check sf_check_memory = { SF_FINDING_MEMORY, .of_job = check };

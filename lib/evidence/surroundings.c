#include "lib/evidence/surroundings.h"

#include "lib/base/child.h"
#include "lib/evidence/gpu.h"
#include "lib/evidence/log_lines.h"
#include "lib/kernel/load.h"

#define SERVER_SECONDS 2.5
#define WEKA_SECONDS 0.5
#define GPU_SECONDS 2.5

/* Runs one part in a child, for its own time or what is left. */
static bool run_part(struct sf_evidence *evidence, const char *what, enum sf_pool pool, double seconds, double deadline,
		     sf_child_work *work, void *data, size_t size)
{
	struct sf_err err = { "no time was left" };

	seconds = SF_MIN(seconds, deadline - sf_now());
	if (seconds > 0.05 && sf_child_run(pool, seconds, work, data, size, &err) == 0)
		return true;
	sf_lines_add(&evidence->missing, "%s: %s", what, err.text);
	return false;
}

static int64_t whole_pressure(const char *resource)
{
	double pressure = sf_node_pressure(resource);

	return pressure < 0 ? -1 : (int64_t)(pressure + 0.5);
}

static struct sf_evidence_node read_node(void)
{
	struct sf_node_memory memory = sf_node_memory();

	return (struct sf_evidence_node){
		.known = true,
		.load = sf_node_load().load,
		.cpu_pressure = whole_pressure("cpu"),
		.io_pressure = whole_pressure("io"),
		.memory_pressure = whole_pressure("memory"),
		.memory_available_mb = memory.available_kb < 0 ? -1 : memory.available_kb / 1024,
		.oom_kills = memory.oom_kills,
	};
}

/* The client's counters have a line such as "rdma_read:    0    0 (0 IOPS)". */
static int read_weka(void *data, struct sf_err *err)
{
	SF_FREE struct sf_buf text = { 0 };
	bool *never = data;

	if (sf_file_load(sf_roots.proc, "wekafs/stat", 1 << 20, &text, err) < 0)
		return -1;

	const char *reads = strstr(sf_buf_text(&text), "rdma_read:"),
		   *writes = strstr(sf_buf_text(&text), "rdma_write:");

	*never = reads && strtoll(strchr(reads, ':') + 1, NULL, 10) == 0 &&
		 (!writes || strtoll(strchr(writes, ':') + 1, NULL, 10) == 0);
	return 0;
}

static int read_gpus(void *data, struct sf_err *err)
{
	return sf_gpus_read(SF_NVML, data, err);
}

static void add_devices(struct sf_evidence *evidence, double deadline)
{
	struct sf_gpus gpus = { 0 };
	bool never = false;

	if (sf_file_exists(sf_roots.proc, "wekafs/stat") &&
	    run_part(evidence, "Weka's counters", SF_POOL_DEVICE, WEKA_SECONDS, deadline, read_weka, &never,
		     sizeof(never)) &&
	    never)
		sf_lines_add(&evidence->notes, "the Weka client has never used RDMA");
	if (!sf_file_exists(sf_roots.proc, "driver/nvidia"))
		return;
	if (evidence->diagnosis.cause == sf_cause_named("nvidia"))
		sf_lines_add(&evidence->missing, "GPU use: not read, because the GPU driver hangs");
	else if (run_part(evidence, "GPU use", SF_POOL_DEVICE, GPU_SECONDS, deadline, read_gpus, &gpus, sizeof(gpus)) &&
		 gpus.idle)
		sf_lines_add(&evidence->notes, "%s of the node's %s hold%s %s MB at 0%% use", sf_count(gpus.idle).text,
			     sf_counted(gpus.count, "GPU").text, gpus.idle == 1 ? "s" : "",
			     sf_count(gpus.idle_mb).text);
}

static void add_xid(struct sf_evidence *evidence, const char *log)
{
	const struct sf_cause *nvidia = sf_cause_named("nvidia");
	SF_FREE struct sf_clues *clues = evidence->diagnosis.cause == nvidia ? calloc(1, sizeof(*clues)) : NULL;

	if (!clues)
		return;
	sf_clues_read_kernel_log(clues, log);
	sf_evidence_add_clue(evidence, sf_clues_about(clues, nvidia));
}

void sf_surroundings_add(struct sf_evidence *evidence, const char *log, double began, double deadline)
{
	struct sf_err err;

	evidence->node = read_node();
	if (sf_hangs_ask_servers(&evidence->hangs, SF_POOL_WAITS, log, SF_MIN(SERVER_SECONDS, deadline - sf_now()),
				 &err) < 0)
		sf_lines_add(&evidence->missing, "whether the server answers: %s", err.text);
	sf_log_lines_choose(log, sf_evidence_cause(evidence), &evidence->where, began, &evidence->kernel_log);
	add_xid(evidence, log);
	add_devices(evidence, deadline);
}

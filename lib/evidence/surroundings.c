#include "lib/evidence/surroundings.h"

#include "lib/base/child.h"
#include "lib/evidence/gpu.h"
#include "lib/evidence/where.h"
#include "lib/kernel/load.h"

#define WHERE_SECONDS 1.5
#define WEKA_SECONDS 0.5
#define GPU_SECONDS 2.5
#define LOG_LINES 5
#define LOG_AGE (6 * 3600.0)

static const char always_relevant[] = "blocked for more than|soft lockup|hard LOCKUP|BUG: |Oops: |general protection|"
				      "Out of memory: |out of memory: |Hardware Error|NVRM: Xid";

static bool mentions(const char *line, size_t length, const char *words)
{
	for (const char *end; words; words = *end ? end + 1 : NULL) {
		end = strchrnul(words, '|');
		if (memmem(line, length, words, (size_t)(end - words)))
			return true;
	}
	return false;
}

static bool same_message(const char *a, const char *b)
{
	a = strchrnul(a, ']');
	b = strchrnul(b, ']');
	return strncmp(a, b, strcspn(a, "\n") + 1) == 0;
}

void sf_surroundings_log_lines(const char *log, const struct sf_cause *cause, struct sf_lines *lines)
{
	const char *kept[LOG_LINES];
	size_t n = 0;

	/* From the end, so that of a message that repeats we keep the latest. */
	for (const char *end = log + strlen(log), *line; end > log && n < LOG_LINES; end = line) {
		line = memrchr(log, '\n', (size_t)(end - 1 - log));
		line = line ? line + 1 : log;

		size_t length = (size_t)(end - line);
		bool wanted = mentions(line, length, always_relevant) || mentions(line, length, cause->log_words);

		if (!wanted || memmem(line, length, "+0x", 3) || memmem(line, length, "Modules linked", 14))
			continue;
		if (sf_now() - strtod(line + 1, NULL) > LOG_AGE)
			break;
		for (size_t i = 0; i < n; i++)
			wanted = wanted && !same_message(kept[i], line);
		if (wanted)
			kept[n++] = line;
	}
	while (n-- > 0)
		sf_lines_add(lines, "%.*s", (int)SF_MIN(strcspn(kept[n], "\n"), 200), kept[n]);
}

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

struct search {
	const struct sf_group *group;
	const char *log;
	struct sf_where where;
};

static int find_where(void *data, struct sf_err *err)
{
	struct search *search = data;

	(void)err;
	sf_where_find((pid_t)search->group->example, &search->group->diagnosis, search->log, &search->where);
	return 0;
}

/* The first few groups with the lead's cause get a turn, since only some calls show what they work on. */
static void add_where(struct sf_evidence *evidence, const char *log, double deadline)
{
	const struct sf_cause *cause = sf_evidence_cause(evidence);
	struct search search = { .log = log };
	int turns = 0;

	SF_EACH(group, evidence->groups) {
		if (group->role > SF_ROLE_DAEMON || group->diagnosis.cause != cause || !group->diagnosis.weight ||
		    !group->frames[0])
			continue;
		search.group = group;
		if (!run_part(evidence, "what it waits on", SF_POOL_PROC, WHERE_SECONDS, deadline, find_where, &search,
			      sizeof(search)) ||
		    search.where.mount[0] || search.where.device[0] || ++turns == 3)
			break;
	}
	evidence->where = search.where;
	/* The filesystem is only the first to notice. */
	if (search.where.suspended && cause != sf_cause_named("block")) {
		evidence->diagnosis.outer = cause->weight == SF_WEIGHT_SUBSYSTEM ? cause : NULL;
		evidence->diagnosis.cause = sf_cause_named("block");
		evidence->diagnosis.activity = SF_ACTIVITY_NONE;
	}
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
		sf_lines_add(&evidence->missing, "GPU use: not asked, since the driver is what hangs");
	else if (run_part(evidence, "GPU use", SF_POOL_DEVICE, GPU_SECONDS, deadline, read_gpus, &gpus, sizeof(gpus)) &&
		 gpus.idle)
		sf_lines_add(&evidence->notes, "%s of the node's %s hold%s %s MB at 0%% use", sf_count(gpus.idle).text,
			     sf_counted(gpus.count, "GPU").text, gpus.idle == 1 ? "s" : "",
			     sf_count(gpus.idle_mb).text);
}

void sf_surroundings_add(struct sf_evidence *evidence, const char *log, double deadline)
{
	evidence->node = read_node();
	add_where(evidence, log, deadline);
	sf_surroundings_log_lines(log, sf_evidence_cause(evidence), &evidence->kernel_log);
	add_devices(evidence, deadline);
}

#include "lib/kernel/load.h"

#include "lib/kernel/procfs.h"

static double read_pressure(const char *dir, const char *name)
{
	char text[256];
	const char *some = sf_file_read(dir, name, text, sizeof(text)) > 0 ? sf_field(text, "some avg10=") : NULL;

	return some ? strtod(some, NULL) : -1;
}

double sf_pressure(const char *cgroup, const char *resource)
{
	char name[32];

	SF_SET(name, "%s.pressure", resource);
	return read_pressure(cgroup, name);
}

double sf_node_pressure(const char *resource)
{
	char name[32];

	SF_SET(name, "pressure/%s", resource);
	return read_pressure(sf_roots.proc, name);
}

struct sf_node_load sf_node_load(void)
{
	char text[128], *at = text;
	struct sf_node_load node;

	sf_file_read(sf_roots.proc, "loadavg", text, sizeof(text));
	node.load = strtod(at, &at);
	for (int longer = 0; longer < 2; longer++)
		strtod(at, &at);
	node.running = strtoll(at, NULL, 10);
	return node;
}

struct sf_node_memory sf_node_memory(void)
{
	SF_FREE struct sf_buf events = { 0 };
	char text[4096];

	sf_file_read(sf_roots.proc, "meminfo", text, sizeof(text));
	sf_file_load(sf_roots.proc, "vmstat", 1 << 20, &events, NULL);
	return (struct sf_node_memory){
		.total_kb = sf_field_number(text, "MemTotal:"),
		.available_kb = sf_field_number(text, "MemAvailable:"),
		.oom_kills = sf_field_number(sf_buf_text(&events), "oom_kill "),
	};
}

const char *sf_counters_memory_dir(struct sf_counters counters)
{
	return counters.place->version == 2 ? counters.place->job : counters.memory_dir;
}

struct sf_memory_held sf_memory_held(const char *memory_dir)
{
	char text[8192];

	if (!memory_dir[0] || sf_file_read(memory_dir, "memory.stat", text, sizeof(text)) <= 0)
		return (struct sf_memory_held){ -1, -1 };
	if (sf_field(text, "anon "))
		return (struct sf_memory_held){ sf_field_number(text, "anon "),
						sf_field_number(text, "file_dirty ") +
							sf_field_number(text, "file_writeback ") };
	return (struct sf_memory_held){ sf_field_number(text, "total_rss "),
					sf_field_number(text, "total_dirty ") +
						sf_field_number(text, "total_writeback ") };
}

/* Linux 5.9 split the counter in two. */
static void read_faults(const char *dir, const char *prefix, struct sf_cgroup_load *load)
{
	static const char *const names[] = { "pgmajfault ", "workingset_refault ", "workingset_refault_file ",
					     "workingset_refault_anon " };
	int64_t values[SF_LEN(names)];
	char text[8192], key[64];

	sf_file_read(dir, "memory.stat", text, sizeof(text));
	for (size_t i = 0; i < SF_LEN(names); i++) {
		SF_SET(key, "%s%s", prefix, names[i]);
		values[i] = sf_field_number(text, key);
	}
	load->major_faults = values[0];
	load->refaults = values[2] < 0 ? values[1] : values[2] + SF_MAX(values[3], 0);
}

struct sf_cgroup_load sf_cgroup_load(struct sf_counters counters)
{
	struct sf_cgroup_load load = { .at = sf_now(), .cpu = -1, .throttled = -1, .major_faults = -1, .refaults = -1 };
	char text[1024];

	if (counters.place->version == 2) {
		sf_file_read(counters.place->job, "cpu.stat", text, sizeof(text));
		load.cpu = (double)sf_field_number(text, "usage_usec ") / 1e6;
		load.throttled = (double)sf_field_number(text, "throttled_usec ") / 1e6;
		load.with_daemons = true;
		read_faults(counters.place->job, "", &load);
		return load;
	}
	if (counters.cpu_dir[0])
		load.cpu = (double)sf_file_number(counters.cpu_dir, "cpuacct.usage") / 1e9;
	if (counters.memory_dir[0])
		read_faults(counters.memory_dir, "total_", &load);
	return load;
}

/* v1 counts a kill only in the victim's own cgroup. */
static int64_t v1_oom_kills(const char *top)
{
	SF_FREE struct sf_paths dirs = { 0 };
	int64_t sum = 0;

	sf_dir_tree(top, &dirs);
	SF_EACH(dir, dirs) {
		int64_t kills = sf_file_field(dir->text, "memory.oom_control", "oom_kill ");

		sum += SF_MAX(kills, 0);
	}
	return sum;
}

/* With AllowedRAMSpace over 100, Slurm has the kernel throttle the job at memory.high, below memory.max. */
static int64_t v2_memory_limit(const char *dir)
{
	const int64_t high = sf_file_number(dir, "memory.high"), most = sf_file_number(dir, "memory.max");

	return high > 0 && (most < 0 || high < most) ? high : most;
}

struct sf_cgroup_memory sf_cgroup_memory(struct sf_counters counters)
{
	const char *dir = counters.place->job;

	if (counters.place->version == 2)
		return (struct sf_cgroup_memory){ sf_pressure(dir, "memory"), sf_file_number(dir, "memory.current"),
						  v2_memory_limit(dir), sf_file_number(dir, "memory.swap.current"),
						  sf_file_field(dir, "memory.events", "oom_kill ") };
	dir = counters.memory_dir;
	if (!*dir)
		return (struct sf_cgroup_memory){ -1, -1, -1, -1, -1 };

	int64_t limit = sf_file_number(dir, "memory.limit_in_bytes");

	return (struct sf_cgroup_memory){ -1, sf_file_number(dir, "memory.usage_in_bytes"),
					  limit < INT64_MAX / 2 ? limit : -1,
					  sf_file_field(dir, "memory.stat", "total_swap "), v1_oom_kills(dir) };
}

#include "lib/kernel/host.h"

#include "lib/base/file.h"

#include <inttypes.h>

void sf_host_read(struct sf_host *host)
{
	int64_t pid_max = sf_file_number(sf_roots.proc, "sys/kernel/pid_max");
	int64_t threads_max = sf_file_number(sf_roots.proc, "sys/kernel/threads-max");
	char text[128];

	sf_file_read(sf_roots.run, "topology", text, sizeof(text));
	host->cpus = sf_field_number(text, "cpus ");
	host->threads_per_core = sf_field_number(text, "threads_per_core ");
	host->threads_per_core = SF_MAX(host->threads_per_core, 1);
	host->most = SF_MIN(pid_max > 0 ? pid_max : SF_PIDS_LIMIT, threads_max > 0 ? threads_max : SF_PIDS_LIMIT);
	host->ceiling = host->most / 2;
	host->in_use = sf_host_threads();
}

int64_t sf_host_threads(void)
{
	char text[128];
	const char *slash = sf_file_read(sf_roots.proc, "loadavg", text, sizeof(text)) > 0 ? strchr(text, '/') : NULL;

	return slash ? strtoll(slash + 1, NULL, 10) : 0;
}

/* The line ends with the count of threads and the last pid. The kernel takes a pid before it asks the cgroups. */
uint64_t sf_host_fork_mark(void)
{
	char text[128];
	const char *slash = sf_file_read(sf_roots.proc, "loadavg", text, sizeof(text)) > 0 ? strchr(text, '/') : NULL;

	return slash ? sf_hash(slash, strlen(slash)) : 0;
}

int sf_host_publish(int64_t cpus, int64_t threads_per_core, struct sf_err *err)
{
	char text[128];

	SF_SET(text, "cpus %" PRId64 "\nthreads_per_core %" PRId64 "\n", cpus, threads_per_core);
	return sf_publish("topology", text, err);
}

struct sf_word sf_boot_id(void)
{
	struct sf_word id;

	sf_file_read(sf_roots.proc, "sys/kernel/random/boot_id", id.text, sizeof(id.text));
	*strchrnul(id.text, '\n') = '\0';
	return id;
}

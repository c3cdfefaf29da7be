#include "common/stepd.h"

#include "common/child.h"
#include "common/file.h"
#include "common/procfs.h"

#include <time.h>

#define SOCKET_TABLE_BYTES (64 << 20)
#define POLLER_AMONG 100
#define MOST_CONNECTIONS 4096

bool sf_stepd_parse_socket(const char *path, struct sf_stepd_identity *identity)
{
	const char *slash = strrchr(path, '/');
	char name[SF_PATH];
	int64_t job, step;

	if (!slash || !SF_SET(name, "%s", slash + 1))
		return false;

	char *ids = strrchr(name, '_');

	if (!ids || ids == name)
		return false;
	*ids++ = '\0';

	const char *job_text = strsep(&ids, "."), *step_text = strsep(&ids, ".");

	if (!step_text || !sf_parse_count(job_text, UINT32_MAX, &job) || !sf_parse_count(step_text, UINT32_MAX, &step))
		return false;
	identity->job = (uint32_t)job;
	identity->step = (uint32_t)step;
	return SF_SET(identity->node, "%s", name);
}

bool sf_stepd_identify(pid_t stepd, struct sf_stepd_identity *identity)
{
	SF_FREE struct sf_buf sockets = { 0 };
	SF_FREE struct sf_pids fds = { 0 };
	char path[SF_PATH], text[SF_PATH];

	SF_SET(path, "%s/%d/net/unix", sf_roots.proc, stepd);
	sf_file_load(path, NULL, SOCKET_TABLE_BYTES, &sockets, NULL);
	SF_SET(path, "%s/%d/fd", sf_roots.proc, stepd);
	sf_proc_numbers(path, &fds);
	SF_EACH(fd, fds) {
		SF_SET(path, "%s/%d/fd/%d", sf_roots.proc, stepd, *fd);
		memset(text, 0, sizeof(text));
		if (readlink(path, text, sizeof(text) - 1) < 0 || !sf_starts(text, "socket:["))
			continue;
		SF_SET(path, " %llu /", strtoull(text + strlen("socket:["), NULL, 10));

		const char *line = strstr(sf_buf_text(&sockets), path);

		/* A socket's name may hold a newline and so imitate a line. Then there are two, and we trust neither.
		 */
		if (!line || strstr(line + 1, path))
			continue;
		line += strlen(path) - 1;
		SF_SET(text, "%.*s", (int)strcspn(line, "\n"), line);
		if (sf_stepd_parse_socket(text, identity) && sf_file_exists(text, NULL))
			return true;
	}
	return false;
}

void sf_stepd_connections(const char *spool, struct sf_stepd_identities *steps)
{
	struct sf_stepd_identity identity, *slot;
	char line[SF_PATH];

	SF_SET(line, "%s/net/unix", sf_roots.proc);

	FILE *sockets = fopen(line, "re");

	/* Num: RefCount Protocol Flags Type St Inode Path. Flags marks the socket that only listens. */
	while (sockets && steps->n < MOST_CONNECTIONS && fgets(line, sizeof(line), sockets)) {
		const char *path = strstr(line, " /");

		*strchrnul(line, '\n') = '\0';
		if (path && sf_starts(path + 1, spool) && !strstr(line, " 00010000 ") &&
		    sf_stepd_parse_socket(path + 1, &identity) && (slot = SF_PUSH(*steps)))
			*slot = identity;
	}
	if (sockets)
		fclose(sockets);
}

bool sf_stepd_is_init(void)
{
	char name[SF_COMM];

	return sf_task_read(1, "comm", name, sizeof(name)) > 0 && strcmp(name, "slurmstepd\n") == 0;
}

double sf_thread_cpu(pid_t pid, pid_t tid)
{
	char name[48], text[1024];
	struct sf_task task;

	SF_SET(name, "task/%d/schedstat", tid);
	if (sf_task_read(pid, name, text, sizeof(text)) > 0 && text[0] != '0')
		return strtod(text, NULL) / 1e9;
	SF_SET(name, "task/%d/stat", tid);
	if (sf_task_read(pid, name, text, sizeof(text)) > 0 && sf_task_parse_stat(text, &task))
		return (double)task.cpu_ticks / (double)sysconf(_SC_CLK_TCK);
	return -1;
}

static pid_t find_poller(pid_t stepd)
{
	SF_FREE struct sf_pids tids = { 0 };
	char name[SF_COMM];

	sf_proc_threads(stepd, &tids);
	/* It is among the first, and an extern step can have thousands after it. */
	for (size_t i = 0; i < SF_MIN(tids.n, POLLER_AMONG); i++)
		if (sf_task_read(tids.at[i], "comm", name, sizeof(name)) > 0 && strcmp(name, "acctg\n") == 0)
			return tids.at[i];
	return 0;
}

bool sf_stepd_usage(pid_t stepd, struct sf_stepd_usage *usage)
{
	struct sf_task task;
	struct timespec used;
	clockid_t clock;

	if (!sf_task_stat(stepd, &task) || strcmp(task.name, "slurmstepd") != 0)
		return false;
	if (!usage->poller && task.threads != usage->threads)
		usage->poller = find_poller(stepd);

	double polling = usage->poller ? sf_thread_cpu(stepd, usage->poller) : 0;

	usage->state = task.state;
	usage->threads = task.threads;
	usage->cpu = (double)task.cpu_ticks / (double)sysconf(_SC_CLK_TCK);
	/* The same sum, threads that have ended included, and not rounded to ticks. */
	if (clock_getcpuclockid(stepd, &clock) == 0 && clock_gettime(clock, &used) == 0)
		usage->cpu = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
	usage->polling = SF_MAX(polling, usage->polling);
	return true;
}

static void add_children(pid_t parent, struct sf_pids *children)
{
	SF_FREE struct sf_pids tids = { 0 };
	char name[64], text[4096];

	sf_proc_threads(parent, &tids);
	SF_EACH(tid, tids) {
		SF_SET(name, "task/%d/children", *tid);
		sf_task_read(parent, name, text, sizeof(text));
		for (char *at = text; *at >= '0' && *at <= '9'; at += *at == ' ')
			sf_pids_add(children, (pid_t)strtol(at, &at, 10));
	}
}

void sf_slurmd_children(pid_t slurmd, struct sf_pids *children)
{
	SF_FREE struct sf_pids pids = { 0 };
	struct sf_task task;
	char name[SF_COMM];

	if (slurmd) {
		add_children(slurmd, children);
		return;
	}
	sf_proc_numbers(sf_roots.proc, &pids);
	SF_EACH(pid, pids)
		if (sf_task_read(*pid, "comm", name, sizeof(name)) > 0 && strcmp(name, "slurmd\n") == 0 &&
		    sf_task_status(*pid, &task) && task.uid == 0)
			add_children(*pid, children);
}

struct search {
	const struct sf_pids *children;
	struct sf_epilogs found;
};

static const char *variable(const struct sf_buf *environment, const char *prefix)
{
	for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
		if (sf_starts(environment->data + at, prefix))
			return environment->data + at + strlen(prefix);
	return "";
}

static int read_environments(void *data, struct sf_err *err)
{
	struct search *search = data;

	(void)err;
	SF_EACH(pid, *search->children) {
		SF_FREE struct sf_buf environment = { 0 };
		struct sf_epilog *epilog = &search->found.at[search->found.n];
		struct sf_task task;
		char dir[SF_PATH];
		int64_t job;

		SF_SET(dir, "%s/%d", sf_roots.proc, *pid);
		if (!sf_task_status(*pid, &task) || task.uid != 0 || search->found.n == SF_LEN(search->found.at))
			continue;
		sf_file_load(dir, "environ", 1 << 20, &environment, NULL);
		if (strcmp(variable(&environment, "SLURM_SCRIPT_CONTEXT="), "epilog_slurmd") != 0 ||
		    !sf_parse_count(variable(&environment, "SLURM_JOB_ID="), UINT32_MAX, &job))
			continue;
		*epilog = (struct sf_epilog){ .pid = *pid, .job = (uint32_t)job };
		epilog->uid = (uid_t)strtoul(variable(&environment, "SLURM_JOB_UID="), NULL, 10);
		SF_SET(epilog->node, "%s", variable(&environment, "SLURMD_NODENAME="));
		search->found.n++;
	}
	return 0;
}

int sf_epilogs_find(const struct sf_pids *children, double seconds, struct sf_epilogs *epilogs, struct sf_err *err)
{
	struct search search = { .children = children };
	int status =
		children->n ? sf_child_run(SF_POOL_PROC, seconds, read_environments, &search, sizeof(search), err) : 0;

	*epilogs = search.found;
	return status;
}

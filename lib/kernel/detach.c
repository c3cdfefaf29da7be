#include "lib/kernel/detach.h"

#include "lib/base/child.h"
#include "lib/base/log.h"
#include "lib/kernel/cgroup.h"
#include "lib/kernel/procfs.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct disposal {
	int fd, null;
};

static int dispose(void *data)
{
	const struct disposal *disposal = data;

	return (disposal->fd <= STDERR_FILENO ? dup2(disposal->null, disposal->fd) : close(disposal->fd)) < 0;
}

static bool disposed(const struct disposal *disposal)
{
	char path[64], target[16] = "";

	if (disposal->fd > STDERR_FILENO)
		return fcntl(disposal->fd, F_GETFD) < 0;
	SF_SET(path, "/proc/self/fd/%d", disposal->fd);
	return readlink(path, target, sizeof(target) - 1) > 0 && strcmp(target, "/dev/null") == 0;
}

/*
 * Closing a file flushes it, which on a hung NFS or FUSE mount never ends, and the hook is handed the job's
 * output file. The kernel takes a descriptor out of the table before it flushes. So a helper that shares our
 * table closes each one: the descriptor is gone for us at once, and only the helper can be left waiting.
 */
static void shed_descriptors(void)
{
	static char stack[65536] __attribute__((aligned(16)));
	SF_FREE struct sf_pids fds = { 0 };
	int null;

	do
		null = open("/dev/null", O_RDWR);
	while (null >= 0 && null <= STDERR_FILENO);
	sf_dir_numbers("/proc/self/fd", &fds);
	SF_EACH(fd, fds) {
		struct disposal disposal = { *fd, null };

		if (*fd == null || disposed(&disposal))
			continue;

		pid_t helper = clone(dispose, stack + sizeof(stack), CLONE_FILES | SIGCHLD, &disposal);

		for (double deadline = sf_now() + 1; helper > 0 && !disposed(&disposal) && sf_now() < deadline;)
			sf_sleep(0.001);
		if (helper > 0)
			kill(helper, SIGKILL);
		if (!disposed(&disposal))
			dispose(&disposal);
	}
	sf_cleanup_close(&null);
	unshare(CLONE_FILES);
	sf_child_reap();
}

static void reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool is_same_file(const char *own, pid_t pid, const char *name)
{
	struct stat ours, theirs;
	char path[64];

	SF_SET(path, "/proc/%d/%s", pid, name);
	return stat(own, &ours) == 0 && stat(path, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

bool sf_shares_root(pid_t pid)
{
	return is_same_file("/", pid, "root");
}

static int open_part(pid_t pid, const char *name)
{
	char path[64];

	SF_SET(path, "/proc/%d/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool sf_join_mounts(pid_t pid)
{
	if (!sf_shares_root(pid))
		return false;
	if (is_same_file("/proc/self/ns/mnt", pid, "ns/mnt"))
		return true;

	SF_CLOSE int mounts = open_part(pid, "ns/mnt");
	SF_CLOSE int root = open_part(pid, "root");

	if (mounts < 0 || root < 0 || setns(mounts, CLONE_NEWNS) < 0)
		return false;
	/* setns has put us at the top of the namespace, which is outside a chroot. */
	if (fchdir(root) < 0 || chroot(".") < 0)
		sf_log(LOG_WARNING, "cannot change to the root folder of process %d: %m", pid);
	return true;
}

void sf_use_cpus_of(pid_t pid)
{
	cpu_set_t cpus[16];

	if (sched_getaffinity(pid, sizeof(cpus), cpus) == 0)
		sched_setaffinity(0, sizeof(cpus), cpus);
}

void sf_detach(void)
{
	cpu_set_t every[16];
	struct sf_err err;

	/* First of all: Slurm keeps killing whatever it finds in the step's cgroup. */
	if (sf_cgroup_leave(&err) < 0)
		sf_log(LOG_WARNING, "%s", err.text);
	reset_signals();
	memset(every, 0xff, sizeof(every));
	sched_setaffinity(0, sizeof(every), every);
	sf_file_set("/proc/self", "oom_score_adj", "-1000", NULL);
	umask(022);
	shed_descriptors();
	if (chdir("/") < 0)
		sf_log(LOG_WARNING, "cannot change to /: %m");
}

#include "lib/jobs/spawn.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PROGRAM SF_BINDIR "/stepfence"

int sf_spawn_watcher(struct sf_err *err)
{
	char *const arguments[] = { PROGRAM, "watch", "--detach", NULL };
	char *const environment[] = { "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL };

	if (access(PROGRAM, X_OK) < 0)
		return sf_fail(err, "cannot start the watcher: %s: %m", PROGRAM);

	pid_t middle = fork();

	/* slurmd has threads, so only calls that are safe in a signal handler may follow. */
	if (middle == 0) {
		setsid();
		if (fork() == 0)
			execve(PROGRAM, arguments, environment);
		_exit(0);
	}
	if (middle < 0)
		return sf_fail(err, "cannot start the watcher: %m");
	while (waitpid(middle, NULL, 0) < 0 && errno == EINTR)
		;
	return 0;
}

void sf_spawn_look_up(const char *entry, double seconds)
{
	static char program[] = PROGRAM;
	char *const arguments[] = { program, "watch", "--look-up", (char *)entry, NULL };
	pid_t pid = fork();

	if (pid == 0) {
		execve(PROGRAM, arguments, (char *const[]){ NULL });
		_exit(127);
	}
	for (double deadline = sf_now() + seconds; pid > 0 && waitpid(pid, NULL, WNOHANG) == 0; sf_sleep(0.001)) {
		/* slurmstepd collects any child that ends later. */
		if (sf_now() > deadline && kill(pid, SIGKILL) == 0)
			return;
	}
}

bool sf_spawn_is_outdated(void)
{
	struct stat running, installed;

	return stat("/proc/self/exe", &running) == 0 && stat(PROGRAM, &installed) == 0 &&
	       (running.st_ino != installed.st_ino || running.st_dev != installed.st_dev);
}

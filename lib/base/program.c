#include "lib/base/program.h"

#include "lib/base/child.h"
#include "lib/base/trust.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

struct launch {
	const char *path;
	json_object *input;
	unsigned seconds;
};

static void become(const char *path, int input)
{
	char *const environment[] = { "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", NULL };

	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	sf_file_set("/proc/self", "oom_score_adj", "0", NULL);
	dup2(input, STDIN_FILENO);
	execve(path, (char *const[]){ (char *)path, NULL }, environment);
	_exit(127);
}

static int supervise(void *data, struct sf_err *err)
{
	const struct launch *launch = data;
	const char *text = sf_json_line(launch->input);
	/* A file and not a pipe, so that a program which never reads cannot hold us. */
	SF_CLOSE int input = memfd_create("stepfence", MFD_CLOEXEC);
	int status = 0;

	if (sf_path_trusted(launch->path, err) < 0) {
		struct sf_err cause = *err;

		return sf_fail(err, "will not run %s: %s", launch->path, cause.text);
	}
	if (access(launch->path, X_OK) < 0 || input < 0 || dprintf(input, "%s\n", text) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0)
		return sf_fail(err, "cannot run %s: %m", launch->path);

	pid_t pid = fork();

	if (pid == 0)
		become(launch->path, input);
	if (pid < 0)
		return sf_fail(err, "cannot run %s: %m", launch->path);
	for (double deadline = sf_now() + launch->seconds; waitpid(pid, &status, WNOHANG) == 0; sf_sleep(0.05)) {
		if (sf_now() < deadline)
			continue;
		kill(-pid, SIGKILL);
		/* If it cannot die, we stay with it, and so its slot stays taken. */
		alarm(0);
		waitpid(pid, NULL, 0);
		return sf_fail(err, "%s did not end within %u s and was killed", launch->path, launch->seconds);
	}
	if (WIFSIGNALED(status))
		return sf_fail(err, "%s died of signal %d", launch->path, WTERMSIG(status));
	return WEXITSTATUS(status) ? sf_fail(err, "%s exited with status %d", launch->path, WEXITSTATUS(status)) : 0;
}

int sf_program_run(const char *path, json_object *input, unsigned seconds, struct sf_err *err)
{
	return sf_child_run(SF_POOL_SITE, seconds + 2, supervise, &(struct launch){ path, input, seconds }, 0, err);
}

int sf_program_start(const char *path, json_object *input, unsigned seconds, struct sf_err *err)
{
	return sf_child_start(SF_POOL_SITE, seconds + 5, supervise, &(struct launch){ path, input, seconds }, err);
}

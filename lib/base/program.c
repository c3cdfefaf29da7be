#include "lib/base/program.h"

#include "lib/base/child.h"
#include "lib/base/trust.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define QUOTED_BYTES 160
#define MOST_READS 64

struct launch {
	const char *path;
	json_object *input;
	unsigned seconds;
	bool quote;
};

/* The end of what a program has printed. */
struct printed {
	int ends[2];
	char tail[QUOTED_BYTES + 1];
};

static void become(const char *path, int input, int output)
{
	char *const environment[] = { "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", NULL };

	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	sf_file_set("/proc/self", "oom_score_adj", "0", NULL);
	dup2(input, STDIN_FILENO);
	if (output >= 0) {
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
	}
	execve(path, (char *const[]){ (char *)path, NULL }, environment);
	_exit(127);
}

static void read_printed(struct printed *printed)
{
	char text[QUOTED_BYTES + 4096];

	for (int reads = 0; reads < MOST_READS; reads++) {
		size_t kept = strlen(printed->tail);
		ssize_t got = read(printed->ends[0], text + kept, sizeof(text) - kept);

		if (got <= 0)
			return;
		memcpy(text, printed->tail, kept);

		size_t length = kept + (size_t)got, tail = SF_MIN(length, QUOTED_BYTES);

		for (size_t i = 0; i < tail; i++) {
			char byte = text[length - tail + i];

			printed->tail[i] = (char)((unsigned char)byte < ' ' ? ' ' : byte);
		}
		printed->tail[tail] = '\0';
	}
}

static int run(const struct launch *launch, struct printed *printed, struct sf_err *err)
{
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

	double deadline = sf_now() + launch->seconds;
	pid_t pid;

	/* The node may be short of PIDs for a moment. */
	while ((pid = fork()) < 0 && sf_now() < deadline)
		sf_sleep(0.2);
	if (pid == 0)
		become(launch->path, input, printed->ends[1]);
	if (pid < 0)
		return sf_fail(err, "cannot run %s: %m", launch->path);
	sf_child_allow(launch->seconds + 2);
	for (deadline = sf_now() + launch->seconds; waitpid(pid, &status, WNOHANG) == 0; sf_sleep(0.05)) {
		read_printed(printed);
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

static int supervise(void *data, struct sf_err *err)
{
	const struct launch *launch = data;
	struct printed printed = { { -1, -1 }, "" };

	if (launch->quote && (pipe2(printed.ends, O_CLOEXEC) < 0 || fcntl(printed.ends[0], F_SETFL, O_NONBLOCK) < 0))
		return sf_fail(err, "cannot run %s: %m", launch->path);
	if (run(launch, &printed, err) == 0)
		return 0;
	read_printed(&printed);

	const struct sf_err failure = *err;
	const char *quote = printed.tail + strspn(printed.tail, " ");
	size_t length = strlen(quote);

	while (length && quote[length - 1] == ' ')
		length--;
	return length ? sf_fail(err, "%s, after it had printed \"%.*s\"", failure.text, (int)length, quote) : -1;
}

int sf_program_run(const char *path, json_object *input, unsigned seconds, struct sf_err *err)
{
	return sf_child_run(SF_POOL_SITE, seconds + 2, supervise, &(struct launch){ path, input, seconds, true }, 0,
			    err);
}

int sf_program_start(const char *path, json_object *input, unsigned seconds, struct sf_err *err)
{
	return sf_child_launch(SF_POOL_SITE, seconds + 5, supervise, &(struct launch){ path, input, seconds, false },
			       err);
}

#include "jobacct_helper/sweep/workload.h"

#include "lib/kernel/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define THREAD_STACK 131072
#define LOGIN_SECONDS 60

static pid_t fork_bound(int signal)
{
	pid_t parent = getpid(), pid = fork();

	if (pid == 0 && (prctl(PR_SET_PDEATHSIG, signal) < 0 || getppid() != parent))
		_exit(1);
	return pid;
}

pid_t sf_start_piped(char *const *arguments, int input, int signal, int *output)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;

	pid_t pid = fork_bound(signal);

	if (pid == 0) {
		setpgid(0, 0);
		dup2(input >= 0 ? input : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execvp(arguments[0], arguments);
		_exit(127);
	}
	close(ends[1]);
	*output = ends[0];
	return pid;
}

static void *idle(void *unused)
{
	while (pause() < 0)
		;
	return unused;
}

static int add_thread(struct sf_err *err)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK);
	errno = pthread_create(&thread, &small, idle, NULL);
	pthread_attr_destroy(&small);
	return errno ? sf_fail(err, "cannot start another thread: %m") : 0;
}

static int add_process(struct sf_workload *workload, struct sf_err *err)
{
	pid_t pid = fork_bound(SIGKILL);

	if (pid == 0)
		_exit(idle(NULL) != NULL);
	if (pid < 0)
		return sf_fail(err, "cannot start another process: %m");
	sf_pids_add(&workload->children, pid);
	return 0;
}

static void read_greeting(int output, char *text, size_t size)
{
	struct pollfd ready = { .fd = output, .events = POLLIN };
	size_t used = 0;

	text[0] = '\0';
	while (!strstr(text, "ready\n") && used + 1 < size && poll(&ready, 1, LOGIN_SECONDS * 1000) > 0) {
		ssize_t length = read(output, text + used, size - used - 1);

		if (length <= 0)
			return;
		used += (size_t)length;
		text[used] = '\0';
	}
}

/* Each session reads a pipe that only we can write, and so ends with us and leaves no orphan. */
static int add_session(struct sf_workload *workload, struct sf_err *err)
{
	static int lifeline[2] = { -1, -1 };
	char host[SF_NAME] = "", text[8192], mark[SF_PATH];
	char *const arguments[] = { "ssh",
				    "-T",
				    "-oBatchMode=yes",
				    "-oControlPath=none",
				    host,
				    "cat /proc/self/cgroup; echo ready; exec cat",
				    NULL };
	struct sf_place place;
	SF_CLOSE int output = -1;

	gethostname(host, sizeof(host) - 1);
	if (sf_cgroup_locate(getppid(), &place, err) < 0)
		return -1;

	pid_t pid = lifeline[0] < 0 && pipe2(lifeline, O_CLOEXEC) < 0 ?
			    -1 :
			    sf_start_piped(arguments, lifeline[0], SIGKILL, &output);

	if (pid < 0)
		return sf_fail(err, "cannot start ssh: %m");
	sf_pids_add(&workload->children, pid);
	read_greeting(output, text, sizeof(text));
	SF_SET(mark, "%s/step_extern", strrchr(place.job, '/'));
	if (!strstr(text, "ready\n"))
		return sf_fail(err, "'ssh %s' failed from inside the job; ssh has to work without a password", host);
	if (!strstr(text, mark))
		return sf_fail(
			err, "the ssh session did not land in this job's extern step; adoption needs pam_slurm_adopt, "
			     "no pam_systemd, and no other job of yours on the node");
	return 0;
}

int sf_workload_grow(struct sf_workload *workload, int64_t count, struct sf_err *err)
{
	for (; workload->count < count; workload->count++)
		if ((workload->shape == SF_THREADS ? add_thread(err) :
		     workload->shape == SF_SSH     ? add_session(workload, err) :
						     add_process(workload, err)) < 0)
			return -1;
	return 0;
}

void sf_workload_end(struct sf_workload *workload)
{
	SF_EACH(child, workload->children)
		kill(*child, SIGKILL);
	SF_EACH(child, workload->children)
		waitpid(*child, NULL, 0);
	free(workload->children.at);
	*workload = (struct sf_workload){ .shape = workload->shape };
}

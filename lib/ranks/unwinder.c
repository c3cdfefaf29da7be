#include "lib/ranks/unwinder.h"

#include "lib/base/child.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define LIFE_SECONDS 60
#define OPEN_SECONDS 2
#define READ_SECONDS 6

static void become_unwinder(const char *program)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (dup2(null, STDOUT_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0)
		execve(program, (char *const[]){ (char *)program, NULL }, (char *const[]){ NULL });
	_exit(127);
}

/* The program may not hold a lock of root's, so this process holds its place in the pool until it has really gone. */
static int keep(void *data, struct sf_err *err)
{
	const double deadline = sf_now() + LIFE_SECONDS;
	pid_t pid = fork();

	(void)data, (void)err;
	if (pid == 0)
		become_unwinder(sf_path_join(sf_roots.libexec, "stepfence-unwind").text);
	alarm(0);
	while (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0) {
		if (poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, 50) == 0 && sf_now() < deadline)
			continue;
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	return 0;
}

static bool start(struct sf_unwinder *unwinder)
{
	int ends[2];

	if (!sf_file_exists(sf_roots.libexec, "stepfence-unwind"))
		return sf_fail(&unwinder->trouble, "stepfence was built without libdw") == 0;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return sf_fail(&unwinder->trouble, "cannot make a socket: %m") == 0;
	unwinder->socket = ends[0];
	unwinder->runs = sf_child_launch_on(ends[1], SF_POOL_UNWIND, LIFE_SECONDS, keep, NULL, &unwinder->trouble) == 0;
	close(ends[1]);
	if (unwinder->runs)
		send(ends[0], &unwinder->setup, sizeof(unwinder->setup), MSG_NOSIGNAL);
	else
		close(ends[0]);
	return unwinder->runs;
}

static void make_plain(struct sf_unwound *frames, size_t length)
{
	frames->n = (uint32_t)SF_MIN(frames->n, (length - offsetof(struct sf_unwound, at)) / sizeof(*frames->at));
	for (struct sf_user_frame *frame = frames->at; frame < frames->at + frames->n; frame++) {
		frame->function[sizeof(frame->function) - 1] = frame->file[sizeof(frame->file) - 1] = '\0';
		sf_plain(frame->function);
		sf_plain(frame->file);
	}
}

/* On failure, *path is the file that the program was working on. */
static bool ask(int socket, const struct sf_user_stack *stack, struct sf_unwound *frames, uint64_t *path)
{
	if (send(socket, stack, offsetof(struct sf_user_stack, bytes) + stack->length, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return false;
	for (int patience = READ_SECONDS;
	     poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, patience * 1000) > 0;) {
		ssize_t length = recv(socket, frames, sizeof(*frames), 0);

		if (length < (ssize_t)offsetof(struct sf_unwound, at))
			return false;
		if (frames->news == SF_UNWIND_DONE) {
			make_plain(frames, (size_t)length);
			return true;
		}
		*path = frames->path;
		patience = frames->news == SF_UNWIND_OPENS ? OPEN_SECONDS : READ_SECONDS;
	}
	return false;
}

bool sf_unwind(struct sf_unwinder *unwinder, const struct sf_user_stack *stack, struct sf_unwound *frames)
{
	while (unwinder->failures <= SF_MOST_SKIPPED_FILES && (unwinder->runs || start(unwinder))) {
		uint64_t path = 0;

		if (ask(unwinder->socket, stack, frames, &path))
			return frames->n > 0;
		close(unwinder->socket);
		unwinder->runs = false;
		sf_fail(&unwinder->trouble, "a program file is damaged, or could not be read in time");
		if (unwinder->failures < SF_MOST_SKIPPED_FILES)
			unwinder->setup.skipped[unwinder->failures] = path;
		unwinder->failures++;
	}
	return false;
}

/*
 * A SPANK plugin that times another. One copy stands before it in plugstack.conf, and one with the argument "stop"
 * after it, which adds the nanoseconds between the two to /work/callbacks. They share the start through the
 * environment.
 */
#include <fcntl.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

SPANK_PLUGIN(stopwatch, 1)

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The guest has one CPU, so the time in which this thread could run and others did is not the callback's. */
static long long queued(void)
{
	char text[128] = "", *rest;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) < 0)
		perror("schedstat");
	close(fd);
	strtoll(text, &rest, 10);
	return strtoll(rest, NULL, 10);
}

static int tick(int stop, const char *callback)
{
	static char start[48] = "STOPWATCH=";
	long long end = now(), waited = queued();

	if (!stop) {
		putenv(start);
		snprintf(start + 10, sizeof(start) - 10, "%lld", now() - waited);
		return 0;
	}

	const char *started = getenv("STOPWATCH");
	long long spent = started ? end - waited - strtoll(started, NULL, 10) : 0;
	int fd = open("/work/callbacks", O_WRONLY | O_APPEND);

	dprintf(fd, "%lld %s\n", spent > 0 ? spent : 0, callback);
	close(fd);
	return 0;
}

#define TIMED(callback)                                                  \
	int slurm_spank_##callback(spank_t spank, int argc, char **argv) \
	{                                                                \
		(void)spank;                                             \
		(void)argv;                                              \
		return tick(argc, #callback);                            \
	}

TIMED(init)
TIMED(init_post_opt)
TIMED(task_post_fork)
TIMED(task_exit)
TIMED(exit)

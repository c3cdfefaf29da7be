/* measure RUNS COMMAND...: prints the median seconds, the peak MiB of any one process, and the best seconds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int order(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	long runs = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	double times[99];
	struct rusage usage;

	if (runs < 1 || runs > 99)
		return 2;
	for (long i = 0; i < runs; i++) {
		double start = now();
		int status;

		if (fork() == 0) {
			dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
			execvp(argv[2], argv + 2);
			_exit(127);
		}
		if (wait(&status) < 0 || status != 0)
			return 1;
		times[i] = now() - start;
	}
	qsort(times, (size_t)runs, sizeof(*times), order);
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("%.4f %.1f %.4f\n", times[runs / 2], (double)usage.ru_maxrss / 1024, times[0]);
	return 0;
}

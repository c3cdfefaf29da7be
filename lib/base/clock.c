#include "lib/base/clock.h"

#include "lib/base/util.h"

#include <errno.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>

double sf_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int64_t sf_date(void)
{
	return time(NULL);
}

double sf_own_cpu(void)
{
	struct rusage children = { 0 };

	getrusage(RUSAGE_CHILDREN, &children);
	return (double)clock() / CLOCKS_PER_SEC + (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
	       (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6;
}

void sf_sleep(double seconds)
{
	if (seconds <= 0)
		return;

	struct timespec left = { .tv_sec = (time_t)seconds };

	left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		;
}

double sf_jitter(void)
{
	uint16_t random;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = (uint16_t)((uint64_t)(sf_now() * 1e6) & 0xffff);
	return 1 + random / 262144.0;
}

double sf_back_off(double first, int64_t earlier, double longest)
{
	return SF_DOUBLED(first, earlier, longest) * sf_jitter();
}

/* The clock that deadlines use, and pauses. */
#ifndef SF_CLOCK_H
#define SF_CLOCK_H

#include <stdint.h>

/* Seconds since boot. Every deadline is on this clock. */
double sf_now(void);
/* Seconds since the epoch. This clock can be set back, so it gives dates and never durations. */
int64_t sf_date(void);
/* The CPU seconds that this process has used, with those of the children that it has reaped. */
double sf_own_cpu(void);
void sf_sleep(double seconds);
/* A factor from 1 to 1.25 for pauses, so that the nodes which one fault has hit do not ask in step. */
double sf_jitter(void);

/* The pause after that many earlier ones: first, doubled each time up to longest. The function adds jitter. */
#define SF_DOUBLED(first, earlier, longest) SF_MIN((first) * (double)(1 << SF_MIN(SF_MAX(earlier, 0), 20)), longest)
double sf_back_off(double first, int64_t earlier, double longest);

#endif

/* The clock that deadlines use, and pauses. */
#ifndef SF_CLOCK_H
#define SF_CLOCK_H

#include <stdint.h>

/* Seconds since boot. Every deadline is on this clock. */
double sf_now(void);
void sf_sleep(double seconds);
/* A factor from 1 to 1.25 for pauses, so that the nodes which one fault has hit do not ask in step. */
double sf_jitter(void);

/* The pause after that many earlier ones: first, doubled each time up to longest, with jitter. */
double sf_back_off(double first, int64_t earlier, double longest);

#endif

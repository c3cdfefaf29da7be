/* Finding what each blocked or killed thread of a sample waits for. */
#ifndef SF_WAIT_READ_H
#define SF_WAIT_READ_H

#include "lib/evidence/sample.h"

struct sf_wait_search {
	bool read_kernel;
	const char *log; /* the kernel's */
	double deadline;
	struct sf_lines *missing;
};

/* Sets the wait of the threads of a sample that has been read. It asks the kernel's structures first, and then /proc.
 */
void sf_waits_read(struct sf_sample *sample, const struct sf_wait_search *search);

#endif

/* The one judgement of a file server or a disk, from a series of readings of its targets. */
#ifndef SF_JUDGEMENT_H
#define SF_JUDGEMENT_H

#include "lib/causes/cause.h"

/* A series lasts this long, unless the server works. */
#define SF_SERIES_SECONDS 1.2

struct sf_server_series {
	const struct sf_cause *cause; /* the one that has the reader */
	const struct sf_where *where;
	const struct sf_excuse *excuse; /* or NULL */
	const char *log;                /* the kernel's */
	double patience;                /* a server that has worked within that many seconds is still working */
	/* Start zeroed. */
	double began;
	struct sf_tcp_traffic traffic;
	uint32_t traffic_of;
	int steps_with_traffic;
};

/* Takes one more reading, and returns whether the server has been judged. Can block. */
bool sf_server_judge(struct sf_server_series *series, struct sf_server *server);

#endif

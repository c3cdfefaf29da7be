/* Whether the file server, or the device, behind a hang still answers. */
#ifndef SF_SERVER_H
#define SF_SERVER_H

#include "lib/evidence/where.h"

enum sf_server_state { SF_SERVER_UNKNOWN, SF_SERVER_ANSWERS, SF_SERVER_SILENT };

struct sf_server {
	enum sf_server_state state;
	char name[2 * SF_NAME]; /* of the server, the Lustre target with its address, or the device */
	char text[400];         /* "nfs3 has answered none of 31 requests in 6m." */
	int64_t waiting;        /* of a server that answers: requests that have no answer yet */
	/* The count of answers, and since when it has stood so. */
	int64_t answered;
	double answered_at;
	/* -1 once a ping has failed, and one more than the requests that this outage lost once an answer has come. */
	int64_t left_waiting;
	double pinged_at; /* when the count came to stand still; not stored */
};

/*
 * Takes one more reading, and returns whether it has decided. A server is silent only once its count has stood still
 * for a while, which may have begun in an earlier series of readings. Can block. log is the kernel's.
 */
bool sf_server_read(const struct sf_where *where, const char *log, bool first_of_series, struct sf_server *server);

#endif

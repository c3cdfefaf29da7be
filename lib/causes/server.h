/* The place that a thread waits on, and whether the file server or the device behind that place still answers. */
#ifndef SF_SERVER_H
#define SF_SERVER_H

#include "lib/base/file.h"

struct sf_where {
	char mount[SF_PATH], source[SF_PATH], type[32], server[SF_NAME], device[SF_NAME];
	char number[24];    /* of the filesystem or the device, such as 0:45 */
	char file[SF_PATH]; /* a user's text, and private */
	bool suspended;     /* the device is a suspended dm device */
	bool public;        /* root made the mount, so its name may stand in the node's reason */
};

enum sf_server_state { SF_SERVER_UNKNOWN, SF_SERVER_ANSWERS, SF_SERVER_SILENT };

struct sf_server {
	enum sf_server_state state;
	char name[2 * SF_NAME]; /* of the server, the target with its address, or the device */
	char text[400];         /* "nfs3 has answered none of 31 requests in 6m." */
	int64_t waiting;        /* of a server that answers: requests that have no answer yet */
	/* The count of answers, and since when it has stood so. */
	int64_t answered;
	double answered_at;
	bool ping_failed;      /* since the last answer */
	bool outage_was_seen;  /* an answer has come after a failed ping */
	int64_t requests_lost; /* by that outage */
	double pinged_at;      /* not stored */
};

/*
 * Takes one more reading, and returns whether it has decided. A server is silent only once its count has stood still
 * for a while, which may have begun in an earlier series of readings. Can block. log is the kernel's.
 */
typedef bool sf_server_reader(const struct sf_where *where, const char *log, bool first_of_series,
			      struct sf_server *server);

#define SF_QUIET_SECONDS 1.2

/* For the readers. Returns for how long the count has stood still, or -1 if it has moved within this series. */
double sf_server_count(struct sf_server *server, int64_t answered, int64_t unanswered, bool first_of_series);
/* These set the state, put the server's name before the rest of the sentence, and return true. */
bool sf_server_decide(struct sf_server *server, enum sf_server_state state, const char *predicate);
bool sf_server_decide_silent(struct sf_server *server, const char *verb, double seconds);

#endif

/* The place that a thread waits on, and what the file server or the device behind that place does for this node. */
#ifndef SF_SERVER_H
#define SF_SERVER_H

#include "lib/base/file.h"
#include "lib/kernel/tcp.h"

struct sf_where {
	char mount[SF_PATH], source[SF_PATH], type[32], server[SF_NAME], device[SF_NAME];
	char number[24];    /* of the filesystem or the device, such as 0:45 */
	char file[SF_PATH]; /* a user's text, and private */
	bool suspended;     /* the device is a suspended dm device */
	bool public;        /* root made the mount, so its name may stand in the node's reason */
};

enum sf_server_answer {
	SF_SERVER_UNKNOWN,
	SF_SERVER_SILENT,
	SF_SERVER_RECOVERING,
	SF_SERVER_ANSWERING, /* without doing the work */
	SF_SERVER_WORKING,
	SF_SERVER_CLIENT_AT_FAULT,
};

/* One reading of a server, or of a part that can fail alone: a target, a daemon or a connection. */
struct sf_target {
	char name[2 * SF_NAME];
	uint32_t id;        /* tells it from the others, in every reading */
	int64_t work;       /* changes when it has done work. A ping or a lease is none. */
	int64_t least_rise; /* by which work must rise to count; or 0 if any change counts */
	int64_t waiting;    /* requests */
	double heard_at;    /* when it last answered anything, or 0 if the kernel does not say */
	/* What the kernel says outright, with the rest of a sentence that starts with the name; or an empty remark. */
	enum sf_server_answer answer;
	char remark[160];
	bool doubtful;     /* waiting may hold requests that are not due, or that a user has made up */
	bool counts_none;  /* the kernel shows nothing of its work */
	bool shows_all;    /* a thread can wait for nothing that the targets do not count */
	bool counts_delay; /* work counts the answers that have asked this node to wait */
	struct sf_tcp_peer peer;
};

/* The first stands for the whole. There are none if nothing could be read. */
struct sf_targets SF_VEC(struct sf_target);

/* Touches no mount, but can block. log is the kernel's. */
typedef void sf_targets_reader(const struct sf_where *where, const char *log, struct sf_targets *targets);

/* Finds the target with that name and part, or adds it. The pointer lasts until the next call, and is never NULL. */
struct sf_target *sf_target_named(struct sf_targets *targets, const char *name, uint32_t part);
void sf_target_says(struct sf_target *target, enum sf_server_answer answer, const char *format, ...) SF_PRINTF(3, 4);
/* For kernels that list requests under rising ids. The oldest one's end is then the work. */
void sf_target_add_request(struct sf_target *target, int64_t id);

/* A wait that neither the server's counters nor this client is to blame for, known by one of the thread's frames. */
struct sf_excuse {
	const char *name, *frames;
	enum sf_server_answer answer;
	const char *remark, *advice;
	bool is_asked_for; /* by the program, so no other thread waits behind it */
};

#define SF_EXCUSES(...) ((const struct sf_excuse[]){ __VA_ARGS__, { 0 } })

/* Since when a target's work has stood at a count. */
struct sf_standstill {
	int64_t id;
	int64_t work;
	double since;
	double worked_at; /* it has worked after this time; or 0 */
};

/* The judgement, and what the next one needs. Starts zeroed. */
struct sf_server {
	enum sf_server_answer answer;
	char name[2 * SF_NAME]; /* of the server, the target with its address, or the device */
	char text[400];         /* "nfs3 has answered none of this node's 31 requests in 6m." */
	char advice[200];       /* or empty, for the answer's usual one */
	int64_t waiting;
	bool certain; /* the kernel shows that this node's work is not being done, and no user can make it show that */
	bool undecided;             /* but not yet for longer than a slow server can take */
	struct sf_standstill named; /* of the target that the judgement is about */
	double read_at;
	/* Not stored. */
	bool disconnected; /* the target has lost its connection, or does not acknowledge packets */
	size_t watched, first_in_turn;
	struct sf_standstill standstills[48];
};

#endif

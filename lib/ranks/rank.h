/* What is known of a job's ranks: one node's, as that node has seen them, or those of all nodes. */
#ifndef SF_RANK_H
#define SF_RANK_H

#include "lib/kernel/procfs.h"

#define SF_MOST_RANKS_OF_NODE 1024
#define SF_NO_NUMBER (-1)

/* Who has numbered the ranks. Each can run inside those before it. Without one, each process stands for itself. */
enum sf_launcher { SF_LAUNCHER_NONE, SF_LAUNCHER_SLURM, SF_LAUNCHER_HYDRA, SF_LAUNCHER_OPEN_MPI, SF_LAUNCHER_TORCH };

/* Ranks that were started together, and can wait for each other. */
struct sf_world {
	enum sf_launcher launcher;
	int64_t key;
	int64_t size; /* or 0 if this rank does not show it */
};

enum sf_rank_state {
	SF_RANK_RUNNING,   /* and its stack is not known */
	SF_RANK_COMPUTING, /* outside any call that waits for other ranks */
	SF_RANK_WORKING,   /* such a call has returned, or it has read or written */
	SF_RANK_SPINNING,  /* in such a call */
	SF_RANK_WAITING,   /* asleep in such a call, or asleep throughout */
	SF_RANK_SLEEPING,  /* but it wakes now and then */
	SF_RANK_BLOCKED,
	SF_RANK_STOPPED,
	SF_RANK_ENDED,
	SF_RANK_SILENT,
};

/* Ends with NULL. */
extern const char *const sf_rank_state_names[];

enum sf_peer_wait {
	SF_PEER_WAIT_NONE,
	SF_PEER_WAIT_LIKELY, /* it waits for other ranks, but one wait cannot be told from the next */
	SF_PEER_WAIT_PROVEN, /* it was in one and the same wait throughout */
};

/* Words about a rank that is blocked, stopped or ended, or that waits for a slow server. Any of them may be empty. */
struct sf_rank_remark {
	char text[256]; /* completes "It ...", as in "is stuck in NFS on /home" */
	char cause[16], file[SF_PATH], server[400], blame[200];
};

struct sf_rank {
	struct sf_world world;
	int64_t step, number, pid; /* pid is 0 if it is not known */
	int64_t node;              /* an index into nodes, or SF_NO_NUMBER */
	enum sf_rank_state state;
	enum sf_peer_wait peer_wait;
	bool in_library; /* it waits in MPI or its like, and not just on a socket */
	bool failed;     /* it has ended by a signal, or with an error */
	bool traced;     /* a debugger holds it */
	char name[SF_COMM];
	const char *frames;                  /* innermost first, a line each; never NULL */
	int64_t call;                        /* the index of the frame in which it has called the library, or 0 */
	int64_t place;                       /* the same for ranks that wait in one call from one caller */
	const struct sf_rank_remark *remark; /* or NULL */
};

enum sf_node_reply { SF_REPLY_NONE, SF_REPLY_FAILED, SF_REPLY_ANSWERED };

struct sf_rank_node {
	char name[SF_NAME];
	enum sf_node_reply reply;
	int64_t oom_kills; /* in the job */
	char note[256];    /* why it has failed, or what its answer lacks */
};

struct sf_ranks {
	struct SF_VEC(struct sf_rank) list;
	struct SF_VEC(struct sf_rank_node) nodes;
	struct SF_VEC(void *) kept;
};

void sf_ranks_free(struct sf_ranks *ranks);
/* Returns a copy that lasts as long as the ranks, or NULL without memory. */
const void *sf_ranks_keep(struct sf_ranks *ranks, const void *bytes, size_t size);
/* The same for frames, which are then empty. */
const char *sf_ranks_keep_frames(struct sf_ranks *ranks, const struct sf_buf *frames);
void sf_ranks_add(struct sf_ranks *ranks, const struct sf_rank *rank);

/* What follows that many frames. */
const char *sf_frames_after(const char *frames, int64_t count);
/* The outer frames of one that other has too. */
const char *sf_frames_in_common(const char *one, const char *other);

#endif

/* Threads that wait in the same way, counted together and ranked by how much they explain. */
#ifndef SF_GROUPS_H
#define SF_GROUPS_H

#include "lib/evidence/sample.h"
#include "lib/evidence/wait.h"

#define SF_MOST_GROUPS 2048

struct sf_group {
	enum sf_role role;
	char state, name[SF_COMM], wchan[64];
	bool dying;
	bool spins;      /* the kernel has reported a lockup */
	int64_t example; /* a thread, or 0 */
	int64_t count;
	int64_t alike;        /* threads with this stack, whatever they wait for */
	struct sf_wait *wait; /* or NULL */
	char *frames;         /* the reliable ones, a line each */
	uint64_t hash;
	struct sf_diagnosis diagnosis;
};

struct sf_group_list SF_VEC(struct sf_group);

/* Frees the groups from that index on, and returns how many threads they held. */
int64_t sf_group_list_cut(struct sf_group_list *list, size_t kept);

struct sf_groups {
	struct sf_group_list list;
	int64_t threads;
	int64_t ungrouped; /* threads beyond SF_MOST_GROUPS different stacks */
	uint16_t buckets[2 * SF_MOST_GROUPS];
};

void sf_groups_free(struct sf_groups *groups);

/* Whether its stack explains nothing. A killed thread in state R may be between two waits, so its stack counts. */
bool sf_is_simply_at_work(char state, bool dying);
/* Counts like->count threads with that stack. Takes role, state, name, wchan, dying, spins, example and wait from like.
 */
void sf_groups_add(struct sf_groups *groups, const struct sf_group *like, const struct sf_stack *stack);
/* Call once, after the last addition. */
void sf_groups_rank(struct sf_groups *groups);
/* Adds and ranks. */
void sf_groups_of_sample(struct sf_groups *groups, const struct sf_sample *sample);

/* Whether its threads are held, as opposed to working or resting. */
bool sf_group_is_held(const struct sf_group *group);
/* The first frame that is not just the scheduler, or the wchan, or "". */
struct sf_name sf_group_wait(const struct sf_group *group);
/* Whether they differ only in what they wait for. */
bool sf_groups_share_stack(const struct sf_group *one, const struct sf_group *other);
/* "folio_wait_bit_common < nfs_wb_all < nfs4_file_flush": the wait itself, and then the frames from the deciding one.
 */
struct sf_line sf_frames_brief(const char *frames, const char *deciding);

#endif

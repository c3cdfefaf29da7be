/* The separate things that hang: the blocked threads, counted by cause and place. */
#ifndef SF_BLOCKED_PLACES_H
#define SF_BLOCKED_PLACES_H

#include "lib/base/child.h"
#include "lib/evidence/groups.h"

#define SF_MOST_BLOCKED_PLACES 12

struct sf_blocked_place {
	struct sf_diagnosis diagnosis;
	struct sf_where where;
	struct sf_server server;
	int64_t threads;
};

struct sf_blocked_places SF_VEC(struct sf_blocked_place);

/* The first hang is that of the first group. Only the groups of the subject and its slurmstepd count. */
void sf_blocked_places_of_groups(const struct sf_group_list *groups, struct sf_blocked_places *blocked_places);
/* Whether the group can be part of the hang. A group whose place is not known fits any of its cause. */
bool sf_blocked_place_holds(const struct sf_blocked_place *blocked, const struct sf_group *group);
/* The same for all mounts of one server, and for all of one device. */
uint64_t sf_blocked_place_key(const struct sf_blocked_place *blocked);
/* Removes what a user has named: the file, and all of a mount that root has not made. */
void sf_blocked_place_remove_private(struct sf_blocked_place *blocked);
/* Finds out, in a child and in a second or two, what their servers do for this node. */
int sf_blocked_places_ask_servers(struct sf_blocked_places *blocked_places, enum sf_pool pool, const char *log,
				  double seconds, struct sf_err *err);

#endif

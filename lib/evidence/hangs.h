/* The separate things that hang: the blocked threads, counted by cause and place. */
#ifndef SF_HANGS_H
#define SF_HANGS_H

#include "lib/base/child.h"
#include "lib/evidence/groups.h"
#include "lib/evidence/server.h"

#define SF_MOST_HANGS 12

struct sf_hang {
	struct sf_diagnosis diagnosis;
	struct sf_where where;
	struct sf_server server;
	int64_t threads;
};

struct sf_hangs SF_VEC(struct sf_hang);

/* The first hang is that of the first group. Only the groups of the subject and its slurmstepd count. */
void sf_hangs_of_groups(const struct sf_group_list *groups, struct sf_hangs *hangs);
/* Whether the group can be part of the hang. A group whose place is not known fits any of its cause. */
bool sf_hang_holds(const struct sf_hang *hang, const struct sf_group *group);
/* Removes what a user has named: the file, and all of a mount that root has not made. */
void sf_hang_remove_private(struct sf_hang *hang);
/* Finds out, in a child and in about a second, whether their servers answer. */
int sf_hangs_ask_servers(struct sf_hangs *hangs, enum sf_pool pool, const char *log, double seconds,
			 struct sf_err *err);

#endif

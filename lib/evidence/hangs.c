#include "lib/evidence/hangs.h"

#include "lib/base/lock.h"
#include "lib/evidence/hung.h"

#include <errno.h>

#define PAUSE 0.25

static bool differ(const char *one, const char *other)
{
	return *one && *other && strcmp(one, other) != 0;
}

bool sf_hang_holds(const struct sf_hang *hang, const struct sf_group *group)
{
	const struct sf_where *where = sf_wait_place(group->wait);

	return hang->diagnosis.cause == group->diagnosis.cause &&
	       (hang->diagnosis.activity == SF_ACTIVITY_FREEZE) == (group->diagnosis.activity == SF_ACTIVITY_FREEZE) &&
	       !differ(hang->diagnosis.module, group->diagnosis.module) && !differ(hang->where.mount, where->mount) &&
	       !differ(hang->where.device, where->device) && !differ(hang->where.server, where->server);
}

static void add(struct sf_hangs *hangs, const struct sf_group *group)
{
	const struct sf_where *where = sf_wait_place(group->wait);
	struct sf_hang *hang = hangs->at;

	while (hang && hang < hangs->at + hangs->n && !sf_hang_holds(hang, group))
		hang++;
	if (!hang || hang == hangs->at + hangs->n) {
		/* A stack that explains little, with no place of its own, is more likely a victim of another hang. */
		if (hangs->n == SF_MOST_HANGS ||
		    (hangs->n && group->diagnosis.weight < SF_WEIGHT_KERNEL && !where->mount[0]) ||
		    !(hang = SF_PUSH(*hangs)))
			return;
		hang->diagnosis = group->diagnosis;
	}
	if (!hang->where.mount[0] && sf_where_is_known(where))
		hang->where = *where;
	hang->threads += group->count;
}

void sf_hangs_of_groups(const struct sf_group_list *groups, struct sf_hangs *hangs)
{
	SF_EACH(group, *groups)
		if (group->role <= SF_ROLE_DAEMON && sf_group_is_held(group))
			add(hangs, group);
}

void sf_hang_remove_private(struct sf_hang *hang)
{
	if (!hang->where.public && hang->where.mount[0])
		hang->server = (struct sf_server){ 0 };
	sf_where_remove_private(&hang->where);
}

struct asking {
	const struct sf_hangs *hangs;
	const char *log;
	double deadline;
	bool one_at_a_time;
	struct sf_server servers[SF_MOST_HANGS];
};

static bool has_server(const struct sf_hang *hang)
{
	return hang->diagnosis.activity != SF_ACTIVITY_FREEZE && (hang->where.mount[0] || hang->where.device[0]) &&
	       sf_matches("nfs lustre block localfs pagecache", hang->diagnosis.cause->name);
}

static int ask(void *data, struct sf_err *err)
{
	struct asking *asking = data;
	size_t count = SF_MIN(asking->hangs->n, SF_MOST_HANGS), left = count;
	bool decided[SF_MOST_HANGS] = { false };

	/* A read that never ends then costs one slot of the pool, and the other hangs are still asked about. */
	if (asking->one_at_a_time && sf_lock(SF_LOCK_SERVER, (uint32_t)sf_hung_key(asking->hangs->at), 0, NULL) < 0 &&
	    errno == EAGAIN)
		return sf_fail(err, "an earlier check has not finished");
	for (bool first = true; left && sf_now() < asking->deadline; first = false) {
		sf_sleep(first ? 0 : PAUSE);
		for (size_t i = 0; i < count; i++) {
			const struct sf_hang *hang = &asking->hangs->at[i];

			if (decided[i])
				continue;
			decided[i] = !has_server(hang) ||
				     sf_server_read(&hang->where, asking->log, first, &asking->servers[i]);
			left -= decided[i];
		}
	}
	return 0;
}

int sf_hangs_ask_servers(struct sf_hangs *hangs, enum sf_pool pool, const char *log, double seconds, struct sf_err *err)
{
	struct asking asking = { .hangs = hangs,
				 .log = log,
				 .deadline = sf_now() + seconds - 2 * PAUSE,
				 .one_at_a_time = pool == SF_POOL_HUNG };
	size_t count = SF_MIN(hangs->n, SF_MOST_HANGS);
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		asking.servers[i] = hangs->at[i].server;
		any |= has_server(&hangs->at[i]);
	}
	/* That a server answered at an earlier reading says nothing if this one fails. */
	for (size_t i = 0; i < count; i++)
		if (asking.servers[i].state == SF_SERVER_ANSWERS)
			asking.servers[i].state = hangs->at[i].server.state = SF_SERVER_UNKNOWN;
	if (any && seconds <= 2 * PAUSE)
		return sf_fail(err, "no time was left");
	if (any && sf_child_run(pool, seconds, ask, &asking, sizeof(asking), err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		hangs->at[i].server = asking.servers[i];
	return 0;
}

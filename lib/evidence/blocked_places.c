#include "lib/evidence/blocked_places.h"

#include "lib/base/lock.h"
#include "lib/causes/judgement.h"

#include <errno.h>

#define PAUSE 0.25
/* For a job that is being ended. A hung mount has FindingHold instead. */
#define PATIENCE 60

static bool differ(const char *one, const char *other)
{
	return *one && *other && strcmp(one, other) != 0;
}

bool sf_blocked_place_holds(const struct sf_blocked_place *blocked, const struct sf_group *group)
{
	const struct sf_where *where = sf_wait_place(group->wait);

	return blocked->diagnosis.cause == group->diagnosis.cause &&
	       (blocked->diagnosis.activity == SF_ACTIVITY_FREEZE) ==
		       (group->diagnosis.activity == SF_ACTIVITY_FREEZE) &&
	       !differ(blocked->diagnosis.module, group->diagnosis.module) &&
	       !differ(blocked->where.mount, where->mount) && !differ(blocked->where.device, where->device) &&
	       !differ(blocked->where.server, where->server);
}

static void add(struct sf_blocked_places *blocked_places, const struct sf_group *group)
{
	const struct sf_where *where = sf_wait_place(group->wait);
	struct sf_blocked_place *blocked = blocked_places->at;

	while (blocked && blocked < blocked_places->at + blocked_places->n && !sf_blocked_place_holds(blocked, group))
		blocked++;
	if (!blocked || blocked == blocked_places->at + blocked_places->n) {
		/* A stack that explains little, with no place of its own, is more likely a victim of another hang. */
		if (blocked_places->n == SF_MOST_BLOCKED_PLACES ||
		    (blocked_places->n && group->diagnosis.weight < SF_WEIGHT_KERNEL && !where->mount[0]) ||
		    !(blocked = SF_PUSH(*blocked_places)))
			return;
		blocked->diagnosis = group->diagnosis;
	}
	if (!blocked->where.mount[0] && sf_where_is_known(where))
		blocked->where = *where;
	blocked->threads += group->count;
}

void sf_blocked_places_of_groups(const struct sf_group_list *groups, struct sf_blocked_places *blocked_places)
{
	SF_EACH(group, *groups)
		if (group->role <= SF_ROLE_DAEMON && sf_group_is_held(group))
			add(blocked_places, group);
	/* The threads may be queued behind any other that has an excuse, such as NFS's state manager. */
	SF_EACH(blocked, *blocked_places)
		SF_EACH(group, *groups)
			if (!blocked->diagnosis.excuse && group->diagnosis.excuse &&
			    !group->diagnosis.excuse->is_asked_for && sf_blocked_place_holds(blocked, group))
				blocked->diagnosis.excuse = group->diagnosis.excuse;
}

uint64_t sf_blocked_place_key(const struct sf_blocked_place *blocked)
{
	const struct sf_where *where = &blocked->where;
	char key[2 * SF_PATH];

	SF_SET(key, "%d %d %s", where->public, blocked->diagnosis.activity == SF_ACTIVITY_FREEZE,
	       where->server[0] ? where->server :
	       where->number[0] ? where->number :
				  where->device);
	return sf_hash(key, strlen(key));
}

void sf_blocked_place_remove_private(struct sf_blocked_place *blocked)
{
	if (!blocked->where.public && blocked->where.mount[0])
		blocked->server = (struct sf_server){ 0 };
	sf_where_remove_private(&blocked->where);
}

struct asking {
	const struct sf_blocked_places *blocked_places;
	const char *log;
	double deadline;
	bool watching; /* for a hung mount */
	struct sf_server servers[SF_MOST_BLOCKED_PLACES];
};

/* The mount's type says more than the stack, which may be that of a layer below. NULL if no server can be judged. */
static const struct sf_cause *cause_with_server(const struct sf_blocked_place *blocked)
{
	const struct sf_cause *mounted = sf_cause_of_mount(blocked->where.type), *cause = blocked->diagnosis.cause;

	if (blocked->diagnosis.activity == SF_ACTIVITY_FREEZE ||
	    (!blocked->where.mount[0] && !blocked->where.device[0]) || !cause->read_targets)
		return NULL;
	return mounted->read_targets ? mounted : cause;
}

static int ask(void *data, struct sf_err *err)
{
	struct asking *asking = data;
	size_t count = SF_MIN(asking->blocked_places->n, SF_MOST_BLOCKED_PLACES), left = count;
	bool decided[SF_MOST_BLOCKED_PLACES] = { false };
	struct sf_server_series series[SF_MOST_BLOCKED_PLACES];

	/* A read that never ends then costs one slot of the pool, and the other hangs are still asked about. */
	if (asking->watching &&
	    sf_lock(SF_LOCK_SERVER, (uint32_t)sf_blocked_place_key(asking->blocked_places->at), 0, NULL) < 0 &&
	    errno == EAGAIN)
		return sf_fail(err, "an earlier check has not finished");
	for (bool first = true; left && sf_now() < asking->deadline; first = false) {
		sf_sleep(first ? 0 : PAUSE);
		for (size_t i = 0; i < count; i++) {
			const struct sf_blocked_place *blocked = &asking->blocked_places->at[i];

			if (decided[i])
				continue;
			if (first)
				series[i] = (struct sf_server_series){ cause_with_server(blocked), &blocked->where,
								       blocked->diagnosis.excuse, asking->log,
								       .patience = asking->watching ? 0 : PATIENCE };
			decided[i] = !series[i].cause || sf_server_judge(&series[i], &asking->servers[i]);
			left -= decided[i];
		}
	}
	return 0;
}

int sf_blocked_places_ask_servers(struct sf_blocked_places *blocked_places, enum sf_pool pool, const char *log,
				  double seconds, struct sf_err *err)
{
	struct asking asking = { .blocked_places = blocked_places,
				 .log = log,
				 .deadline = sf_now() + seconds - 2 * PAUSE,
				 .watching = pool == SF_POOL_HUNG };
	size_t count = SF_MIN(blocked_places->n, SF_MOST_BLOCKED_PLACES);
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		struct sf_server *server = &blocked_places->at[i].server;

		any |= cause_with_server(&blocked_places->at[i]) != NULL;
		/* If this reading fails, only a fault of the server's still stands. A server that worked gets another.
		 */
		if (cause_with_server(&blocked_places->at[i]) &&
		    (!server->certain || server->answer == SF_SERVER_CLIENT_AT_FAULT)) {
			server->undecided = server->answer == SF_SERVER_WORKING ||
					    (server->read_at == 0 ? !server->undecided : server->undecided);
			server->answer = server->answer == SF_SERVER_SILENT ? SF_SERVER_SILENT : SF_SERVER_UNKNOWN;
			server->text[0] = '\0';
		}
		server->undecided &= server->read_at == 0 || sf_now() - server->read_at < PATIENCE;
		asking.servers[i] = *server;
	}
	if (any && seconds <= 2 * PAUSE)
		return sf_fail(err, "no time was left");
	if (any && sf_child_run(pool, seconds, ask, &asking, sizeof(asking), err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		blocked_places->at[i].server = asking.servers[i];
	return 0;
}
